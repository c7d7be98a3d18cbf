// Lists the TensorFlow ops of a graph, so that they can be shared out before any function is built.
import { storedAs, type NativeType } from "../../../core/engine";
import type { Native, NativeBuffer, OpAttrs, Ops } from "../../../core/ops";
import { signatureOf } from "../signature";

/** Stands for `Ops.after`. */
export const AFTER = "after";

export interface TracedOp {
  op: string;
  inputs: readonly Native[];
  attrs?: OpAttrs;
  outputs: readonly Native[];
}

export class Trace implements Ops {
  readonly onCard = false;
  private readonly ops: TracedOp[] = [];

  parameter(shape: readonly number[], dtype: NativeType): Native {
    return placeholder({ shape, dtype });
  }

  one(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native {
    return this.all(op, inputs, attrs)[0];
  }

  all(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native[] {
    // A graph holds no op whose shape depends on its data.
    const outputs = signatureOf(op, inputs, attrs).outputs.map(({ shape, dtype }) =>
      placeholder({ shape: shape!, dtype }),
    );
    this.ops.push({ op, inputs, attrs, outputs });
    return outputs;
  }

  after(first: Native, value: Native): Native {
    const outputs = [placeholder(value)];
    this.ops.push({ op: AFTER, inputs: [first, value], outputs });
    return outputs[0];
  }

  opsFor(results: readonly Native[]): TracedOp[] {
    return findNeeded(this.ops, results);
  }
}

/** Those of `ops` that lead to `values`, in their order. `through` gives the inputs to follow, or none to leave an op out. */
export function findNeeded(
  ops: readonly TracedOp[],
  values: readonly Native[],
  through = (op: TracedOp): readonly Native[] | undefined => op.inputs,
): TracedOp[] {
  const needed = buffersOf(values);
  const isNeeded = (op: TracedOp): boolean => {
    const inputs = op.outputs.some(({ buffer }) => needed.has(buffer)) ? through(op) : undefined;
    for (const { buffer } of inputs ?? []) needed.add(buffer);
    return inputs !== undefined;
  };
  return ops.toReversed().filter(isNeeded).reverse();
}

export function inputsOf(ops: readonly TracedOp[]): Native[] {
  return ops.flatMap(({ inputs }) => inputs);
}

export function buffersOf(values: readonly Native[]): Set<NativeBuffer> {
  return new Set(values.map(({ buffer }) => buffer));
}

function placeholder({ shape, dtype }: Pick<Native, "shape" | "dtype">): Native {
  return { shape, dtype, buffer: { shape: storedAs({ shape, dtype }).shape } };
}
