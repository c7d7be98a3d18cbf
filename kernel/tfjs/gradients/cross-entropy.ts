// tfjs's gradient of this loss is wrong for the labels. For the logits it is right only where a row of
// labels adds up to 1, which a row of padding or of weighted labels does not.
import * as tf from "@tensorflow/tfjs";
import { registerKernel } from "../backend";
import { engine, replaceOp } from "../internals";
import { asOneOp, isNative, type Gradients } from "./rule";
import { noteIfSwapped, noteSwappedLosses } from "./swapped-loss";

/** Whether TensorFlow's kernels can take these logits. */
const isFusable = (logits: tf.Tensor): boolean => logits.rank === 2 && logits.size > 0 && isNative();

function gradients(dy: tf.Tensor, [labels, logits]: tf.Tensor[]): Gradients {
  const perRow = dy.reshape([...dy.shape, 1]);
  return {
    labels: () => tf.logSoftmax(logits).mul(perRow.neg()),
    logits: () =>
      isFusable(logits) && !engine.isTapeOn()
        ? engine.runKernel("SoftmaxCrossEntropyGrad", { dy: perRow, logits, labels })
        : tf.softmax(logits).mul(labels.sum(-1, true)).sub(labels).mul(perRow),
  };
}

function rowLosses(labels: tf.Tensor, logits: tf.Tensor): tf.Tensor {
  const forward = (): tf.Tensor =>
    isFusable(logits)
      ? engine.runKernel("SoftmaxCrossEntropy", { logits, labels })
      : tf.logSoftmax(logits).mul(labels).sum(-1).neg();
  return asOneOp("softmaxCrossEntropy", { labels, logits }, forward, gradients);
}

const isList = (x: unknown): boolean => Array.isArray(x) || ArrayBuffer.isView(x);

function asTensor(x: unknown): tf.Tensor | undefined {
  if (x instanceof tf.Tensor) return x;
  return isList(x) ? tf.tensor(x as tf.TensorLike) : undefined;
}

export function replaceCrossEntropy(): void {
  noteSwappedLosses();
  registerKernel("SoftmaxCrossEntropy");
  registerKernel("SoftmaxCrossEntropyGrad");
  replaceOp<typeof tf.losses.softmaxCrossEntropy>(
    "softmaxCrossEntropy",
    (stock) => (givenLabels, givenLogits, weights, smoothing, reduction) => {
      const [labels, logits] = [asTensor(givenLabels), asTensor(givenLogits)];
      const hasBadWeights =
        weights != null && typeof weights !== "number" && !(weights instanceof tf.Tensor || isList(weights));
      // tfjs explains what is wrong.
      if (!labels || !logits || !tf.util.arraysEqual(labels.shape, logits.shape) || hasBadWeights)
        return stock(givenLabels, givenLogits, weights, smoothing, reduction);
      noteIfSwapped("softmaxCrossEntropy", "logits", labels, logits);
      let targets: tf.Tensor = labels.toFloat();
      if (smoothing && smoothing > 0)
        targets = targets.mul(1 - smoothing).add(smoothing / labels.shape.at(-1)!);
      return tf.losses.computeWeightedLoss(rowLosses(targets, logits.toFloat()), weights, reduction) as never;
    },
  );
}
