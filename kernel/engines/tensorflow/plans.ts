// Ops that are ready to launch, by everything that identifies them, so that a training loop infers
// shapes and sets attributes only in its first step.
import { guessMs } from "../../costs/backlog";
import { bytesOf, sizeOf } from "../../core/engine";
import { withOneThread, type Target } from "./context";
import { NativeOp } from "./native-op";
import type { Native, OpAttrs } from "../../core/ops";
import type { FunctionProto } from "../../core/protos";
import { OpCache } from "../../lowering/op-cache";
import { isSmall, isStreaming, isView, workOf } from "./threads";
import { signatureOf, type Signature } from "./signature";
import { onWorker } from "./workers";

export interface Plan {
  op: NativeOp;
  outputs: Signature["outputs"];
  /** Of the outputs whose shapes are known. */
  bytes: number;
  /** A guess at a laptop's time for it, which only bounds the queue. */
  costMs: number;
  /** How many it launches: none for a view, and many for a function. */
  kernels: number;
  /** The places of the inputs that it writes over. */
  updated: readonly number[];
}

export interface OpCall {
  op: string;
  inputs: readonly Native[];
  attrs: OpAttrs | undefined;
}

const MAX_PLANS = 8192;

/** Handing a short function's nodes to other threads takes longer than running them. */
const ON_THIS_THREAD = { executor_type: { s: "SINGLE_THREADED_EXECUTOR" } };

export class Plans {
  private readonly known = new OpCache<Plan>();
  private readonly functions = new Map<FunctionProto, NativeOp>();

  /** `onClear` is for whatever keeps plans, since their ops are disposed of. */
  constructor(
    private readonly target: Target,
    private readonly onClear: () => void,
  ) {}

  find(op: string, inputs: readonly Native[], attrs: OpAttrs | undefined): Plan {
    return this.known.find(op, inputs, attrs) ?? this.add(op, { op, inputs, attrs });
  }

  /** For two ops that run at once, each on one thread: the first on a worker, and the second on the calling thread. */
  forPair(pair: readonly OpCall[]): Plan[] | undefined {
    const here = withOneThread(this.target);
    if (here === this.target) return undefined;
    return [onWorker(here, 0), here].map((target, place) => {
      const { op, inputs, attrs } = pair[place];
      const key = `${op} ${place}`;
      return this.known.find(key, inputs, attrs) ?? this.add(key, pair[place], target);
    });
  }

  forFunction(definition: FunctionProto, inputs: readonly Native[], outputs: readonly Native[]): Plan {
    const { name } = definition.signature;
    let op = this.functions.get(definition);
    if (!op) {
      this.target.context.define(definition);
      this.functions.set(definition, (op = new NativeOp(this.target, name, ON_THIS_THREAD, outputs.length)));
    }
    return {
      op,
      outputs,
      bytes: totalBytes(outputs),
      costMs: costMsOf(name, inputs, outputs),
      kernels: 1,
      updated: [],
    };
  }

  private add(key: string, call: OpCall, target?: Target): Plan {
    if (this.known.size >= MAX_PLANS) {
      for (const old of this.known.clear()) old.op.dispose();
      this.onClear();
    }
    return this.known.add(key, call.inputs, call.attrs, this.make(call, target));
  }

  private make({ op, inputs, attrs: given }: OpCall, chosen?: Target): Plan {
    const { attrs, outputs } = signatureOf(op, inputs, given);
    const staysHere = isSmall(workOf(op, inputs, outputs));
    const target = chosen ?? (staysHere ? withOneThread(this.target) : this.target);
    return {
      op: new NativeOp(target, op, attrs, outputs.length, staysHere && isStreaming(op)),
      outputs,
      bytes: isView(op) ? 0 : totalBytes(outputs),
      costMs: costMsOf(op, inputs, outputs),
      kernels: isView(op) ? 0 : 1,
      updated: [],
    };
  }
}

export function totalBytes(values: Signature["outputs"]): number {
  return values.reduce((sum, { shape, dtype }) => sum + (shape ? bytesOf({ shape, dtype }) : 0), 0);
}

export function costMsOf(op: string, inputs: readonly Native[], outputs: Signature["outputs"]): number {
  if (isView(op)) return 0;
  const operands = inputs.filter(({ buffer }) => !buffer.fixed);
  return guessMs(
    op,
    [outputs[0], ...operands].map((value) => sizeOf(value?.shape ?? [])),
    "processor",
  );
}
