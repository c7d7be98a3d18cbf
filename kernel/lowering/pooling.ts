import { backend_util, type MaxPoolAttrs } from "@tensorflow/tfjs";
import { NoKernelError, sameShape, sizeOf, type Inputs } from "../core/engine";
import { cast, ints, scalar, type Kernels, type Native, type OpAttrs, type Ops } from "../core/ops";
import { paddingOf, plainOnly } from "./convolution";
import { whereNaN } from "./elementwise";
import { poolAndGradient } from "./pool-gradient";

/** Below this many values, calling a function costs more than it saves. */
const WORTH_POOLING_AGAIN = 2 ** 15;

function windowOf(x: Native, attrs: MaxPoolAttrs, takesExplicit: boolean): OpAttrs {
  const { filterSize, strides, pad, dimRoundingMode } = attrs;
  const shape = x.shape as [number, number, number, number];
  const info = backend_util.computePool2DInfo(shape, filterSize, strides, 1, pad, dimRoundingMode);
  const padding = paddingOf(info);
  const widest = Math.max(0, ...((padding.explicit_paddings as number[] | undefined) ?? []));
  if (widest > 0 && (!takesExplicit || widest >= Math.min(info.filterHeight, info.filterWidth))) {
    throw new NoKernelError("TensorFlow cannot pool with this padding");
  }
  return {
    ksize: [1, info.filterHeight, info.filterWidth, 1],
    strides: [1, info.strideHeight, info.strideWidth, 1],
    ...padding,
  };
}

/** Pads with cells that are never a maximum, and leaves them out of the result. */
function paddedMaxPoolGrad(
  ops: Ops,
  { dy, input, output }: Inputs<Native>,
  window: OpAttrs,
  paddings: number[],
): Native {
  const padded = ops.one("PadV2", [input, ints(paddings, [4, 2]), scalar(-Infinity)]);
  const whole = ops.one("MaxPoolGrad", [padded, output, dy], { ...window, padding: "VALID" });
  return ops.one("Slice", [whole, ints([0, paddings[2], paddings[4], 0]), ints(input.shape)]);
}

export const poolingKernels: Kernels = {
  MaxPool: (ops, { x }, attrs: MaxPoolAttrs) => ops.one("MaxPool", [x], windowOf(x, attrs, true)),
  MaxPoolGrad: (ops, { dy, input, output }, attrs: MaxPoolAttrs) => {
    const { explicit_paddings: paddings, ...window } = windowOf(input, attrs, input.dtype === "float32");
    if (paddings) return paddedMaxPoolGrad(ops, { dy, input, output }, window, paddings as number[]);
    const isPlain = input.dtype === "float32" && dy.dtype === "float32" && sameShape(dy.shape, output.shape);
    if (ops.call && ops.hasOneDnn && isPlain && sizeOf(input.shape) >= WORTH_POOLING_AGAIN)
      return ops.call(poolAndGradient(window), [input, dy], [input]);
    return ops.one("MaxPoolGrad", [input, output, dy], window);
  },
  MaxPoolWithArgmax: (ops, { x }, attrs: MaxPoolAttrs & { includeBatchInIndex: boolean }) => {
    const window = { ...windowOf(x, attrs, false), include_batch_in_index: attrs.includeBatchInIndex };
    const numbers = whereNaN(ops, x, scalar(-Infinity), cast(ops, x, "float32"));
    const [values, indices] = ops.all("MaxPoolWithArgmax", [numbers], window);
    return [cast(ops, values, x.dtype), indices];
  },
  AvgPool: (ops, { x }, attrs: MaxPoolAttrs) => ops.one("AvgPool", [x], windowOf(x, attrs, false)),
  AvgPoolGrad: (ops, { dy, input }, attrs: MaxPoolAttrs) =>
    ops.one("AvgPoolGrad", [ints(input.shape), dy], windowOf(input, attrs, false)),
  MaxPool3D: plainOnly("MaxPool3D"),
  MaxPool3DGrad: plainOnly("MaxPool3DGrad"),
  AvgPool3D: plainOnly("AvgPool3D"),
  AvgPool3DGrad: plainOnly("AvgPool3DGrad"),
};
