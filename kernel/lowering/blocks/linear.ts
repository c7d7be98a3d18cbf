// A product with its bias. The axes of `x` and `dy` before the last are rows.
import { viewOf } from "../../core/engine";
import { matrixShape } from "../../core/formats";
import type { Native, OpAttrs } from "../../core/ops";
import type { Wanted } from "../../core/own-kernels";
import { fusedProduct } from "../products";
import type { Block, CardOps, Typed } from "./block";
import type { Expression } from "./formula";

const rowsOf = (x: Expression): Expression => x.reshape(matrixShape(x.shape));
const viewOfRows = (x: Native): Native => viewOf(x, matrixShape(x.shape));

/** A modelled card times it as one product of matrices, and not as a batch of them. */
function productOnCard(ops: CardOps, inputs: Native[], result: Typed, attrs?: OpAttrs): Native[] {
  const [matrix] = ops.whole("MatMul", inputs, [{ ...result, shape: matrixShape(result.shape) }], attrs);
  return [viewOf(matrix, result.shape)];
}

export const Linear: Block = {
  formula({ x, weight, bias }) {
    const product = rowsOf(x).matMul(weight);
    return [(bias ? product.add(bias) : product).reshape(x.shape.with(-1, weight.shape[1]))];
  },
  asOneOp(ops, { x, weight, bias }) {
    const result = bias && fusedProduct(ops, viewOfRows(x), weight, bias);
    return result && viewOf(result, x.shape.with(-1, weight.shape[1]));
  },
  onCard: (ops, { x, weight, bias }, [result]) =>
    productOnCard(ops, [viewOfRows(x), weight, ...(bias ? [bias] : [])], result),
};

/** It is given `x` and `weight` only if a wanted gradient needs them. */
export const LinearGrad: Block<Wanted> = {
  formula({ dy, x, weight }, { wanted }) {
    const slopes = rowsOf(dy);
    const gradients: Record<string, () => Expression> = {
      x: () => slopes.matMul(weight, false, true).reshape(dy.shape.with(-1, weight.shape[0])),
      weight: () => rowsOf(x).matMul(slopes, true),
      bias: () => slopes.sumTo([slopes.shape[1]]),
    };
    return wanted.map((name) => gradients[name]());
  },
  onCard(ops, { dy, x, weight }, outputs, { wanted }) {
    const slopes = viewOfRows(dy);
    return wanted.flatMap((name, index): Native[] => {
      const result = outputs[index];
      if (name === "x") return productOnCard(ops, [slopes, weight], result, { transpose_b: true });
      if (name === "weight")
        return productOnCard(ops, [viewOfRows(x), slopes], result, { transpose_a: true });
      return ops.whole("BiasAddGrad", [slopes], [result]);
    });
  },
};
