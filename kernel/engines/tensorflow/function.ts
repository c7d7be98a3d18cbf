// Gathers ops into one TensorFlow function, which is then launched as a single op.
import { codeOf, sameShape, storedAs, type NativeType } from "../../core/engine";
import { c } from "./c-api";
import type { Context, Target } from "./context";
import { NativeOp } from "./native-op";
import { bitcast, ints, type Native, type OpAttrs, type Ops, type NativeBuffer } from "../../core/ops";
import { costMsOf, totalBytes, type Plan } from "./plans";
import type { ArgProto, NodeProto } from "../../core/protos";
import { constantNode, definitionOf, signatureOf } from "./signature";
import { status } from "./status";
import { workOf, type Work } from "./threads";

/** A value inside the function. */
class Edge implements NativeBuffer {
  readonly fixed: boolean;

  constructor(
    readonly source: string,
    readonly shape: readonly number[],
    /** Only if shapes depend on it. */
    readonly literal?: NativeBuffer["literal"],
  ) {
    this.fixed = literal !== undefined;
  }
}

/** A function that a context knows. */
export interface Defined {
  name: string;
  outputs: Pick<Native, "shape" | "dtype">[];
}

let functions = 0;

const unused = new FinalizationRegistry<{ context: Context; names: string[]; ops: NativeOp[] }>(
  ({ context, names, ops }) => {
    for (const op of ops) op.dispose();
    for (const name of names) c.TFE_ContextRemoveFunction(context.pointer, name, status());
  },
);

export class FunctionBuilder implements Ops {
  readonly onCard: boolean = false;
  /** Of each op so far. */
  readonly work: Work[] = [];
  private readonly parameters: ArgProto[] = [];
  private readonly nodes: NodeProto[] = [];
  private readonly updated: number[] = [];
  private readonly writes: string[] = [];
  private readonly callees = new Set<string>();
  private costMs = 0;

  constructor(
    /** TensorFlow wants a function's int32 parameters and results on the host, so elsewhere each passes as float32. */
    private readonly isOffHost: boolean,
  ) {}

  parameter(shape: readonly number[], dtype: NativeType): Native {
    if (this.isOffHost && dtype === "int32") return bitcast(this, this.parameter(shape, "float32"), dtype);
    const name = `input${this.parameters.length}`;
    this.parameters.push({ name, type: codeOf(dtype) });
    return { shape, dtype, buffer: new Edge(name, storedAs({ shape, dtype }).shape) };
  }

  /** A parameter that the function writes over. Gives its first value, and what sets its last. Only with XLA. */
  variable(shape: readonly number[], dtype: NativeType): [Native, (value: Native) => void] {
    this.updated.push(this.parameters.length);
    const resource = this.sourceOf(this.parameter([], "resource"));
    const attr = { dtype: { type: codeOf(dtype) } };
    const read = this.add((name) => ({ name, op: "ReadVariableOp", input: [resource], attr }));
    const write = (value: Native): void => {
      const input = [resource, this.sourceOf(value), `^${read}`];
      this.writes.push(this.add((name) => ({ name, op: "AssignVariableOp", input, attr })));
    };
    return [{ shape, dtype, buffer: new Edge(`${read}:value:0`, shape) }, write];
  }

  one(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native {
    return this.all(op, inputs, attrs)[0];
  }

  all(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native[] {
    const results = this.addOp(op, inputs, attrs);
    if (op !== "Softmax" || this.onCard) return results;
    // In a function it may be oneDNN's, which leaves zeros beside a NaN. Their sum spreads it along the row.
    const [shares] = results;
    return [this.one("RealDiv", [shares, this.one("Sum", [shares, ints(-1)], { keep_dims: true })])];
  }

  after(first: Native, value: Native): Native {
    const input = [this.sourceOf(value), `^${this.sourceOf(first).split(":")[0]}`];
    return this.passThrough(value, { op: "Identity", input, attr: { T: { type: codeOf(value.dtype) } } });
  }

  /** Calls another function, without XLA. That one is removed along with this. */
  invoke({ name: op, outputs }: Defined, inputs: readonly Native[]): Native[] {
    const input = inputs.map((value) => this.sourceOf(value));
    const node = this.add((name) => ({ name, op, input, attr: {} }));
    this.callees.add(op);
    return outputs.map(({ shape, dtype }, index) => ({
      shape,
      dtype,
      buffer: new Edge(`${node}:output${index}:0`, shape),
    }));
  }

  define(results: readonly Native[], context: Context, xla: boolean): Defined {
    const name = `devicelab_${++functions}`;
    const returned = results.map((result) => this.returned(result));
    const output = returned.map(({ dtype }, index) => ({ name: `output${index}`, type: codeOf(dtype) }));
    const ret = Object.fromEntries(
      returned.map((value, index) => [output[index].name, this.sourceOf(value)]),
    );
    const attr: NodeProto["attr"] = xla ? { _XlaMustCompile: { b: true } } : {};
    const signature = {
      name,
      input: this.parameters,
      output,
      controlOutput: this.writes,
      isStateful: this.writes.length > 0,
    };
    const controlRet = Object.fromEntries(this.writes.map((write) => [write, write]));
    context.define({ signature, node: this.nodes, ret, controlRet, attr });
    return { name, outputs: results.map(({ shape, dtype }) => ({ shape, dtype })) };
  }

  finish(results: readonly Native[], target: Target, xla: boolean): Plan {
    return this.finishFor(results, [target], xla)[0];
  }

  /** A plan for each of `targets`, which share a context. The function is removed once the first is collected. */
  finishFor(results: readonly Native[], targets: readonly Target[], xla: boolean): Plan[] {
    const [{ context }] = targets;
    const { name, outputs } = this.define(results, context, xla);
    const ops = targets.map((target) => new NativeOp(target, name, {}, results.length));
    const plans = ops.map((op) => ({
      op,
      outputs,
      bytes: totalBytes(outputs),
      costMs: this.costMs,
      kernels: this.nodes.length,
      updated: this.updated,
    }));
    unused.register(plans[0], { context, names: [name, ...this.callees], ops });
    return plans;
  }

  private addOp(op: string, inputs: readonly Native[], given?: OpAttrs): Native[] {
    const { attrs, outputs } = signatureOf(op, inputs, given);
    const input = inputs.map((value) => this.sourceOf(value));
    const name = this.add((name) => ({ name, op, input, attr: attrs }));
    this.costMs += costMsOf(op, inputs, outputs);
    this.work.push(workOf(op, inputs, outputs));
    const sources = definitionOf(op).output.flatMap((port) =>
      Array.from(
        { length: port.numberAttr ? attrs[port.numberAttr].i! : 1 },
        (_, index) => `${name}:${port.name}:${index}`,
      ),
    );
    return outputs.map(({ shape, dtype }, index) => {
      if (!shape) throw new Error(`the shape that ${op} gives depends on its data`);
      return { shape, dtype, buffer: new Edge(sources[index], shape) };
    });
  }

  private returned(result: Native): Native {
    return this.one("Identity", [
      this.isOffHost && result.dtype === "int32" ? bitcast(this, result, "float32") : storedAs(result),
    ]);
  }

  /** The same value, with its source hidden from XLA's early passes. Only with XLA. */
  protected barrier(value: Native): Native {
    const input = [this.sourceOf(value)];
    const attr = { T: { list: { type: [codeOf(value.dtype)] } } };
    return this.passThrough(value, { op: "XlaOptimizationBarrier", input, attr });
  }

  /** A literal as a node of the function. */
  protected constant(value: Native, op?: string): Native {
    const { shape, buffer } = value;
    const node = this.add((name) => constantNode(name, value, op));
    return {
      ...value,
      buffer: new Edge(`${node}:output:0`, shape, buffer.fixed ? buffer.literal : undefined),
    };
  }

  /** `value`, as the output of a node that changes nothing. */
  private passThrough(value: Native, node: Omit<NodeProto, "name">): Native {
    const name = this.add((name) => ({ name, ...node }));
    return { ...value, buffer: new Edge(`${name}:output:0`, value.shape) };
  }

  private add(make: (name: string) => NodeProto): string {
    const name = `node${this.nodes.length}`;
    this.nodes.push(make(name));
    return name;
  }

  private sourceOf(value: Native): string {
    const { buffer, shape, dtype } = value;
    if (!(buffer instanceof Edge)) return this.sourceOf(this.constant(value));
    if (sameShape(shape, buffer.shape)) return buffer.source;
    return this.sourceOf(this.one("Reshape", [{ shape: buffer.shape, dtype, buffer }, ints(shape)]));
  }
}
