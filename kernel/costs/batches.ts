// How many examples a product or a convolution works on at once.

import type { Shapes } from "./ops";
import { sizeOf, type Operand } from "../core/formats";

export const SMALL_BATCH = 4;
/** Weights seldom have over this many outputs for each input, and data often has more examples. */
const MAX_WEIGHT_RATIO = 4;
const MAX_REMEMBERED = 64;

const CONVOLUTION = /^(Fused)?(Depthwise)?Conv[23]D(Native)?$/i;
const PRODUCT = /^(BatchMatMul|_FusedMatMul|Linear)$/;

export function hasBatch(name: string): boolean {
  return CONVOLUTION.test(name) || PRODUCT.test(name);
}

/** Reads ops in the order in which they ran. Examples are rows in `x.matMul(W)`, and columns in `W.matMul(x)`. */
export class BatchReader {
  /** The batches of narrow products. A later product that sums over one is the gradient of its weights. */
  private readonly seen = new Set<number>();

  constructor(private readonly isVariable: (operand: Operand) => boolean) {}

  /** For an op that `hasBatch`. Undefined for the gradient of weights, which has no batch. */
  read({ inputs: { a, b, weight }, outputs: [{ shape }], attrs }: Shapes): number | undefined {
    if (weight) return sizeOf(shape.slice(0, -1));
    if (!a || !b) return shape[0];
    const [rows, columns] = [-1, -2].map((axis) => sizeOf(shape) / (shape.at(axis) || 1));
    if (Math.min(rows, columns) > SMALL_BATCH) return attrs.transposeA ? undefined : rows;
    const inner = a.shape.at(attrs.transposeA ? -2 : -1)!;
    const [left, right] = [this.isVariable(a), this.isVariable(b)];
    if (!left && !right && (attrs.transposeA || this.seen.has(inner))) return undefined;
    const batch =
      left || right
        ? Math.min(left ? columns : Infinity, right ? rows : Infinity)
        : guessBatch(rows, inner, columns);
    if (this.seen.size < MAX_REMEMBERED) this.seen.add(batch);
    return batch;
  }
}

/** With no variable to mark the weights, they are the larger matrix, unless that has the shape of a data set. */
function guessBatch(rows: number, inner: number, columns: number): number {
  const [few, many] = rows < columns ? [rows, columns] : [columns, rows];
  return many > MAX_WEIGHT_RATIO * inner ? many : few;
}

/** The batches in a compiled step. A graph has no buffers, so a variable is known by its shape. */
export function findBatches(ops: readonly Shapes[], variables: readonly Operand[]): number[] {
  const keyOf = ({ shape }: Operand): string => shape.filter((length) => length !== 1).join();
  const keys = new Set(variables.map(keyOf));
  const reader = new BatchReader((operand) => keys.has(keyOf(operand)));
  return ops.flatMap((op) => (hasBatch(op.name) ? (reader.read(op) ?? []) : []));
}
