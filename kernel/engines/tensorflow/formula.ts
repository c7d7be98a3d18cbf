// Arithmetic on the values of a TensorFlow function, with the names that tfjs's tensors have for it.
import { sizeOf, viewOf } from "../engine";
import { ints, scalar, type Native, type OpAttrs, type Ops } from "./ops";

/** What a formula may use. A float32 `tf.Tensor` has all of it. */
export interface Term {
  readonly shape: readonly number[];
  add(other: Term | number): Term;
  sub(other: Term | number): Term;
  mul(other: Term | number): Term;
  square(): Term;
  rsqrt(): Term;
  exp(): Term;
  erf(): Term;
  sigmoid(): Term;
  sum(axes: number[], keepDims: true): Term;
  mean(axes: number[], keepDims: true): Term;
  reshape(shape: number[]): Term;
}

/** `tally.flops` counts as the ops would apart: one for each element. */
export class NativeTerm implements Term {
  constructor(
    private readonly ops: Ops,
    readonly value: Native,
    private readonly tally: { flops: number },
  ) {}

  get shape(): readonly number[] {
    return this.value.shape;
  }

  add = (other: Term | number): Term => this.combine("AddV2", other);
  sub = (other: Term | number): Term => this.combine("Sub", other);
  mul = (other: Term | number): Term => this.combine("Mul", other);
  square = (): Term => this.apply("Square");
  rsqrt = (): Term => this.apply("Rsqrt");
  exp = (): Term => this.apply("Exp");
  erf = (): Term => this.apply("Erf");
  sigmoid = (): Term => this.apply("Sigmoid");
  sum = (axes: number[]): Term => this.apply("Sum", [ints(axes)], { keep_dims: true });
  mean = (axes: number[]): Term => this.apply("Mean", [ints(axes)], { keep_dims: true });
  reshape = (shape: number[]): Term => new NativeTerm(this.ops, viewOf(this.value, shape), this.tally);

  private combine(op: string, other: Term | number): Term {
    return this.apply(op, [typeof other === "number" ? scalar(other) : (other as NativeTerm).value]);
  }

  private apply(op: string, others: Native[] = [], attrs?: OpAttrs): Term {
    const result = this.ops.one(op, [this.value, ...others], attrs);
    this.tally.flops += Math.max(sizeOf(this.shape), sizeOf(result.shape));
    return new NativeTerm(this.ops, result, this.tally);
  }
}
