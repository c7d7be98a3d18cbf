// Scaled dot-product attention. This file checks the arguments, and gives the kernel four axes of each.
import * as tf from "@tensorflow/tfjs";
import type { AttentionAttrs } from "../core/own-kernels";
import { UsageError } from "../session/errors";
import { newSeedTensor } from "../tfjs/autograd/dropout";
import { checkOptions } from "../session/options";
import { asFusedOp } from "../tfjs/autograd/fused";
import { sizeOf } from "../tfjs/autograd/rule";
import { autocast } from "../tfjs/backend/autocast";
import { formatOfResult } from "../tfjs/backend/fuse";
import { asFloats, withShape } from "./arguments";

export interface AttentionOptions {
  /** A query sees no later key. With fewer queries than keys, the queries are the last ones. */
  causal?: boolean;
  /** Broadcasts to `[..., heads, queries, keys]`. Bool or int32: true or 1 may be seen. Float: added to the scores. */
  mask?: tf.Tensor;
  /** Multiplies the scores. The default is 1 / √width. */
  scale?: number;
  /** The share of the weights to drop. Give 0, the default, when not training. */
  dropout?: number;
  /** The inputs and the result are `[..., tokens, heads, width]`. */
  tokensFirst?: boolean;
}

/** A shape by the roles of its axes. `batch` has all that come before the heads and the tokens. */
interface Sizes {
  batch: number[];
  heads: number;
  tokens: number;
  width: number;
}

function sizesOf({ shape }: tf.Tensor, tokensFirst: boolean): Sizes {
  const [first, second, width] = [-3, -2, -1].map((axis) => shape.at(axis) ?? 1);
  const [heads, tokens] = tokensFirst ? [second, first] : [first, second];
  return { batch: shape.slice(0, -3), heads, tokens, width };
}

function shapeOf({ batch, heads, tokens, width }: Sizes, tokensFirst: boolean): number[] {
  return [...batch, ...(tokensFirst ? [tokens, heads] : [heads, tokens]), width];
}

const broadcasts = (a: number[], b: number[]): boolean =>
  a.every((size, axis) => [1, size, undefined].includes(b[axis + b.length - a.length]) || size === 1);

const broadcast = (shapes: number[][]): number[] => shapes.reduce(tf.backend_util.assertAndGetBroadcastShape);

/** Gives the sizes that q, k and v broadcast to. */
function checkShapes(
  tensors: tf.Tensor[],
  causal: boolean,
  tokensFirst: boolean,
): Record<"heads" | "kvHeads", number> & Pick<Sizes, "batch"> {
  const fail = (rule: string): never => {
    const [q, k, v] = tensors.map(({ shape }) => `[${shape}]`);
    throw new UsageError(`attention got q ${q}, k ${k} and v ${v}. ${rule}.`);
  };
  if (tensors.some(({ rank }) => rank < (tokensFirst ? 3 : 2)))
    fail(`Each must have the shape [..., tokens, ${tokensFirst ? "heads, " : ""}width]`);
  const all = tensors.map((x) => sizesOf(x, tokensFirst));
  const [q, k, v] = all;
  if (q.width !== k.width) fail("q and k must have the same width, which is the last axis");
  if (k.tokens !== v.tokens) fail("k and v must have the same number of tokens");
  if (!all.every(({ batch }, index) => broadcasts(batch, all[(index + 1) % 3].batch)))
    fail("Their batch axes must be equal, or 1");
  if (!broadcasts([k.heads], [v.heads])) fail("k and v must have the same number of heads");
  const [kvHeads] = broadcast([[k.heads], [v.heads]]);
  const heads = q.heads === 1 ? kvHeads : q.heads;
  // With three axes the first may be a batch, where a difference is a mistake.
  if (!tokensFirst && tensors[0].rank < 4 && !broadcasts([heads], [kvHeads]))
    fail(
      "The axes before the last two must be equal, or 1. For fewer key heads, use [batch, heads, tokens, width]",
    );
  if (heads !== kvHeads && heads % kvHeads !== 0)
    fail("The number of q's heads must be a multiple of the number of k's");
  if (causal && q.tokens > k.tokens) fail("With causal, there must be a key for each query");
  return { batch: broadcast(all.map(({ batch }) => batch)), heads, kvHeads };
}

function checkMask(mask: tf.Tensor, shape: number[]): void {
  if (!(mask instanceof tf.Tensor) || mask.dtype === "string" || mask.dtype === "complex64")
    throw new UsageError("attention's mask must be a tensor of booleans or numbers.");
  if (mask.shape.every((size, axis) => size === 1 || size === shape[axis + shape.length - mask.rank])) {
    if (mask.rank <= shape.length) return;
  }
  throw new UsageError(
    `attention's mask has shape [${mask.shape}], which does not broadcast to [${shape}] (..., queries, keys). ` +
      "Reshape it, with 1 for each axis that it does not depend on.",
  );
}

function checkSettings({ causal, tokensFirst, scale, dropout }: AttentionAttrs): void {
  for (const [name, value] of Object.entries({ causal, tokensFirst }))
    if (typeof value !== "boolean") throw new UsageError(`attention's ${name} must be true or false.`);
  if (!Number.isFinite(scale))
    throw new UsageError("attention's scale must be a number. The default is 1 / √width.");
  if (typeof dropout !== "number" || !(dropout >= 0 && dropout < 1))
    throw new UsageError("attention's dropout must be a number from 0 to below 1, such as 0.1.");
}

/** Repeats `x` to this shape, and makes one axis of the batch's. */
function withFourAxes(x: tf.Tensor, shape: number[]): tf.Tensor {
  const whole = x.size === sizeOf(shape) ? x : x.broadcastTo(shape);
  return withShape(whole, [sizeOf(shape.slice(0, -3)), ...shape.slice(-3)]);
}

function attention_(
  query: tf.Tensor,
  key: tf.Tensor,
  value: tf.Tensor,
  options: AttentionOptions = {},
): tf.Tensor {
  checkOptions(options, ["causal", "mask", "scale", "dropout", "tokensFirst"]);
  const given = autocast([
    asFloats("attention's q", query),
    asFloats("attention's k", key),
    asFloats("attention's v", value),
  ]);
  const {
    causal = false,
    tokensFirst = false,
    dropout = 0,
    scale = (query.shape.at(-1) || 1) ** -0.5,
  } = options;
  checkSettings({ causal, scale, dropout, tokensFirst });
  const { batch, heads, kvHeads } = checkShapes(given, causal, tokensFirst);
  const rank = Math.max(...given.map((x) => x.rank));
  const sizes = given.map((x) => sizesOf(x, tokensFirst));
  // What the whole batch shares is not repeated.
  const batchFor = (own: number[]): number[] => (sizeOf(own) === 1 ? own : batch);
  const [q, k, v] = sizes.map((own, index) => {
    const { tokens, width } = own;
    const wanted =
      index === 0
        ? { batch, heads, tokens, width }
        : { batch: batchFor(own.batch), heads: kvHeads, tokens, width };
    return withFourAxes(given[index], shapeOf(wanted, tokensFirst));
  });
  let mask = options.mask ?? undefined;
  if (mask !== undefined) {
    checkMask(mask, [...batch, heads, sizes[0].tokens, sizes[1].tokens].slice(-rank));
    const own = sizesOf(mask, false);
    mask = withFourAxes(mask, shapeOf({ ...own, batch: batchFor(own.batch) }, false));
  }
  const inputs = { q, k, v, mask, seed: dropout > 0 ? newSeedTensor() : undefined };
  const attrs = { causal, scale, dropout, tokensFirst, formats: [formatOfResult({ q, k, v })] };
  const result = asFusedOp("Attention", inputs, attrs, () => inputs);
  return withShape(result, [...batch, ...result.shape.slice(1)].slice(-rank));
}

/**
 * For decoding, whose shapes need no checks. `q` is `[batch, 1, heads, width]`, and `bias` has a number for each
 * token of the cache. Call it inside a scope.
 */
export function attendToCache(
  query: tf.Tensor,
  keys: tf.Tensor,
  values: tf.Tensor,
  bias: tf.Tensor,
): tf.Tensor {
  const [q, k, v] = autocast([query, keys, values]);
  const inputs = { q, k, v, mask: bias.reshape([1, 1, 1, bias.size]) };
  const attrs = {
    causal: false,
    scale: q.shape[3]! ** -0.5,
    dropout: 0,
    tokensFirst: true,
    isPlainBias: true,
    formats: [formatOfResult({ q, k, v })],
  };
  return asFusedOp("Attention", inputs, attrs, () => inputs);
}

/** softmax(q kᵀ / √width) v, over `[..., heads, tokens, width]`, in memory that is linear in the length. */
export const attention: <T extends tf.Tensor>(
  q: T,
  k: tf.Tensor,
  v: tf.Tensor,
  options?: AttentionOptions,
) => T = tf.op({ attention_ }) as never;
