import { util } from "@tensorflow/tfjs";
import { NoKernelError } from "../core/engine";
import { cast, ints, scalar, type Kernel, type Kernels, type Native, type Ops } from "../core/ops";

interface ReduceAttrs {
  axis?: number | number[];
  reductionIndices?: number | number[];
  keepDims?: boolean;
}

function axesOf(x: Native, { axis, reductionIndices }: ReduceAttrs): number[] {
  return util.parseAxisParam((axis ?? reductionIndices)!, x.shape as number[]);
}

function reduce(op: string, typeOf: (x: Native) => Native["dtype"]): Kernel<ReduceAttrs> {
  return (ops, { x }, attrs) =>
    ops.one(op, [cast(ops, x, typeOf(x)), ints(axesOf(x, attrs))], { keep_dims: attrs.keepDims ?? false });
}

const numeric = (x: Native): Native["dtype"] => (x.dtype === "bool" ? "int32" : x.dtype);

const GREATEST_FLOAT = 3.4028234663852886e38;

/**
 * What to rank by, so that NaN comes first as in PyTorch: TensorFlow and XLA each rank it their own way. `sign` is 1
 * where the greatest comes first.
 */
function rankingOf(ops: Ops, x: Native, sign: number): Native {
  if (x.dtype !== "float32" || ops.whole) return cast(ops, x, numeric(x));
  const finite = ops.one(sign > 0 ? "Minimum" : "Maximum", [x, scalar(sign * GREATEST_FLOAT)]);
  return ops.one("SelectV2", [ops.one("IsNan", [x]), scalar(sign * Infinity), finite]);
}

function arg(op: string, sign: number): Kernel<ReduceAttrs> {
  return (ops, { x }, attrs) => {
    const [axis] = axesOf(x, attrs);
    if (!x.shape[axis]) throw new NoKernelError(`TensorFlow's ${op} takes no empty axis`);
    return ops.one(op, [rankingOf(ops, x, sign), ints(axis)], { output_type: "int32" });
  };
}

const sum = reduce("Sum", numeric);

export const reductionKernels: Kernels = {
  Sum(ops, { x }, attrs: ReduceAttrs) {
    const axes = axesOf(x, attrs);
    const isOverRows =
      axes.length > 0 && axes.length === x.shape.length - 1 && axes.every((axis, at) => axis === at);
    // On a processor this op is several times as fast, and a bias's gradient is the commonest sum.
    if (!isOverRows || x.dtype !== "float32" || ops.onCard || !ops.call || attrs.keepDims)
      return sum(ops, { x }, attrs);
    return ops.one("BiasAddGrad", [x]);
  },
  Prod: reduce("Prod", numeric),
  Mean: reduce("Mean", () => "float32"),
  Softmax: (ops, { logits }) => ops.one("Softmax", [logits]),
  ArgMax: arg("ArgMax", 1),
  ArgMin: arg("ArgMin", -1),
  TopK(ops, { x }, { k, sorted = true }: { k: number; sorted?: boolean }) {
    // Adding zero turns -0 into 0, which XLA would rank above it.
    const ranking =
      x.dtype === "float32" && !ops.whole ? rankingOf(ops, ops.one("AddV2", [x, scalar(0)]), 1) : x;
    const [values, indices] = ops.all("TopKV2", [ranking, ints(k)], { sorted });
    const last = x.shape.length - 1;
    return [
      ranking === x ? values : ops.one("GatherV2", [x, indices, ints(last)], { batch_dims: last }),
      indices,
    ];
  },
};
