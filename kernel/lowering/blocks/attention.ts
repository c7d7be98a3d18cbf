// Attention, for one chunk of queries at a time, so that its memory is linear in the length. The backward pass
// computes each chunk's weights again, with the same ops, which lets a compiler share them where there is one chunk.
import { viewOf, type Inputs } from "../../core/engine";
import type { Native } from "../../core/ops";
import type { AttentionAttrs, Wanted } from "../../core/own-kernels";
import type { Block } from "./block";
import { factorsOf, softmaxGradient } from "./elementwise";
import type { Expression } from "./formula";

/** A score that softmax turns into 0. WebGPU has no infinity to rely on. */
const HIDDEN = -2e38;
/** A float mask is raised to this, so that a hidden key lies below any key that may be seen. */
const LOWEST_BIAS = -1e38;
const LOWEST_FLOAT = -(2 - 2 ** -23) * 2 ** 127;

/** A chunk has about this many scores, unless its products would be too thin to be fast. Dropout's masks depend on both. */
const CHUNK = { scores: 2 ** 22, queries: 128 };

/** A causal chunk leaves out later keys, but in few steps, because WebGPU reuses a buffer only for the same size. */
const KEY_COUNTS = 4;

/** Between [batch, tokens, heads, width] and [batch, heads, tokens, width]. */
const SWAP = [0, 2, 1, 3];

type Shaped = { shape: readonly number[] };

const headsFirst = ({ shape }: Shaped, { tokensFirst }: AttentionAttrs): readonly number[] =>
  tokensFirst ? SWAP.map((axis) => shape[axis]) : shape;

interface Chunk {
  /** Its queries. */
  start: number;
  stop: number;
  /** How many of the first keys it takes, and how many of those its first query may see. */
  keys: number;
  seen: number;
}

function chunksOf({ q, k }: Inputs<Shaped>, attrs: AttentionAttrs): Chunk[] {
  const [[batch, heads, queries], [, , keys]] = [headsFirst(q, attrs), headsFirst(k, attrs)];
  const length = Math.max(CHUNK.queries, Math.floor(CHUNK.scores / (batch * heads * keys || 1)));
  const step = Math.ceil(keys / KEY_COUNTS) || 1;
  return Array.from({ length: Math.ceil(queries / length) || 1 }, (_, index) => {
    const [start, stop] = [index * length, Math.min(queries, (index + 1) * length)];
    if (!attrs.causal) return { start, stop, keys, seen: keys };
    const unseen = queries - stop;
    return { start, stop, keys: keys - unseen + (unseen % step), seen: keys - queries + start + 1 };
  });
}

const hasChunks = (inputs: Inputs<Shaped>, attrs: AttentionAttrs): boolean =>
  chunksOf(inputs, attrs).length > 1;

/** Query heads that share a key head become more rows of one product, so that keys and values are never repeated. */
function regroup(x: Expression, heads: number): Expression {
  const [batch, given, rows, width] = x.shape;
  return x.reshape([batch, heads, (given * rows) / heads, width]);
}

function partOfMask(mask: Expression, { start, stop, keys }: Chunk): Expression {
  const rows = mask.shape[2] === 1 ? mask : mask.slice(2, start, stop);
  return rows.shape[3] === 1 ? rows : rows.slice(3, 0, keys);
}

interface Weights {
  shares: Expression;
  /** After dropout. */
  weights: Expression;
  factors?: Expression;
  /** With a mask: 1 for a query that may see a key. As in PyTorch, any other gives zeros. */
  sees?: Expression;
}

/** `scores` is [batch, heads, queries, keys], for this chunk. */
function weigh(
  scores: Expression,
  { mask, seed }: Inputs<Expression>,
  chunk: Chunk,
  attrs: AttentionAttrs,
): Weights {
  const { formula, shape } = scores;
  const [, , queries, keys] = shape;
  // The last query sees every key, so a step of decoding needs no mask.
  let hidden =
    chunk.seen < keys
      ? formula
          .range(1, keys + 1)
          .compare("Greater", formula.range(chunk.seen, chunk.seen + queries).reshape([queries, 1]))
      : undefined;
  const part = mask && partOfMask(mask, chunk);
  const given = attrs.isPlainBias ? undefined : part;
  const isAdded = given?.dtype === "float32";
  if (given) {
    const masked = isAdded ? given.compare("Less", LOWEST_FLOAT) : given.cast("bool").unary("LogicalNot");
    hidden = hidden ? masked.binary("LogicalOr", hidden) : masked;
  }
  const penalty = hidden?.cast("float32").mul(HIDDEN);
  const bias = isAdded ? penalty!.add(given.binary("Maximum", LOWEST_BIAS)) : penalty;
  const shares = plus(plus(scores, bias), attrs.isPlainBias ? part : undefined).softmax();
  const rate = attrs.dropout;
  const factors = seed && factorsOf(formula.randomMask(seed, { shape, rate, stream: chunk.start }), rate);
  const sees = given && hidden!.reduce("All", [3]).unary("LogicalNot").cast("float32");
  return { shares, weights: times(shares, factors), factors, sees };
}

const plus = (x: Expression, term: Expression | undefined): Expression => (term ? x.add(term) : x);
const times = (x: Expression, factor: Expression | undefined): Expression => (factor ? x.mul(factor) : x);

/** What both passes compute for a chunk. `scaled` is its queries, grouped by key head. */
function scoreChunk(
  inputs: Inputs<Expression>,
  chunk: Chunk,
  attrs: AttentionAttrs,
): Weights & Record<"scaled" | "k" | "v", Expression> {
  const [k, v] = [inputs.k, inputs.v].map((x) => x.slice(2, 0, chunk.keys));
  const scaled = regroup(inputs.q.slice(2, chunk.start, chunk.stop).mul(attrs.scale), k.shape[1]);
  const scores = regroup(scaled.matMul(k, false, true), inputs.q.shape[1]);
  return { ...weigh(scores, inputs, chunk, attrs), scaled, k, v };
}

function withHeadsFirst(given: Inputs<Expression>, attrs: AttentionAttrs): Inputs<Expression> {
  const inputs = { ...given };
  for (const name of attrs.tokensFirst ? ["q", "k", "v", "dy"] : [])
    inputs[name] = given[name]?.transpose(SWAP);
  // This widens 16 bits once. The widened copy of each chunk's keys would stay until the end.
  for (const name of hasChunks(given, attrs) ? ["k", "v"] : []) inputs[name] = inputs[name].mul(1);
  return inputs;
}

/**
 * One query against a cache of [batch, tokens, heads, width], which a transpose would copy. A row of the cache holds
 * every head, so each query head is padded with zeros where the other heads lie.
 */
function decode(inputs: Inputs<Expression>, attrs: AttentionAttrs): Expression {
  const { q, k, v } = inputs;
  const [[batch, , heads, width], [, keys, kvHeads, valueWidth]] = [q.shape, v.shape];
  const rowsOf = (x: Expression): Expression => x.reshape([x.shape[0], keys, kvHeads * x.shape[3]]);
  const places = q.formula.range(0, kvHeads);
  const isOther = places.reshape([kvHeads, 1, 1, 1]).compare("NotEqual", places.reshape([kvHeads, 1]));
  const own = isOther.unary("LogicalNot").cast("float32");
  const padded = q.reshape([batch, kvHeads, heads / kvHeads, 1, width]).mul(own.mul(attrs.scale));
  const scores = padded.reshape([batch, heads, kvHeads * width]).matMul(rowsOf(k), false, true);
  const { weights, sees } = weigh(
    scores.reshape([batch, heads, 1, keys]),
    inputs,
    { start: 0, stop: 1, keys, seen: keys },
    attrs,
  );
  const mixed = weights.reshape([batch, heads, keys]).matMul(rowsOf(v));
  const values = mixed
    .reshape([batch, kvHeads, heads / kvHeads, kvHeads, valueWidth])
    .mul(own)
    .reduce("Sum", [3]);
  return times(values.reshape([batch, heads, 1, valueWidth]), sees).transpose(SWAP);
}

const oneKernel =
  (name: string): Block<AttentionAttrs>["onCard"] =>
  (ops, { q, k, v, mask, dy }, outputs, attrs) => {
    const views = [q, k, v].map((x): Native => viewOf(x, headsFirst(x, attrs)));
    return ops.whole(name, [...views, ...[mask, dy].filter(Boolean)], outputs, { causal: attrs.causal });
  };

export const Attention: Block<AttentionAttrs> = {
  suitsXla: true,
  needsOrder: hasChunks,
  onCard: oneKernel("Attention"),
  formula(given, attrs) {
    if (attrs.tokensFirst && given.q.shape[1] === 1 && given.k.shape[2] > 1) return [decode(given, attrs)];
    const inputs = withHeadsFirst(given, attrs);
    const parts = chunksOf(given, attrs).map((chunk) => {
      const { weights, sees, v } = scoreChunk(inputs, chunk, attrs);
      return times(regroup(regroup(weights, v.shape[1]).matMul(v), weights.shape[1]), sees);
    });
    const result = given.q.formula.concat(parts, 2);
    return [attrs.tokensFirst ? result.transpose(SWAP) : result];
  },
};

export const AttentionGrad: Block<AttentionAttrs & Wanted> = {
  suitsXla: true,
  needsOrder: hasChunks,
  onCard: oneKernel("AttentionGrad"),
  formula(given, attrs) {
    const inputs = withHeadsFirst(given, attrs);
    const { formula } = given.q;
    const [heads, kvHeads] = [inputs.q.shape[1], inputs.k.shape[1]];
    // A gradient with an axis of queries is joined from the chunks' parts, and any other is their sum.
    const parts: Record<string, Expression[]> = { q: [], k: [], v: [], mask: [] };
    const add = (name: string, part: Expression, keyAxis: number): void => {
      const whole = part.padTo(keyAxis, inputs[name].shape[keyAxis]);
      parts[name][0] = parts[name][0]?.add(whole) ?? whole;
    };
    for (const chunk of chunksOf(given, attrs)) {
      const { shares, weights, factors, sees, scaled, k, v } = scoreChunk(inputs, chunk, attrs);
      const dy = regroup(times(inputs.dy.slice(2, chunk.start, chunk.stop), sees), kvHeads);
      add("v", regroup(weights, kvHeads).matMul(dy, true).sumTo(v.shape), 2);
      const dScores = softmaxGradient(times(regroup(dy.matMul(v, false, true), heads), factors), shares);
      parts.q.push(regroup(regroup(dScores, kvHeads).matMul(k), heads).mul(attrs.scale));
      add("k", regroup(dScores, kvHeads).matMul(scaled, true).sumTo(k.shape), 2);
      if (!attrs.wanted.includes("mask")) continue;
      const dMask = dScores.sumTo(partOfMask(inputs.mask, chunk).shape);
      if (inputs.mask.shape[2] === 1) add("mask", dMask, 3);
      else parts.mask.push(dMask.padTo(3, inputs.mask.shape[3]));
    }
    return attrs.wanted.map((name) => {
      const gradient = formula.concat(parts[name], 2);
      return attrs.tokensFirst && name !== "mask" ? gradient.transpose(SWAP) : gradient;
    });
  },
};
