// Kernels that devicelab adds to tfjs's. The JavaScript engine defines what each computes.

/** `Random`: one float32 output. Every engine gives the same numbers for a seed, which a modelled card also takes as an input. */
export interface RandomAttrs {
  shape: number[];
  distribution: "uniform" | "normal" | "truncated";
  /** Two 32-bit words. */
  seed: [number, number];
  /** Applied to a draw from [0, 1), or from the standard normal. */
  scale: number;
  offset: number;
}

/** Cards that share a step draw different numbers. The first draws what one card alone would. */
export function seedForCard<Seed extends number | RandomAttrs["seed"]>(seed: Seed, card: number): Seed {
  const shift = Math.imul(card, 0x9e3779b9);
  return (typeof seed === "number" ? seed + card : [seed[0] ^ shift, seed[1]]) as Seed;
}

/**
 * `GuardIndices`: takes `indices`, as rows of `limits.length` coordinates. Gives the indices made
 * safe to use, and the smallest and the largest of each coordinate, as two rows.
 */
export interface GuardAttrs {
  /** Each coordinate must be below its limit. */
  limits: number[];
  /** A negative index means "skip this row", and is what a bad one becomes. Otherwise they are clamped. */
  skipsNegative: boolean;
}

/**
 * `AdamUpdate`: takes `value`, `gradient`, `m`, `v`, and the scalars `rate`, `epsilon` and perhaps `kept`, by which it
 * first multiplies the value. Gives the new value, m and v.
 */
export interface AdamAttrs {
  beta1: number;
  beta2: number;
  /** `AdamUpdate` writes over `value`, `m` and `v`, which TensorFlow's engine has made updatable. */
  inPlace?: boolean;
}

/**
 * `RandomMask`: takes a `seed` of two int32 words, as a tensor so that a compiled step can change it. It is true where
 * `Random`'s uniform draw is at least `rate`.
 */
export interface MaskAttrs {
  shape: readonly number[];
  rate: number;
  /** Added to the second word, which gives other numbers. */
  stream: number;
}

// The rest are blocks, which lowering/blocks defines.

/** A block's gradient gives one output for each of these inputs of the block. */
export interface Wanted {
  wanted: string[];
}

/** `q`, `k`, `v` and `mask` have four axes. `q` has the whole batch, and the others that or 1. Dropout takes a `seed`. */
export interface AttentionAttrs {
  causal: boolean;
  scale: number;
  dropout: number;
  tokensFirst: boolean;
  /** The mask leaves each query a key, so it is only added. */
  isPlainBias?: boolean;
}

/** `gain` and `bias` have the sizes of `x` from its first normalised axis on, with 1 for any other axis. */
export interface NormAttrs {
  axes: number[];
  epsilon: number;
}

export interface GeluAttrs {
  approximate: boolean;
}

/** `Dropout` takes a `mask`, or else a `seed`, and then also gives the mask that it drew. */
export interface DropoutAttrs {
  rate: number;
  noiseShape: number[];
}
