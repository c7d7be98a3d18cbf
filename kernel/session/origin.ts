// Which layers and marks an op belongs to. It is tracked only while a profile watches.

import { onFailure } from "./cleanup";
import type { SourceLine } from "./position";

/** What cost tracking needs of a tfjs layer. */
export interface NamedLayer {
  name: string;
}

export interface Weight {
  id: number;
  size: number;
}

/** A call of `fit`, `predict` or another method in which tfjs runs the loop. */
export interface ModelCall {
  method: string;
  examples?: number;
  /** Absent unless the caller gave one. */
  batchSize?: number;
  hasBatchCallback: boolean;
}

/** Replaced, never edited, so that a tape or a recorded op can keep it. Lists have the outermost first. */
export interface Origin {
  layers: readonly NamedLayer[];
  /** One object for each call of `mark`. */
  marks: readonly { name: string }[];
  phase: "forward" | "backward" | "update";
}

export type OriginEvent = { origin: Origin } & (
  | { kind: "layer entered" | "mark entered" }
  | { kind: "layer left"; weights: readonly Weight[] }
  | { kind: "model called"; sourceLine: SourceLine; call: ModelCall }
  | { kind: "variable read"; variable: Weight }
  /** `bytes` is negative once the backward pass has freed them. */
  | { kind: "activation"; bytes: number }
);

export type OriginWatcher = (event: OriginEvent) => void;

/** Variables that a profile counts as activations and not as weights, such as a KV cache. */
export const cacheVariables = new WeakSet<object>();

const TOP_LEVEL: Origin = { layers: [], marks: [], phase: "forward" };

export let origin = TOP_LEVEL;

/** Replaced, never edited, so that it can change while being walked. */
export let originWatchers: readonly OriginWatcher[] = [];

// A forced interrupt skips `finally` blocks.
onFailure(() => (origin = TOP_LEVEL));

/** Returns the function that stops watching. */
export function watchOrigins(watcher: OriginWatcher): () => void {
  originWatchers = [...originWatchers, watcher];
  return () => {
    originWatchers = originWatchers.filter((other) => other !== watcher);
    if (originWatchers.length === 0) origin = TOP_LEVEL;
  };
}

export function announceOrigin(event: OriginEvent): void {
  for (const watcher of originWatchers) watcher(event);
}

/** `work` is synchronous. */
export function withOrigin<T>(change: Partial<Origin>, work: () => T): T {
  const outer = origin;
  const { layers = outer.layers, marks = outer.marks, phase = outer.phase } = change;
  origin = { layers, marks, phase };
  try {
    return work();
  } finally {
    origin = outer;
  }
}

/** Returns the function that leaves the mark. Asynchronous marks can end in any order. */
export function enterMark(name: string): () => void {
  const mark = { name };
  origin = { ...origin, marks: [...origin.marks, mark] };
  announceOrigin({ kind: "mark entered", origin });
  return () => {
    origin = { ...origin, marks: origin.marks.filter((other) => other !== mark) };
  };
}
