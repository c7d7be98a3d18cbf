// An engine computes on one device. It is given values and gives values back; placement, the
// ledger, late errors and the profile are the devices layer's work, and the same for every engine.
import type { Format, Precision, ValueType } from "./formats";
import type { Graph, Node } from "./graph";
import type { Queue } from "./queue";
import type { Schedule } from "./schedule";
import type { TimeModel } from "./time-model";
import type { Attrs, HostValues, Inputs, UploadValues, Value } from "./value";

// What an engine takes, gives and throws.
export * from "./errors";
export * from "./formats";
export * from "./value";

export interface LaunchContext {
  /** Called before memory is taken, so that it can refuse by throwing. */
  reserve(bytes: number): void;
  /** Called before blocking on an op whose shape depends on its data. It throws if the op failed. */
  waitForShape(): void;
  /** Of float32 products: "tf32" or "fp32". */
  precision: Precision;
}

export interface Engine<Buffer = unknown> {
  /** Absent where work is done by the time `run` returns. */
  readonly queue?: Queue;
  /** Its tensors have only a shape and a type. */
  readonly lacksValues?: boolean;
  /** Present where times are modelled. */
  readonly timeModel?: TimeModel;
  /** Present where a graph can run as one launch. */
  readonly compiler?: Compiler;
  /**
   * Present where an op can write over its input. Gives the value itself if it `isAlone` and its buffer allows that,
   * and otherwise the same numbers in a new buffer that does.
   */
  donate?(value: Value<Buffer>, isAlone: boolean): Value<Buffer>;
  /** Copies `values`, and returns once they are on the device. */
  upload(values: UploadValues, shape: readonly number[], dtype: ValueType): Value<Buffer>;
  /** Gives a copy. The caller has drained the queue. */
  download(value: Value<Buffer>): HostValues;
  /** A value's contents if the host knows them without asking the device. Do not edit them. */
  peek(value: Value<Buffer>): HostValues | undefined;
  /** A direct copy from another engine, whose queue is drained, or undefined if it must go by the host. */
  copyFrom?(value: Value, source: Engine): Value<Buffer> | undefined;
  /** Called once for each buffer, perhaps while queued work still needs it. */
  release(buffer: Buffer): void;
  /**
   * Launches a tfjs kernel, or throws `NoKernelError` having changed nothing. The caller owns the
   * buffers of the outputs, apart from any that is an input's. `attrs.formats` gives the formats of float outputs,
   * and is present whenever an input or an output is narrower than float32.
   */
  run(kernel: string, inputs: Inputs<Value<Buffer>>, attrs: Attrs, context: LaunchContext): Value<Buffer>[];
  /** The precisions and formats that it has real kernels for. */
  supports(precision: Precision | Format): boolean;
}

export interface CompileOptions {
  precision: Precision;
  /** Whether XLA fuses the ops. Undefined leaves it to the engine. */
  xla?: boolean;
}

export interface Compiler {
  /** Whether, left to itself, it makes one pass over memory of several element-wise ops. */
  readonly fuses: boolean;
  /** False if the op needs the host while it runs, as when its shape depends on its data. */
  accepts(node: Node): boolean;
  /** It may run the graph on `inputs`, and changes none of them. The queue is empty. Throws `CompileError`. */
  compile(graph: Graph, inputs: readonly Value[], options: CompileOptions): Executable;
}

export interface Executable {
  /** If so, the parameters of the graph's `updates` must come from `donate`, and their results lie over them. */
  readonly writesOver?: boolean;
  /** Where times are modelled: the kernels that it became. */
  readonly schedule?: Schedule;
  /** Where times are modelled: each node's, once it has run. */
  readonly nodeMs?: readonly number[];
  /** Gives the graph's results, as `Engine.run` does a kernel's. */
  run(inputs: readonly Value[], context: LaunchContext): Value[];
}
