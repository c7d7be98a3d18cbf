// The cost of each layer, block and mark, as tables and as bars.

import { sum } from "d3-array";
import type { Axis } from "../charts/figure";
import { timeLabel } from "./labels";
import type { Cost, Profile } from "./index";
import { addCosts, joinRepeats } from "./repeats";
import { type Column, type Table, tableOf } from "../format/table";
import { figure, sparse } from "./tables";
import { formatBytes, formatCount, formatMs, formatShare, formatSi } from "../format/units";

export interface CostRow extends Partial<Cost> {
  name: string;
  parent?: string;
  calls?: number;
  parameters?: number;
  unsplitMs?: number;
}

export interface CostView {
  noun: "layer" | "block" | "mark";
  rows: CostRow[];
  /** What belongs to none of the rows. */
  rest: CostRow[];
  total?: CostRow;
}

type Part = "forward" | "other" | "backward";
type Bar = { name: string } & Record<Part, number>;

/** Horizontal bars, each made of parts. */
export interface CostChart {
  title: string;
  description: string;
  x: Axis;
  bars: Bar[];
}

export const PART_COLOURS: Record<Part, number> = { forward: 0, backward: 1, other: 6 };

const MAX_BARS = 16;
const NOT_FORWARD = ["(optimizer)", "(no mark)"];

const flopsOf = (row: CostRow): number => (row.forwardFlops ?? 0) + (row.backwardFlops ?? 0);
const msOf = (row: CostRow): number => (row.forwardMs ?? 0) + (row.backwardMs ?? 0);

/** tfjs's default names say the class twice, as in "layer_normalization_LayerNormalization1". */
function shortName(name: string): string {
  const [, snake = "", camel = "", count = ""] = /^([a-z\d_]+)_([A-Z]\w*?)(\d+)$/.exec(name) ?? [];
  return camel && snake.replaceAll("_", "") === camel.toLowerCase() ? camel + count : name;
}

/** Those that have anything to show. */
export function costViews({ layers = [], marks, breakdown }: Profile): CostView[] {
  if (!breakdown) return [];
  const { blocks, optimizer, outsideLayers, outsideMarks, unsplitMs } = breakdown;
  const used = (...rows: CostRow[]): CostRow[] =>
    rows.filter((row) => flopsOf(row) + msOf(row) + (row.activationBytes ?? 0) + (row.unsplitMs ?? 0) > 0);
  const total = { name: "total", ...breakdown.total, unsplitMs };
  const compiled = { name: "(compiled)", unsplitMs };
  const views: CostView[] = [
    {
      noun: "layer",
      rows: joinRepeats(layers),
      rest: used(
        {
          name: layers.some(({ name }) => name === "loss") ? "(other)" : "(loss and other)",
          ...outsideLayers,
        },
        { name: "(optimizer)", ...optimizer },
        compiled,
      ),
      total: { ...total, parameters: sum(layers, (layer) => layer.parameters) },
    },
    { noun: "block", rows: joinRepeats(blocks), rest: [] },
    {
      noun: "mark",
      // Without a model or a gradient in them, the table of marks says it all.
      rows: marks.some((mark) => mark.parameters || mark.backwardFlops) ? marks : [],
      rest: used({ name: "(no mark)", ...outsideMarks }, compiled),
      total,
    },
  ];
  return views.filter(({ rows }) => rows.length > 0);
}

/** Rows are weighed by time, unless some of it is unknown. */
function isTimed({ breakdown, ops }: Profile): boolean {
  return breakdown!.unsplitMs === undefined && ops.every(({ ms }) => ms !== undefined);
}

/** The costliest rows in their order, then one that adds up the others if no row includes another. */
export function shortened(profile: Profile, view: CostView, count: number): CostView {
  const { noun, rows, rest } = view;
  if (rows.length <= count) return view;
  const weigh = isTimed(profile) ? msOf : flopsOf;
  const kept = new Set(rows.toSorted((a, b) => weigh(b) - weigh(a)).slice(0, count - 1));
  const others = rows.filter((row) => !kept.has(row));
  const more = { name: `(${formatCount(others.length)} more)`, ...(noun === "layer" && addCosts(others)) };
  return { ...view, rows: rows.filter((row) => kept.has(row)), rest: [more, ...rest] };
}

export function costTable(profile: Profile, { noun, rows, rest, total }: CostView): Table<CostRow> {
  const timed = isTimed(profile);
  const weigh = timed ? msOf : flopsOf;
  const share = (row: CostRow): number =>
    row === total ? 0 : Math.min(1, weigh(row) / weigh({ name: "", ...profile.breakdown!.total }) || 0);
  const flops = (value: number): string => formatSi(value, "");
  const columns: Column<CostRow>[] = [
    { title: noun, kind: "text", text: (row) => shortName(row.name) },
    { title: "inside", kind: "text", text: (row) => shortName(row.parent ?? "") },
    figure("calls", (row) => row.calls, formatCount),
    sparse("parameters", (row) => row.parameters, formatCount),
    sparse("forward FLOPs", (row) => row.forwardFlops, flops),
    sparse("backward FLOPs", (row) => row.backwardFlops, flops),
    figure("forward", (row) => row.forwardMs, formatMs),
    figure("backward", (row) => row.backwardMs, formatMs),
    figure("both", (row) => row.unsplitMs, formatMs),
    { ...sparse("share", share, formatShare), share },
    sparse("activations", (row) => row.activationBytes, formatBytes),
  ];
  return tableOf(columns, [...rows, ...rest, ...(total ? [total] : [])]);
}

/** Says what the times and the shares are. */
export function costTitle(profile: Profile, { noun }: CostView): string {
  const by = isTimed(profile) ? `Time in ops by ${noun}` : `FLOPs by ${noun}`;
  return timeLabel(profile, noun === "layer" ? by : `${by}, nested included`);
}

export function costChart(profile: Profile, view: CostView): CostChart | undefined {
  const timed = isTimed(profile);
  const { rows, rest } = shortened(profile, view, MAX_BARS);
  const bars = [...rows, ...rest]
    .map((row) => ({
      name: shortName(row.name),
      forward: 0,
      other: 0,
      [NOT_FORWARD.includes(row.name) ? "other" : "forward"]: (timed ? row.forwardMs : row.forwardFlops) ?? 0,
      backward: (timed ? row.backwardMs : row.backwardFlops) ?? 0,
    }))
    .filter((bar) => lengthOf(bar) > 0);
  if (bars.length < 2) return undefined;
  const longest = bars.reduce((a, b) => (lengthOf(b) > lengthOf(a) ? b : a));
  return {
    title: costTitle(profile, view),
    description: `The forward and backward pass of each ${view.noun}. The longest bar is ${longest.name}.`,
    x: { label: "", unit: timed ? "ms" : "number", range: [0, lengthOf(longest)] },
    bars,
  };
}

export function lengthOf({ forward, other, backward }: Bar): number {
  return forward + other + backward;
}

export function partsIn({ bars }: CostChart): Part[] {
  return (Object.keys(PART_COLOURS) as Part[]).filter((part) => bars.some((bar) => bar[part] > 0));
}

export function formatBar({ x }: CostChart, value: number): string {
  return x.unit === "ms" ? formatMs(value) : formatSi(value, "FLOP");
}
