// A rough guess of an op's time. It bounds a queue and chooses how to share work, and is never shown.

/** Values moved, and multiply-adds, in a millisecond. */
export const RATES = {
  processor: { values: 1.25e6, products: 2.5e7 },
  integratedGpu: { values: 5e6, products: 2e8 },
  softwareAdapter: { values: 5e4, products: 5e4 },
};

/** `sizes` are those of its result, then of its operands. */
export function guessMs(op: string, sizes: readonly number[], on: keyof typeof RATES): number {
  const { values, products } = RATES[on];
  // These read only what they write.
  const moved = /Gather|Slice/.test(op) ? sizes[0] : sizes.reduce((sum, size) => sum + size, 0);
  // For a product of matrices this is m × n × k.
  const multiplied = /MatMul|Conv|Einsum/.test(op) ? Math.sqrt(sizes[0] * sizes[1] * sizes[2]) : 0;
  return moved / values + (multiplied || 0) / products;
}
