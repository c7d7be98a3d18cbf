// The loss of a classifier or a language model, from the indices of the right classes.
import * as tf from "@tensorflow/tfjs";
import { UsageError } from "../session/errors";
import { checkOptions } from "../session/options";
import { asFusedOp } from "../tfjs/autograd/fused";
import { untaped } from "../tfjs/autograd/rule";
import { isAutocasting } from "../tfjs/backend/autocast";
import { formatOfResult, runBlock } from "../tfjs/backend/fuse";
import { asFloats, asRows, withShape } from "./arguments";

export interface CrossEntropyOptions {
  /** Rows with this label, such as padding, count for nothing. PyTorch's default is -100. */
  ignore?: number;
}

function checkIndices(indices: tf.Tensor, { shape }: tf.Tensor): void {
  if (shape.length === 0)
    throw new UsageError("crossEntropy's logits need a last axis, with a score for each class.");
  const isTensor = indices instanceof tf.Tensor;
  if (isTensor && !tf.util.arraysEqual(indices.shape, shape.slice(0, -1))) {
    throw new UsageError(
      `crossEntropy got logits [${shape}] and indices [${indices.shape}]. It needs one index for each row of ` +
        `logits, so [${shape.slice(0, -1)}]. For one-hot labels, use tf.losses.softmaxCrossEntropy(labels, logits).`,
    );
  }
  if (!isTensor || indices.dtype !== "int32")
    throw new UsageError(
      'crossEntropy\'s indices must be an int32 tensor. Use tf.tensor1d(labels, "int32"), or .toInt().',
    );
}

function crossEntropy_(given: tf.Tensor, indices: tf.Tensor, options: CrossEntropyOptions = {}): tf.Tensor {
  checkOptions(options, ["ignore"]);
  const { ignore } = options;
  if (ignore !== undefined && (ignore | 0) !== ignore)
    throw new UsageError("crossEntropy's ignore must be one whole number, such as -100.");
  const scores = asFloats("crossEntropy's logits", given);
  checkIndices(indices, scores);
  const [logits, flat] = [asRows(scores), withShape(indices, [indices.size])];
  const [labels, counted] =
    ignore === undefined ? [flat] : untaped(() => runBlock("IgnoreLabels", { labels: flat }, { ignore }));
  const formats = [isAutocasting(logits) ? "fp32" : formatOfResult({ logits }), "fp32"];
  return asFusedOp("CrossEntropy", { logits, labels, counted }, { formats }, ([, places, shares]) => ({
    logits,
    places,
    shares,
  }));
}

/** The mean of −log softmax(logits) at each row's index. The classes are the last axis of `logits`. */
export const crossEntropy: (
  logits: tf.Tensor,
  indices: tf.Tensor,
  options?: CrossEntropyOptions,
) => tf.Scalar = tf.op({ crossEntropy_ }) as never;
