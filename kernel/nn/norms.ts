// Layer norm and RMS norm. Each saves its input and a number or two for each row.
import * as tf from "@tensorflow/tfjs";
import type { NormAttrs } from "../core/own-kernels";
import { UsageError } from "../session/errors";
import { asFusedOp } from "../tfjs/autograd/fused";
import { isAutocasting } from "../tfjs/backend/autocast";
import { formatOfResult } from "../tfjs/backend/fuse";
import { asFloats } from "./arguments";

type Operands = { x: tf.Tensor; gain?: tf.Tensor; bias?: tf.Tensor };
type Weight = tf.Tensor | null;

export function normalise(
  kernel: "LayerNorm" | "RmsNorm",
  operands: Operands,
  { axes, epsilon }: NormAttrs,
): tf.Tensor {
  const { x, gain } = operands;
  const formats = [isAutocasting(x) ? "fp32" : formatOfResult(operands), "fp32"];
  return asFusedOp(kernel, operands, { axes, epsilon, formats }, ([, scale, mean]) => ({
    x,
    gain,
    scale,
    mean,
  }));
}

function overLastAxis(
  kernel: "LayerNorm" | "RmsNorm",
  given: { x: tf.Tensor; gain?: Weight; bias?: Weight },
  epsilon: number,
): tf.Tensor {
  const op = kernel === "LayerNorm" ? "layerNorm" : "rmsNorm";
  const x = asFloats(`${op}'s x`, given.x);
  if (x.rank === 0) throw new UsageError(`${op} works over the last axis, and a scalar has none.`);
  if (!Number.isFinite(epsilon) || epsilon < 0)
    throw new UsageError(`${op}'s epsilon must be a small number, such as 1e-5.`);
  const [gain, bias] = (["gain", "bias"] as const).map((name) => {
    if (given[name] == null) return undefined;
    const values = asFloats(`${op}'s ${name}`, given[name]);
    if (values.rank === 1 && values.size === x.shape.at(-1)) return values;
    throw new UsageError(
      `${op}'s ${name} has shape [${values.shape}]. It must be [${x.shape.at(-1)}], as the last axis of x is.`,
    );
  });
  return normalise(kernel, { x, gain, bias }, { axes: [x.rank - 1], epsilon });
}

function layerNorm_(x: tf.Tensor, gain?: Weight, bias?: Weight, epsilon = 1e-5): tf.Tensor {
  return overLastAxis("LayerNorm", { x, gain, bias }, epsilon);
}

function rmsNorm_(x: tf.Tensor, gain?: Weight, epsilon = 1e-5): tf.Tensor {
  return overLastAxis("RmsNorm", { x, gain }, epsilon);
}

/** Gives the last axis a mean of 0 and a variance of 1, then multiplies by `gain` and adds `bias`. */
export const layerNorm: <T extends tf.Tensor>(
  x: T,
  gain?: tf.Tensor | null,
  bias?: tf.Tensor | null,
  epsilon?: number,
) => T = tf.op({ layerNorm_ }) as never;

/** Divides the last axis by the root of its mean square, then multiplies by `gain`. */
export const rmsNorm: <T extends tf.Tensor>(x: T, gain?: tf.Tensor | null, epsilon?: number) => T = tf.op({
  rmsNorm_,
}) as never;
