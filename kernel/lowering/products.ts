import { sizeOf, viewOf } from "../core/engine";
import type { Kernels, Native, Ops } from "../core/ops";
import { activate, addBias, type FusedAttrs } from "./elementwise";
import { orJavaScript } from "./upstream";

interface MatMulAttrs {
  transposeA: boolean;
  transposeB: boolean;
}

function matMul(ops: Ops, a: Native, b: Native, { transposeA, transposeB }: MatMulAttrs): Native {
  const [rows, innerA] = lastTwo(a, transposeA);
  const [innerB, columns] = lastTwo(b, transposeB);
  if (innerA !== innerB || rows === undefined || columns === undefined) {
    throw new Error(
      `Error in matMul: inner shapes (${innerA}) and (${innerB}) of Tensors with shapes ${a.shape} and ` +
        `${b.shape} and transposeA=${transposeA} and transposeB=${transposeB} must match.`,
    );
  }
  const batchOf = (x: Native): number => sizeOf(x.shape.slice(0, -2));
  // Against one matrix, a batch is just more rows, and the plain kernel is the faster.
  if (batchOf(b) === 1 && (!transposeA || batchOf(a) === 1)) {
    const flatA = viewOf(a, transposeA ? a.shape.slice(-2) : [batchOf(a) * rows, innerA]);
    const attrs = { transpose_a: transposeA, transpose_b: transposeB };
    const flat = ops.one("MatMul", [flatA, viewOf(b, b.shape.slice(-2))], attrs);
    const padding = b.shape.slice(0, Math.max(0, b.shape.length - a.shape.length));
    return viewOf(flat, [...padding, ...a.shape.slice(0, -2), rows, columns]);
  }
  return ops.one("BatchMatMulV2", [a, b], { adj_x: transposeA, adj_y: transposeB });
}

/** With fewer results, a pass over them costs less than oneDNN's op does to start. */
const MIN_FUSED_RESULTS = 2 ** 16;

/** As one op, which adds the bias while it writes the product. Undefined where there is none, or it is no faster. */
export function fusedProduct(ops: Ops, x: Native, weight: Native, bias: Native): Native | undefined {
  const [[rows, inner], [, columns]] = [x.shape, weight.shape];
  // It copies the weight into its own layout, so that should be the smaller.
  if (!ops.hasOneDnn || inner === 0 || rows < inner || rows * columns < MIN_FUSED_RESULTS) return undefined;
  // Or it would keep that copy for the next launch.
  const attrs = { fused_ops: ["BiasAdd"], is_filter_const: false };
  return ops.one("_MklNativeFusedMatMul", [x, weight, bias], attrs);
}

function lastTwo({ shape }: Native, transposed: boolean): [number, number] {
  const [first, second] = [shape[shape.length - 2], shape[shape.length - 1]];
  return transposed ? [second, first] : [first, second];
}

export const productKernels: Kernels = {
  BatchMatMul: (ops, { a, b }, attrs: MatMulAttrs) => matMul(ops, a, b, attrs),
  _FusedMatMul: (ops, { a, b, bias, preluActivationWeights }, attrs: MatMulAttrs & FusedAttrs) => {
    const result = matMul(ops, a, b, attrs);
    const plain = result.shape[0] === 1 && (bias?.shape.length ?? 0) < 3 && !preluActivationWeights;
    const biased = addBias(ops, plain ? viewOf(result, result.shape.slice(1)) : result, bias);
    return viewOf(activate(ops, biased, attrs, preluActivationWeights), result.shape);
  },
  Einsum: orJavaScript((ops, inputs, { equation }: { equation: string }) =>
    ops.one("Einsum", Object.values(inputs), { equation: equation.replace(/\s/g, "") }),
  ),
};
