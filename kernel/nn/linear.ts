// A product with its bias as one op each way.
import * as tf from "@tensorflow/tfjs";
import { UsageError } from "../session/errors";
import { asFusedOp } from "../tfjs/autograd/fused";
import { autocast } from "../tfjs/backend/autocast";
import { asFloats } from "./arguments";

function linear_(input: tf.Tensor, matrix: tf.Tensor, added?: tf.Tensor | null): tf.Tensor {
  const { x, weight, bias } = autocast({
    x: asFloats("linear's x", input),
    weight: asFloats("linear's weight", matrix),
    bias: added == null ? undefined : asFloats("linear's bias", added),
  });
  if (weight.rank !== 2 || x.shape.at(-1) !== weight.shape[0]) {
    throw new UsageError(
      `linear got x [${x.shape}] and weight [${weight.shape}]. They must be [..., in] and [in, out]. ` +
        "A weight from PyTorch is [out, in], so transpose it.",
    );
  }
  const width = weight.shape[1]!;
  if (bias && (bias.rank !== 1 || bias.size !== width))
    throw new UsageError(
      `linear's bias has shape [${bias.shape}]. It must be [${width}], as the last axis of weight is.`,
    );
  return asFusedOp("Linear", { x, weight, bias }, {}, (_, wanted) => ({
    x: wanted.includes("weight") ? x : undefined,
    weight: wanted.includes("x") ? weight : undefined,
  }));
}

/** `x.matMul(weight).add(bias)`, for `x` of `[..., in]` and a weight of `[in, out]`, which may be quantised. */
export const linear: <T extends tf.Tensor>(x: T, weight: tf.Tensor, bias?: tf.Tensor | null) => T = tf.op({
  linear_,
}) as never;
