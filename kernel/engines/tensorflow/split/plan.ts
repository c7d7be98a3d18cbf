// Decides whether each core should take a part of the batch through a graph, and through which of its ops. Cores that
// share each op wait for each other after it, and its data moves between their caches. With parts they meet once.
import { difference, sum } from "d3-array";
import { sizeOf } from "../../../core/engine";
import type { Native, NativeBuffer } from "../../../core/ops";
import { RATES } from "../../../costs/backlog";
import { costMsOf } from "../plans";
import { isSmall, isSmallWhenFused, workOf, type Work } from "../threads";
import { findBatchRule, type BatchRule } from "./rules";
import { AFTER, buffersOf, findNeeded, inputsOf, type TracedOp } from "./trace";

/** A smaller op gains nothing in parts. It stays whole unless its input is in parts, since they may need its total. */
const MIN_SIZEABLE_VALUES = 2 ** 14;
/** On the scale of `costMsOf`: what cores lose at each op that they share, and what each part's launch takes. */
const MEETING_MS = 0.08;
const LAUNCH_MS = 0.2;
/** The most that may follow the parts, as a share of them. A backward pass there would lose more than they gain. */
const MAX_REST = 1 / 4;

export interface Split {
  parts: number;
  /** What the parts need whole. Each part runs these for itself. */
  before: TracedOp[];
  inParts: Map<TracedOp, BatchRule>;
  /** The rest, such as the optimizer's update. */
  after: TracedOp[];
  /** What `after` and the results take from the others. */
  handedOn: Native[];
}

/** Undefined where the graph had better stay whole. With `mayStayHere`, a small one would then run on one thread. */
export function planSplit(
  ops: readonly TracedOp[],
  results: readonly Native[],
  cores: number,
  mayStayHere: boolean,
): Split | undefined {
  const staysHere = mayStayHere && isSmallWhenFused(ops.map(workIn));
  for (let parts = cores; parts > 1; parts--) {
    const split = splitInto(parts, ops, results);
    if (pays(split, cores, staysHere)) return split;
  }
  return undefined;
}

function splitInto(parts: number, ops: readonly TracedOp[], results: readonly Native[]): Split {
  const rules = new Map(ops.map((op) => [op, findEvenRule(op, parts)]));
  const starts = findStarts(ops, rules);
  const [cut, late] = [new Set<NativeBuffer>(), new Set<NativeBuffer>()];
  const inParts = new Map<TracedOp, BatchRule>();
  for (const op of ops) {
    const reads = (buffers: Set<NativeBuffer>): boolean =>
      op.inputs.some(({ buffer }) => buffers.has(buffer));
    if (!starts.has(op) && !reads(cut) && !reads(late)) continue;
    const rule = rules.get(op);
    const fits =
      rule && !reads(late) && op.inputs.every(({ buffer }, at) => rule.cut.includes(at) || !cut.has(buffer));
    if (fits) inParts.set(op, rule);
    for (const { buffer } of op.outputs) (fits && !rule.total ? cut : late).add(buffer);
  }
  const others = ops.filter((op) => !inParts.has(op));
  const before = findNeeded(others, inputsOf([...inParts.keys()]));
  const after = [...difference(others, before)];
  const wanted = buffersOf([...inputsOf(after), ...results]);
  const made = [...before, ...inParts.keys()].flatMap(({ outputs }) => outputs);
  return { parts, before, inParts, after, handedOn: made.filter(({ buffer }) => wanted.has(buffer)) };
}

function findEvenRule(op: TracedOp, parts: number): BatchRule | undefined {
  const rule = findBatchRule(op);
  if (!rule || rule.cut.length === 0 || (rule.total && op.outputs[0].dtype !== "float32")) return undefined;
  const batched = [...cutInputs(op, rule), ...(rule.total ? [] : op.outputs)];
  return batched.every(({ shape }) => shape[0] % parts === 0 && sizeOf(shape) > 0) ? rule : undefined;
}

/** The large products and convolutions, and the ops that bring them their batch. */
function findStarts(ops: readonly TracedOp[], rules: Map<TracedOp, BatchRule | undefined>): Set<TracedOp> {
  const large = ops.filter((each) => rules.get(each) && /MatMul|Conv/.test(each.op) && isLarge(each));
  const batches = large.flatMap((op) => cutInputs(op, rules.get(op)!));
  const bringing = findNeeded(ops, batches, (op) => {
    const rule = rules.get(op);
    return rule && !rule.total ? cutInputs(op, rule) : undefined;
  });
  return new Set([...large, ...bringing.filter(isSizeable)]);
}

/** Parts wake a thread once for many ops, so they pay for products half as large as sharing does. */
function isLarge(op: TracedOp): boolean {
  const { values, multiplyAdds } = workIn(op);
  return !isSmall({ values, multiplyAdds: 2 * multiplyAdds });
}

function pays(
  { parts, before, inParts, after, handedOn }: Split,
  cores: number,
  staysHere: boolean,
): boolean {
  const msOf = (ops: Iterable<TracedOp>): number =>
    sum(ops, ({ op, inputs, outputs }) => (op === AFTER ? 0 : costMsOf(op, inputs, outputs)));
  const totals = buffersOf([...inParts].flatMap(([{ outputs }, { total }]) => (total ? outputs : [])));
  const gathered = handedOn.flatMap((value) =>
    Array<Native>(totals.has(value.buffer) ? parts + 1 : 2).fill(value),
  );
  // Every core reads these, so with large weights it is better to share out the weights.
  const shared = [...inParts].flatMap(([{ inputs }, { cut }]) => inputs.filter((_, at) => !cut.includes(at)));
  const splitMs = msOf(inParts.keys());
  // The parts are equal, so a batch may leave some cores idle. Against one thread, they share out the products.
  const idleMs = staysHere ? 0 : splitMs / parts - splitMs / cores;
  const productsMs = staysHere
    ? sum(inParts.keys(), (op) => workIn(op).multiplyAdds) / RATES.processor.products
    : 0;
  const addedMs =
    LAUNCH_MS * parts + idleMs + msOf(before) + costMsOf("Identity", [...gathered, ...shared], []);
  const savedMs = MEETING_MS * [...inParts.keys()].filter(isSizeable).length + productsMs * (1 - 1 / parts);
  return addedMs < savedMs && msOf(after) <= MAX_REST * splitMs;
}

function workIn({ op, inputs, outputs }: TracedOp): Work {
  return workOf(op, inputs, outputs);
}

function isSizeable({ op, inputs, outputs }: TracedOp): boolean {
  return op !== AFTER && [...inputs, ...outputs].some(({ shape }) => sizeOf(shape) >= MIN_SIZEABLE_VALUES);
}

function cutInputs({ inputs }: TracedOp, { cut }: BatchRule): Native[] {
  return cut.map((at) => inputs[at]);
}
