// A model repeats one block many times. Shown one by one, the copies of one layer would push out every other.

import { sum } from "d3-array";
import type { LayerRow } from "./index";

/** The first number that is a whole part of a dotted name, as in "blocks.3.mlp". */
const NUMBERED = /^(.*?\.)(0|[1-9]\d*)(\..*|)$/;

const COSTS = [
  "parameters",
  "forwardFlops",
  "backwardFlops",
  "forwardMs",
  "backwardMs",
  "activationBytes",
] as const;

export type Costs = Partial<Pick<LayerRow, (typeof COSTS)[number]>>;

interface Repeat {
  rows: LayerRow[];
  name: string;
  /** NaN if the name has no number. */
  first: number;
}

export function addCosts(rows: readonly Costs[]): Costs {
  return Object.fromEntries(COSTS.map((field) => [field, sum(rows, (row) => row[field]) || undefined]));
}

/** Layers that are numbered in a row, and do the same work, become one row such as "blocks.0-11.mlp". */
export function joinRepeats(rows: readonly LayerRow[]): (Costs & Pick<LayerRow, "name" | "calls">)[] {
  const repeats: Repeat[] = [];
  const latest = new Map<string, Repeat>();
  for (const row of rows) {
    const [, before, number, after] = NUMBERED.exec(row.name) ?? [];
    const key = JSON.stringify([before, after, row.parameters, row.forwardFlops, row.backwardFlops]);
    const repeat = latest.get(key);
    if (repeat && repeat.first + repeat.rows.length === Number(number)) {
      repeat.rows.push(row);
      repeat.name = `${before}${repeat.first}-${number}${after}`;
    } else {
      repeats.push({ rows: [row], name: row.name, first: Number(number) });
      latest.set(key, repeats.at(-1)!);
    }
  }
  return repeats.map(({ rows, name }) =>
    rows.length === 1 ? rows[0] : { name, calls: sum(rows, (row) => row.calls), ...addCosts(rows) },
  );
}
