// Finds the steps of a loop. A step has one update by an optimizer or, without one, is the work that the loop repeats.

import { greatest, least, pairs, range } from "d3-array";

interface Repeat {
  period: number;
  from: number;
  to: number;
}

/**
 * The index at which each step starts. `updates` has the index that follows each update. With fewer than two, the
 * result is empty unless one loop makes up half of the sequence.
 */
export function findStepStarts(sequence: readonly unknown[], updates: readonly number[] = []): number[] {
  const codes = new Map<unknown, number>();
  const ids = sequence.map((key) => codes.get(key) ?? codes.set(key, codes.size).size - 1);
  if (updates.length > 1) return findStartsBefore(ids, updates);
  const repeat = findRepeat(ids);
  if (!repeat) return [];
  const { period, from, to } = repeat;
  return range(from + findTurn(ids, ids.slice(from, from + period)), to, period);
}

/** Other work, such as validation, may lie between two steps, so each is found by how it begins. */
function findStartsBefore(ids: readonly number[], updates: readonly number[]): number[] {
  const plain = ids.slice(...least(pairs(updates), ([from, to]) => to - from)!);
  const step = plain.slice(findTurn(ids, plain));
  const startIn = (from: number, to: number): number | undefined =>
    // Most steps follow the last one at once, and then no other place can match more.
    from < to && countMatches(ids, from, step) === step.length
      ? from
      : greatest(range(from, to), (at: number) => countMatches(ids, at, step));
  const starts = pairs([0, ...updates], (from, to) => startIn(from, to)!);
  // No work follows the last update of a run, so that update is not in the list.
  const last = startIn(updates.at(-1)!, ids.length);
  return last !== undefined && countMatches(ids, last, step) === step.length ? [...starts, last] : starts;
}

function findRepeat(ids: readonly number[]): Repeat | undefined {
  const middle = ids.length >> 1;
  let inner: Repeat | undefined;
  for (let period = 1; period <= middle; period++) {
    // A multiple of an inner loop's period would only find that loop again.
    if (inner && period % inner.period === 0 && 2 * period < inner.to - inner.from) continue;
    let [from, to] = [middle, middle];
    while (from > period && ids[from - 1] === ids[from - 1 - period]) from--;
    while (to < ids.length && ids[to] === ids[to - period]) to++;
    if (to - from < period) continue;
    inner = { period, from: from - period, to };
    if (inner.to - inner.from > ids.length / 2) return inner;
  }
  return undefined;
}

/** A first step differs, so `cycle` may begin in mid-step. Gives the place in it where a step starts as the loop did. */
function findTurn(ids: readonly number[], cycle: readonly number[]): number {
  const inLoop = new Set(cycle);
  const entry = ids.findIndex((id) => inLoop.has(id));
  const opening = ids.slice(entry, entry + cycle.length);
  const twice = [...cycle, ...cycle];
  return greatest(range(cycle.length), (at: number) => countMatches(twice, at, opening))!;
}

/** How much of `pattern` is found at `from`. */
function countMatches(ids: readonly number[], from: number, pattern: readonly number[]): number {
  let count = 0;
  while (count < pattern.length && ids[from + count] === pattern[count]) count++;
  return count;
}
