import { util } from "@tensorflow/tfjs";
import { NoKernelError } from "../../engine";
import { cast, ints, type Kernel, type Kernels, type Native } from "../ops";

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

function arg(op: string): Kernel<ReduceAttrs> {
  return (ops, { x }, attrs) => {
    const [axis] = axesOf(x, attrs);
    if (!x.shape[axis]) throw new NoKernelError(`TensorFlow's ${op} takes no empty axis`);
    return ops.one(op, [cast(ops, x, numeric(x)), ints(axis)], { output_type: "int32" });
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
  ArgMax: arg("ArgMax"),
  ArgMin: arg("ArgMin"),
};
