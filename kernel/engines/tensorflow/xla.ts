// Gives XLA its ops in the forms that it runs best on a processor. Each form computes the same but for rounding.
import { sameShape, sizeOf, viewOf } from "../../core/engine";
import { ints, scalar, type Native, type NativeBuffer, type OpAttrs } from "../../core/ops";
import { whereNaN } from "../../lowering/elementwise";
import { FunctionBuilder } from "./function";

/** Below this many numbers, one form is as fast as another. */
const MIN_SIZE = 4096;
/** A fused reduction adds its terms in turn, so its error grows with the length of a row. */
const MAX_FUSED_ROW = 1024;
/** With fewer rows, storing a matrix's transpose takes about as long as it saves. */
const MIN_STORED_ROWS = 512;

export class XlaBuilder extends FunctionBuilder {
  /** The inputs of `Max`. */
  private readonly maximised = new Set<NativeBuffer>();

  override all(op: string, inputs: readonly Native[], attrs: OpAttrs = {}): Native[] {
    // XLA would compile the function again for each value of the start.
    if (op === "Slice" && !inputs[1].buffer.literal) return super.all("XlaDynamicSlice", inputs);
    const result = inputs[0]?.dtype === "float32" && this.rewrite(op, inputs, attrs);
    return result ? [result] : super.all(op, inputs, attrs);
  }

  private rewrite(op: string, [a, b]: readonly Native[], attrs: OpAttrs): Native | undefined {
    if (op === "Sum" || op === "Mean") return this.reduce(op, a, b, attrs);
    if (op === "Max" || op === "Min") {
      const hasNaN = this.one("Any", [this.one("IsNan", [a]), b], attrs);
      return this.one("SelectV2", [hasNaN, scalar(NaN), this.extreme(op, a, b, attrs)]);
    }
    if (op === "Softmax" || op === "LogSoftmax") return this.softmax(op, a);
    if (op === "Sub" && this.maximised.has(a.buffer)) return this.subtractRounded(a, b);
    if (op === "MatMul") return this.product(a, b, Boolean(attrs.transpose_a), Boolean(attrs.transpose_b));
    const isBatched = op === "BatchMatMulV2" && sameShape(a.shape.slice(0, -2), b.shape.slice(0, -2));
    return isBatched ? this.product(a, b, Boolean(attrs.adj_x), Boolean(attrs.adj_y)) : undefined;
  }

  /** It may pass over NaN: XLA hands a large reduction to a library that does. */
  private extreme(op: string, x: Native, axes: Native, attrs: OpAttrs): Native {
    if (op === "Max") this.maximised.add(x.buffer);
    return this.reduce(op, x, axes, attrs) ?? super.all(op, [x, axes], attrs)[0];
  }

  private reduce(op: string, x: Native, given: Native, attrs: OpAttrs): Native | undefined {
    const { shape } = x;
    const listed = given.buffer.literal;
    if (sizeOf(shape) < MIN_SIZE || !(listed instanceof Int32Array)) return undefined;
    const axes = new Set(listed.map((axis) => (axis + shape.length) % shape.length));
    // XLA would store the input, and then reduce it in two passes. Behind a barrier it fuses all three.
    if (axes.size === 1 && axes.has(shape.length - 1) && shape.at(-1)! <= MAX_FUSED_ROW)
      return super.all(op, [this.barrier(x), given], attrs)[0];
    // Over several leading axes, as for a bias's gradient, it would read one column at a time.
    if (axes.size < 2 || axes.size === shape.length || Math.max(...axes) >= axes.size) return undefined;
    const rest = shape.slice(axes.size);
    const matrix = viewOf(x, [sizeOf(shape.slice(0, axes.size)), sizeOf(rest)]);
    const [result] = super.all(op, [matrix, ints([0])]);
    return viewOf(result, attrs.keep_dims ? shape.map((size, axis) => (axes.has(axis) ? 1 : size)) : rest);
  }

  /** Written out, so that its parts get the forms of this file. */
  private softmax(op: string, logits: Native): Native {
    const [lastAxis, attrs] = [ints(-1), { keep_dims: true }];
    // A NaN reaches the whole row through its total.
    const shifted = this.one("Sub", [logits, this.extreme("Max", logits, lastAxis, attrs)]);
    const powers = this.one("Exp", [shifted]);
    const total = this.one("Sum", [powers, lastAxis], attrs);
    return op === "Softmax"
      ? this.one("RealDiv", [powers, total])
      : this.one("Sub", [shifted, this.one("Log", [total])]);
  }

  /**
   * A row less its maximum must have exactly 0 there, or its power may overflow. If `x` is a product, XLA would subtract
   * from it before rounding it. The choice changes no value, and stands between the two.
   */
  private subtractRounded(x: Native, other: Native): Native {
    return super.all("Sub", [whereNaN(this, x, scalar(NaN), x), other])[0];
  }

  /** As XLA's own op. TensorFlow would add a transpose that moves nothing, and that XLA may still store. */
  private product(a: Native, b: Native, transposeA: boolean, transposeB: boolean): Native {
    const batch = [...a.shape.keys()].slice(0, -2);
    const [rows, columns] = [batch.length, batch.length + 1];
    // XLA reads a transposed first operand slowly, so in aᵀb, as for a weight's gradient, that should be the smaller.
    const resultSize = (sizeOf(a.shape) / a.shape[rows]) * b.shape[columns];
    if (transposeA && !transposeB && sizeOf(a.shape) >= Math.max(MIN_SIZE, sizeOf(b.shape) + resultSize + 1))
      return this.one("Transpose", [this.product(b, a, true, false), ints([...batch, columns, rows])]);
    // Behind a barrier the transpose is stored, and the product then gets XLA's fast kernel.
    if (transposeA && (batch.length > 0 || a.shape[rows] >= MIN_STORED_ROWS)) {
      const stored = this.barrier(this.one("Transpose", [a, ints([...batch, columns, rows])]));
      return this.product(stored, b, false, transposeB);
    }
    const axes = [[transposeA ? rows : columns], [transposeB ? columns : rows], batch, batch];
    return this.one("XlaDotV2", [a, b], {
      dimension_numbers: encodeAxes(axes),
      precision_config: "",
      preferred_element_type: "float32",
    });
  }
}

/** XLA's `DotDimensionNumbers`, whose four fields are lists of axes. Each byte is below 128, so it passes as text. */
function encodeAxes(fields: number[][]): string {
  return String.fromCharCode(
    ...fields.flatMap((axes, field) => axes.flatMap((axis) => [(field + 1) << 3, axis])),
  );
}
