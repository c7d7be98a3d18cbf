import * as tf from "@tensorflow/tfjs";
import { matrixShape } from "../core/formats";
import { UsageError } from "../session/errors";

/** `what` names the function and its argument, as in "gelu's x". */
export function asFloats(what: string, x: tf.Tensor): tf.Tensor {
  if (!(x instanceof tf.Tensor)) throw new UsageError(`${what} must be a tensor. Make one with tf.tensor().`);
  if (x.dtype === "string" || x.dtype === "complex64")
    throw new UsageError(`${what} must hold real numbers, but is ${x.dtype}.`);
  return x.dtype === "float32" ? x : x.toFloat();
}

/** Only a change of shape goes on the tape. */
export function withShape(x: tf.Tensor, shape: number[]): tf.Tensor {
  return tf.util.arraysEqual(x.shape, shape) ? x : x.reshape(shape);
}

/** The axes before the last as one. */
export function asRows(x: tf.Tensor): tf.Tensor {
  return withShape(x, matrixShape(x.shape));
}
