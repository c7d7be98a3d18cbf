// Kernels that tfjs composes from many ops, and TensorFlow has whole or needs fewer for.
import type { AdamAttrs } from "../core/own-kernels";
import { ints, scalar, type Kernels, type Native, type Ops } from "../core/ops";
import { FUSED_ADAM } from "./fused-adam";

/** `average` moved a step towards `value`, with weights rounded as in the fused kernel. */
function blend(ops: Ops, average: Native, value: Native, keep: number): Native {
  return ops.one("AddV2", [
    ops.one("Mul", [average, scalar(keep)]),
    ops.one("Mul", [value, scalar(1 - Math.fround(keep))]),
  ]);
}

/**
 * TensorFlow has no op that only scales a variable in place. This one gives (x − rate × gradient) / (1 + rate × l2),
 * and the rate is too small for the gradient to count.
 */
function scaleInPlace(ops: Ops, resource: Native, factor: Native, gradient: Native): void {
  const rate = 2 ** -80;
  const l2 = (1 / (factor.buffer.literal as Float32Array)[0] - 1) / rate;
  ops.all("ResourceApplyProximalGradientDescent", [resource, scalar(rate), scalar(0), scalar(l2), gradient]);
}

export const trainingKernels: Kernels = {
  // `x` is the result of relu. TensorFlow's own op multiplies by 0, which turns an infinite slope into NaN.
  ReluGrad: (ops, { dy, x }) => {
    if (ops.whole) return ops.one("ReluGrad", [dy, x]);
    // Without the wait, a function takes the signs in the forward pass, and keeps them until here.
    return ops.one("DivNoNan", [dy, ops.one("Sign", [ops.after?.(dy, x) ?? x])]);
  },
  BroadcastTo: (ops, { x }, { shape }: { shape: number[] }) => ops.one("BroadcastTo", [x, ints(shape)]),
  // TensorFlow's fused op gives NaN for a logit of -Infinity whose label is 0.
  SoftmaxCrossEntropy: (ops, { logits, labels }) => {
    const terms = ops.one("MulNoNan", [ops.one("LogSoftmax", [logits]), labels]);
    return ops.one("Sub", [scalar(0), ops.one("Sum", [terms, ints(1)])]);
  },
  SoftmaxCrossEntropyGrad: (ops, { dy, logits, labels }) => {
    const total = ops.one("Sum", [labels, ints(1)], { keep_dims: true });
    const expected = ops.one("MulNoNan", [ops.one("Softmax", [logits]), total]);
    return ops.one("MulNoNan", [ops.one("Sub", [expected, labels]), dy]);
  },
  AdamUpdate: (ops, { value, gradient, m, v, rate, epsilon, kept }, { beta1, beta2, inPlace }: AdamAttrs) => {
    const decayed = (): Native => (kept ? ops.one("Mul", [value, kept]) : value);
    // Untried on a card, where a pass over memory costs little. Powers of 0 leave the rate as it is.
    if (ops.call && !ops.onCard) {
      const settings = [scalar(0), scalar(0), rate, scalar(beta1), scalar(beta2), epsilon];
      if (inPlace) {
        const variables = [value, m, v].map(({ buffer }) => buffer.asVariable!());
        if (kept) scaleInPlace(ops, variables[0], kept, gradient);
        ops.all("ResourceApplyAdam", [...variables, ...settings, gradient]);
        return [value, m, v];
      }
      return ops.call(FUSED_ADAM, [decayed(), m, v, ...settings, gradient], [value, m, v]);
    }
    const first = blend(ops, m, gradient, beta1);
    const second = blend(ops, v, ops.one("Square", [gradient]), beta2);
    const spread = ops.one("AddV2", [ops.one("Sqrt", [second]), epsilon]);
    const step = ops.one("RealDiv", [ops.one("Mul", [first, rate]), spread]);
    return [ops.one("Sub", [decayed(), step]), first, second];
  },
};
