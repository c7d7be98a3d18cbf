// What gradient rules are written with. A rule uses only ops that have rules, which gives the higher orders.
import * as tf from "@tensorflow/tfjs";
import { runAsOp } from "../backend/run-kernel";
import { engine } from "../internals";

/** By input. Each is called only if that gradient is wanted. Integer inputs may be left out. */
export type Gradients = Record<string, () => tf.Tensor | null>;

type Rule<Attrs, Dy> = (dy: Dy, saved: tf.Tensor[], attrs: Attrs) => Gradients;

type Saves = Pick<tf.GradConfig, "inputsToSave" | "outputsToSave" | "saveAllInputs">;

/** For an input that the result does not vary with. */
export const ZERO = (): null => null;

/** `saves` names the inputs that the rule is given, or is tfjs's longer form. */
export function setRule<Attrs, Dy = tf.Tensor>(
  kernelName: string,
  saves: string[] | Saves,
  rule: Rule<Attrs, Dy>,
): void {
  if (tf.getGradient(kernelName)) tf.unregisterGradient(kernelName);
  const config = Array.isArray(saves) ? { inputsToSave: saves } : saves;
  tf.registerGradient({ kernelName, ...config, gradFunc: rule as never });
}

/** Puts a rule in front of tfjs's, which it is given. Both get what tfjs saves. */
export function amendRule<Attrs, Dy = tf.Tensor>(
  kernelName: string,
  amend: (upstream: Rule<Attrs, Dy>) => Rule<Attrs, Dy>,
): void {
  const { gradFunc, inputsToSave, outputsToSave, saveAllInputs } = tf.getGradient(kernelName);
  setRule(kernelName, { inputsToSave, outputsToSave, saveAllInputs }, amend(gradFunc as never));
}

/** The rule of an op that is constant between its jumps, such as a comparison. The backward pass stops there. */
export const STEPWISE = (): Gradients => ({});

/** Runs `forward` as one op of the tape, which saves its inputs. Without a rule, its gradient is an error. */
export function asOneOp(
  name: string,
  inputs: Record<string, tf.Tensor>,
  forward: () => tf.Tensor,
  rule?: Rule<never, tf.Tensor>,
): tf.Tensor {
  return runAsOp(name, inputs, rule, (save) => {
    if (rule) save(Object.values(inputs));
    return forward();
  });
}

/** The tape records nothing while tfjs takes a kernel to be running. */
export function untaped<T>(work: () => T): T {
  engine.state.kernelDepth++;
  try {
    return work();
  } finally {
    engine.state.kernelDepth--;
  }
}

/** Whether the gradient that is being taken is itself inside another. */
export function isNested(): boolean {
  return engine.state.gradientDepth > 1;
}

/** Undoes a broadcast from `shape`. */
export function sumTo(dy: tf.Tensor, shape: number[]): tf.Tensor {
  if (tf.util.arraysEqual(dy.shape, shape)) return dy;
  const extra = dy.rank - shape.length;
  const axes: number[] = [];
  for (let axis = 0; axis < dy.rank; axis++)
    if (dy.shape[axis] !== (axis < extra ? 1 : shape[axis - extra])) axes.push(axis);
  const sum = axes.length > 0 ? tf.sum(dy, axes) : dy;
  return tf.util.arraysEqual(sum.shape, shape) ? sum : sum.reshape(shape);
}

/** Zero where `keep` is false. Multiplying by 0 would turn an infinity there into NaN. */
export const masked = (x: tf.Tensor, keep: tf.Tensor): tf.Tensor => tf.where(keep, x, tf.zerosLike(x));

/** Undefined for anything but a tensor or numbers. The caller leaves that to tfjs, which explains what is wrong. */
export function asTensor(x: unknown): tf.Tensor | undefined {
  if (x instanceof tf.Tensor) return x;
  const isNumbers = typeof x === "number" || Array.isArray(x) || ArrayBuffer.isView(x);
  return isNumbers ? tf.tensor(x as tf.TensorLike) : undefined;
}

export const sizeOf = tf.util.sizeFromShape;

export const positions = (count: number): tf.Tensor => tf.range(0, count, 1, "int32");
