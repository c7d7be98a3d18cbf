// Layer norm and RMS norm. The backward pass needs the input and a number or two for each row, as PyTorch's does.
import { sizeOf } from "../../core/engine";
import type { NormAttrs, Wanted } from "../../core/own-kernels";
import type { Block } from "./block";
import type { Expression } from "./formula";

/** RMS norm is layer norm without a mean or a bias. */
const normalise = (centres: boolean): Block<NormAttrs> => ({
  suitsXla: true,
  formula({ x, gain, bias }, { axes, epsilon }) {
    // A mean's rounding error would be scaled up to the size of a signal in a row that hardly varies.
    const rough = x.reduce("Mean", axes);
    const mean = rough.add(x.sub(rough).reduce("Mean", axes));
    const centred = centres ? x.sub(mean) : x;
    const scale = centred.unary("Square").reduce("Mean", axes).add(epsilon).unary("Rsqrt");
    const normed = centred.mul(scale);
    const scaled = gain ? normed.mul(gain) : normed;
    return [bias ? scaled.add(bias) : scaled, scale, ...(centres ? [mean] : [])];
  },
});

export const LayerNorm = normalise(true);
export const RmsNorm = normalise(false);

export const NormGrad: Block<NormAttrs & Wanted> = {
  suitsXla: true,
  formula({ dy, x, scale, mean, gain }, { axes, wanted }) {
    const normed = (mean ? x.sub(mean) : x).mul(scale);
    const slope = gain ? dy.mul(gain) : dy;
    const along = normed.mul(slope.mul(normed).reduce("Mean", axes));
    const dx = (mean ? slope.sub(slope.reduce("Mean", axes)) : slope).sub(along).mul(scale);
    const first = Math.min(...axes);
    const features = x.shape.map((size, axis) => (axes.includes(axis) ? size : 1)).slice(first);
    // An axis of rows gives a sum even where there is only one row.
    const asRows = [sizeOf(x.shape.slice(0, first)), ...x.shape.slice(first)];
    const overRows = (terms: Expression): Expression => terms.reshape(asRows).sumTo(features);
    const gradients: Record<string, Expression> = {
      x: dx,
      gain: overRows(dy.mul(normed)),
      bias: overRows(dy),
    };
    return wanted.map((name) => gradients[name]);
  },
};
