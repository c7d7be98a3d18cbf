// The private parts of tfjs 4.22 that devicelab relies on, with their types.
import * as tf from "@tensorflow/tfjs";
import type { Precision } from "../core/formats";
import type { Origin } from "../session/origin";

export type Body = (...args: never[]) => unknown;

export interface TapeNode {
  gradient?: (dys: (tf.Tensor | null)[]) => Record<string, () => tf.Tensor>;
  outputs: tf.Tensor[];
  saved?: tf.Tensor[];
  /** Ours, while a profile or a trace watches. */
  origin?: Origin;
  /** Ours, once any but fp32 has been chosen. */
  precision?: Precision;
}

export interface EngineInternals {
  ENV: Omit<tf.Environment, "flags"> & { flags: Record<string, unknown> };
  backend: tf.KernelBackend;
  backendName: string | null;
  state: {
    registeredVariables: Record<string, tf.Variable>;
    scopeStack: { track: tf.Tensor[] }[];
    activeScope: { track: tf.Tensor[] } | null;
    activeTape: TapeNode[] | null;
    gradientDepth: number;
    kernelDepth: number;
    profiling: boolean;
  };
  runKernel<T extends tf.Tensor | tf.Tensor[] = tf.Tensor>(name: string, inputs: object, attrs?: object): T;
  runKernelFunc(op: object): tf.Tensor;
  getTensorsForGradient(kernel: string, inputs: object, outputs: tf.Tensor[]): tf.Tensor[];
  clone(x: tf.Tensor): tf.Tensor;
  makeTensorFromTensorInfo(info: tf.TensorInfo): tf.Tensor;
  trackTensor(tensor: tf.Tensor, backend: tf.KernelBackend | null): void;
  incRef(tensor: tf.Tensor, backend: tf.KernelBackend | null): void;
  disposeTensor(tensor: Pick<tf.Tensor, "id" | "dataId" | "dtype" | "size">): void;
  makeVariable(initial: tf.Tensor, trainable?: boolean, name?: string, dtype?: tf.DataType): tf.Variable;
  addTapeNode(
    kernel: string,
    inputs: object,
    outputs: tf.Tensor[],
    rule: unknown,
    saved: tf.Tensor[],
    attrs?: object,
  ): void;
  track(tensor: tf.Tensor): tf.Tensor;
  tidy(nameOrWork: unknown, work?: unknown): unknown;
  startScope(name?: string): void;
  endScope(survivors?: unknown): void;
  setBackend(name: string): Promise<boolean>;
  nextTensorId(): number;
  isTapeOn(): boolean;
}

export interface LayerInternals {
  weights: { val: tf.Tensor }[];
  /** Only a model has the rest. */
  optimizer_?: tf.Optimizer;
  makeTrainFunction(): (...args: unknown[]) => unknown;
  /** A Sequential trains through this inner model, which it makes again each time it is built. */
  model?: LayerInternals;
}

interface Internals {
  replaceable: Record<string, { body: Body }>;
  hooks: {
    aroundOp(body: (...args: unknown[]) => unknown, args: unknown[]): unknown;
  };
  NodeJSKernelBackend: new (binding: object, packageName: string) => tf.KernelBackend;
  node: object;
  nodeIo: object;
  nodeFileSystemRouter: Parameters<typeof tf.io.registerLoadRouter>[0];
  Layer: { prototype: tf.layers.Layer };
  BaseCallback: new () => { params: Record<string, unknown> };
}

export const { internals } = tf as unknown as { internals: Internals };

export const engine = tf.engine() as unknown as EngineInternals;

const wrapped = new WeakMap<object, Set<PropertyKey>>();

/**
 * Replaces a method. `replace` gets tfjs's own version. Each method can be wrapped only once, so that
 * the order of its additions is written in one place and does not depend on the order of set-up.
 */
export function wrap<Owner extends object, Name extends keyof Owner>(
  owner: Owner,
  name: Name,
  replace: (upstream: Owner[Name]) => Owner[Name],
): void {
  const names = wrapped.get(owner) ?? new Set();
  if (names.has(name)) throw new Error(`${String(name)} already has a wrapper. Add to that one.`);
  wrapped.set(owner, names.add(name));
  owner[name] = replace(owner[name]);
}

/** Replaces the body of an op, for tfjs's own callers too. */
export function replaceOp<Op extends Body>(name: string, replace: (upstream: Op) => Op): void {
  wrap(internals.replaceable[name], "body", (upstream) => replace(upstream as Op));
}
