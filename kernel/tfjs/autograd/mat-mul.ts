import * as tf from "@tensorflow/tfjs";
import { matrixShape } from "../../core/formats";
import { amendRule, sizeOf, sumTo } from "./rule";

const asMatrix = (x: tf.Tensor): tf.Tensor => x.reshape(matrixShape(x.shape));

/** tfjs's rule forgets that a batch was broadcast. */
export function addMatMulGradient(): void {
  amendRule<tf.BatchMatMulAttrs>("BatchMatMul", (upstream) => (dy, [a, b], attrs) => {
    const whole = upstream(dy, [a, b], attrs);
    // Against one matrix a batch is just more rows, which spares a gradient of the matrix for each example.
    const isShared = dy.rank > 2 && !attrs.transposeA && sizeOf(b.shape.slice(0, -2)) === 1;
    return {
      a: () => sumTo(whole.a()!, a.shape),
      b() {
        if (!isShared) return sumTo(whole.b()!, b.shape);
        const [left, right] = (attrs.transposeB ? [dy, a] : [a, dy]).map(asMatrix);
        return tf.matMul(left, right, true).reshape(b.shape);
      },
    };
  });
}
