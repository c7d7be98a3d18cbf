// The two ways to run a segment's deferred ops: as one launch, or one by one.
import { deferBoundsCheck } from "../devices/faults/guards";
import { type Launched, launchOn } from "../devices/dispatch/launch";
import { Allocation } from "../devices/memory/ledger";
import { reserve } from "../devices/memory/limits";
import { type OpEvent, observers } from "../devices/observer";
import type { PendingCheck } from "../devices/faults/pending";
import { Storage } from "../devices/memory/storage";
import { bytesOf, viewOf, type Inputs, type LaunchContext, type Value } from "../core/engine";
import { findLastUses, type Ref } from "../core/graph";
import { flatInputs } from "../core/kernel-inputs";
import { checkInterrupt } from "../session/interrupt";
import { type Origin, withOrigin } from "../session/origin";
import { cursor } from "../session/position";
import type { CompiledGraph } from "./cache";
import type { Segment } from "./segment";

export interface GraphEvent extends OpEvent {
  graph: CompiledGraph;
  /** Of each of the graph's ops, in this call. */
  origins: readonly Origin[];
}

/** Memory that an executable takes and frees by itself. */
class Workspace extends Allocation {
  protected override free(): void {}
}

export function runGraph(segment: Segment, graph: CompiledGraph): void {
  const { device, parameters } = segment;
  const { executable, checks } = graph;
  const given = graph.parameters.map(({ slot, shape }) => {
    const storage = parameters[slot]!;
    storage.value = viewOf(storage.value, shape);
    return storage;
  });
  if (executable.writesOver) {
    const replaced = countReplaced(segment);
    for (const index of graph.updates.values())
      given[index] = donate(segment, graph.parameters[index].slot, replaced);
  }
  const inputs: Inputs<Storage> = {};
  // V8 loops over an object much faster if its keys are not numbers.
  given.forEach((storage, index) => (inputs[nameOf(index)] = storage));

  let ownChecks: (PendingCheck | undefined)[] = [];
  const run = ({ waitForShape, precision }: LaunchContext): Launched => {
    reserve(device, graph.peakBytes);
    const workspace = new Workspace(device, undefined, graph.peakBytes);
    workspace.retain();
    let outputs: Value[];
    try {
      outputs = executable.run(
        given.map(({ value }) => value),
        { reserve() {}, waitForShape, precision },
      );
    } finally {
      workspace.release();
    }
    const extents = outputs.splice(outputs.length - checks.length);
    ownChecks = checks.map(({ op, guard }, index) =>
      deferBoundsCheck(device, graph.ops[op].kernel, segment.sourceLines[op], guard, extents[index]),
    );
    const cost = observers.length > 0 ? { ...graph.cost, graph, origins: segment.origins } : undefined;
    return { outputs, cost };
  };
  const results = launchOn(device, "CompiledStep", inputs, {}, false, run);
  const inherited = device.pending.checks.length > 0 ? inheritChecks(segment, graph, ownChecks) : undefined;
  results.forEach((result, index) => {
    const { slot } = graph.results[index];
    result.pendingCheck = inherited?.[slot];
    segment.resolve(slot, result);
    result.release();
  });
}

const names: string[] = [];
const nameOf = (index: number): string => (names[index] ??= `input${index}`);

/** For each buffer, how many of its storages are held only so that an assignment can be undone. */
function countReplaced({ assignments }: Segment): Map<Allocation, number> {
  const counts = new Map<Allocation, number>();
  for (const { old } of assignments)
    if (old.refs === 1) counts.set(old.allocation, (counts.get(old.allocation) ?? 0) + 1);
  return counts;
}

/** A variable's old value, in a buffer that can be written over. It is copied if any tensor still shows it. */
function donate({ device, parameters }: Segment, slot: number, replaced: Map<Allocation, number>): Storage {
  const storage = parameters[slot]!;
  const { allocation, value } = storage;
  const isAlone = allocation.sharers === 1 + (replaced.get(allocation) ?? 0);
  if (!isAlone) reserve(device, bytesOf(value));
  const writable = device.engine!.donate!(value, isAlone);
  if (writable === value) return storage;
  const own = (parameters[slot] = Storage.own(device, writable, false));
  storage.release();
  return own;
}

/** As in eager code, a bad index makes invalid only what was computed from it. */
function inheritChecks(
  { device: { pending }, parameters }: Segment,
  { ops, checks }: CompiledGraph,
  own: (PendingCheck | undefined)[],
): (PendingCheck | undefined)[] {
  const bySlot = parameters.map((storage) => storage?.pendingCheck);
  const byOp = new Map(checks.map(({ op }, index) => [op, own[index]]));
  ops.forEach(({ inputs, outputs }, op) => {
    let check = pending.either(undefined, byOp.get(op));
    for (const name in inputs) check = pending.either(check, bySlot[inputs[name].slot]);
    for (const { slot } of outputs) bySlot[slot] = check;
  });
  return bySlot;
}

export function runOneByOne(segment: Segment, kept: number[]): void {
  const { device, ops, parameters, sourceLines, origins } = segment;
  const made = new Map<number, Storage>();
  const viewFor = ({ slot, shape }: Ref): Storage => {
    const storage = made.get(slot) ?? parameters[slot]!;
    return storage.share(viewOf(storage.value, shape));
  };
  const lastUses = findLastUses(ops, kept);
  const { sourceLine } = cursor;
  try {
    ops.forEach(({ kernel, inputs, attrs, outputs }, index) => {
      checkInterrupt();
      cursor.sourceLine = sourceLines[index];
      const given = flatInputs(inputs, viewFor);
      try {
        const results = withOrigin(origins[index], () => launchOn(device, kernel, given, attrs, false));
        results.forEach((result, at) => made.set(outputs[at].slot, result));
      } finally {
        for (const view of Object.values(given)) view.release();
      }
      for (const slot of lastUses[index]) {
        made.get(slot)!.release();
        made.delete(slot);
      }
    });
    for (const slot of kept) segment.resolve(slot, made.get(slot)!);
    cursor.sourceLine = sourceLine;
  } finally {
    for (const result of made.values()) result.release();
  }
}
