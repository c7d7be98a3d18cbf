// A compiled step takes its memory in one piece. Its graph tells what that piece holds from op to op.

import { greatest, max, range, sum } from "d3-array";
import { bytesOf } from "../../../core/formats";
import { findLastUses } from "../../../core/graph";
import type { GraphEvent } from "../../../graph/run";
import type { Use } from "./use";

const MAX_LEVELS = 48;
/** In a backward pass these take and give gradients. */
const AVERAGES = new Set(["AllReduce", "ReduceScatter"]);

export interface Level {
  /** When it begins, as a share of the step. */
  start: number;
  gradientBytes: number;
  activationBytes: number;
  bytes: number;
}

export interface Workspace {
  /** In the order of the ops. The highest is the graph's peak. */
  levels: Level[];
  /** Of each of the graph's results. */
  results: (Use | undefined)[];
}

type SlotUse = "gradientBytes" | "activationBytes" | undefined;

/** `isTaping` says that the graph is an early part of a step whose backward pass is still to come. */
export function describeWorkspace(event: GraphEvent, isTaping: boolean): Workspace {
  const { nodes, results, updates, executable, peakBytes } = event.graph;
  const uses = findUses(event, isTaping);
  const inPlace = new Set(executable.writesOver ? [...updates.keys()].map((at) => results[at].slot) : []);
  const lastUses = findLastUses(
    nodes,
    results.map(({ slot }) => slot),
  );
  const sizes = new Map<number, number>();
  const live: Level = { start: 0, gradientBytes: 0, activationBytes: 0, bytes: 0 };
  const count = (slot: number, sign: number): void => {
    const [use, bytes] = [uses.get(slot), sign * sizes.get(slot)!];
    live.bytes += bytes;
    if (use) live[use] += bytes;
  };
  // Where the device does not time them, the ops count as equally long.
  const lengths = nodes.map((_, index) => executable.nodeMs?.[index] ?? 1);
  const total = sum(lengths) || 1;
  const levels = nodes.map(({ outputs }, index) => {
    for (const ref of outputs) {
      sizes.set(ref.slot, inPlace.has(ref.slot) ? 0 : bytesOf(ref));
      count(ref.slot, 1);
    }
    const level = { ...live };
    live.start += lengths[index] / total;
    for (const slot of lastUses[index]) count(slot, -1);
    return level;
  });
  return { levels: fitTo(peakBytes, thin(levels)), results: results.map(({ slot }) => uses.get(slot)) };
}

/** A gradient is what the backward pass hands on. All else that the two passes make is an activation. */
function findUses({ graph, origins }: GraphEvent, isTaping: boolean): Map<number, SlotUse> {
  const phases = origins.map(({ phase }) => phase);
  const handedOn = new Set(graph.results.map(({ slot }) => slot));
  graph.ops.forEach(({ kernel, inputs }, op) => {
    if (phases[op] !== "backward" || AVERAGES.has(kernel))
      for (const { slot } of Object.values(inputs)) handedOn.add(slot);
  });
  const lastBackward = isTaping ? Infinity : phases.lastIndexOf("backward");
  const useOf = (op: number, slot: number): SlotUse => {
    if (phases[op] === "backward" && handedOn.has(slot)) return "gradientBytes";
    return phases[op] !== "update" && op <= lastBackward ? "activationBytes" : undefined;
  };
  return new Map(graph.ops.flatMap(({ outputs }, op) => outputs.map(({ slot }) => [slot, useOf(op, slot)])));
}

function thin(levels: Level[]): Level[] {
  const width = Math.ceil(levels.length / MAX_LEVELS) || 1;
  return range(0, levels.length, width).map((from) =>
    greatest(levels.slice(from, from + width), ({ bytes }) => bytes)!,
  );
}

/** The ledger has the last word on the peak. Fusion saves temporaries, never gradients. */
function fitTo(peakBytes: number, levels: Level[]): Level[] {
  const highest = max(levels, ({ bytes }) => bytes);
  return levels.map((level) => {
    const bytes = level.bytes === highest ? peakBytes : Math.round((level.bytes * peakBytes) / highest!);
    const gradientBytes = Math.min(bytes, level.gradientBytes);
    const share = level.activationBytes / (level.bytes - level.gradientBytes) || 0;
    return {
      start: level.start,
      bytes,
      gradientBytes,
      activationBytes: Math.round(share * (bytes - gradientBytes)),
    };
  });
}
