// A graph of tfjs kernels, which an engine can build once and then run as one launch.
import type { ValueType } from "./formats";
import type { Attrs, Inputs } from "./value";

/** A tensor of a graph. Views of one buffer share a slot. */
export interface Ref {
  readonly slot: number;
  readonly shape: readonly number[];
  readonly dtype: ValueType;
}

export interface Node {
  readonly kernel: string;
  readonly inputs: Inputs<Ref>;
  readonly attrs: Attrs;
  readonly outputs: readonly Ref[];
}

/** It has no constants: a number is a parameter, so it can change, and no compiler can rearrange it. */
export interface Graph {
  readonly parameters: readonly Ref[];
  /** Each comes after those that it uses. */
  readonly nodes: readonly Node[];
  readonly results: readonly Ref[];
  /** For each result that replaces a parameter, by their indices. It may be written over that parameter. */
  readonly updates: ReadonlyMap<number, number>;
}

type Slotted = Pick<Ref, "slot">;

export interface Dataflow {
  readonly inputs: Inputs<Slotted> | readonly Slotted[];
  readonly outputs: readonly Slotted[];
}

/** For each node, the slots that are not needed after it. Those of parameters and of `kept` are not listed. */
export function findLastUses(nodes: readonly Dataflow[], kept: Iterable<number>): number[][] {
  const made = new Set(nodes.flatMap(({ outputs }) => outputs.map(({ slot }) => slot)));
  for (const slot of kept) made.delete(slot);
  return nodes
    .toReversed()
    .map(({ inputs, outputs }) => [...outputs, ...Object.values<Slotted>(inputs)].map(({ slot }) => slot))
    .map((slots) => slots.filter((slot) => made.delete(slot)))
    .reverse();
}

/** The indices of the results that hold what an index check found. */
export function findExtents({ nodes, results }: Graph): number[] {
  const slots = new Set(
    nodes.flatMap(({ kernel, outputs }) => (kernel === "GuardIndices" ? outputs[1].slot : [])),
  );
  return results.flatMap(({ slot }, index) => (slots.has(slot) ? index : []));
}
