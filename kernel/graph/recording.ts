// One call of a compiled step. Its body runs as it would eagerly, so nothing can be stale. Each launch takes one edge
// of the cache. A known op is put off, and gives a tensor with no data yet. Whatever needs data runs the ops so far.
import type { Device } from "../devices/device";
import { DeviceError } from "../devices/errors";
import { applyGuard, findGuard, takesIndices } from "../devices/faults/guards";
import { contextOf, launchOn } from "../devices/dispatch/launch";
import { type Assignment, type Recording, recording, withRecording } from "../devices/dispatch/recording";
import type { Storage } from "../devices/memory/storage";
import { productModeOn, withPrecisionSync } from "../devices/selection";
import { CompileError, viewOf, type Attrs, type Inputs } from "../core/engine";
import type { Ref } from "../core/graph";
import { flatInputs } from "../core/kernel-inputs";
import { withCleanup } from "../session/cleanup";
import { messageOf } from "../session/errors";
import { noteOnce } from "../session/output";
import { buildGraph } from "./build";
import type { Edge, GraphCache, CompiledGraph } from "./cache";
import { runGraph, runOneByOne } from "./run";
import { Segment } from "./segment";

/** A graph of this many ops takes a second or two to build. A call builds no more, so a longer step takes several. */
const MAX_OPS = 2000;
/** However small a graph is, building it takes as long as this many ops more. */
const OPS_PER_GRAPH = 300;

/** Integer arithmetic that fails unless its second input is positive, which a graph would not report. */
const MAY_FAIL = new Set(["FloorDiv", "Mod", "Pow"]);

/** Inside another recording, `body` is part of that one. */
export function record<T>(cache: GraphCache, body: () => T): T {
  if (recording) return body();
  const call = new Call(cache);
  return withCleanup(
    () => call.abandon(),
    () => {
      let result: T;
      try {
        result = withRecording(call, body);
      } catch (error) {
        call.fail(error);
        throw error;
      }
      call.finish();
      return result;
    },
  );
}

class Call implements Recording {
  private segment?: Segment;
  private opsToBuild = MAX_OPS;
  private reusedGraph?: boolean;

  constructor(private readonly cache: GraphCache) {}

  launch(
    device: Device,
    kernel: string,
    inputs: Inputs<Storage>,
    attrs: Attrs,
    committed: boolean,
  ): Storage[] {
    const runNow = (): Storage[] => launchNow(device, kernel, inputs, attrs, committed);
    if (!this.canRecord(device, kernel, inputs)) return (this.flush(), runNow());
    if (takesIndices(kernel) && !this.checkIndices(device, kernel, inputs, attrs)) return runNow();
    const segment = this.segmentOn(device);
    const refs: Inputs<Ref> = {};
    for (const name in inputs) refs[name] = segment.refOf(inputs[name]);
    const edge = this.cache.find(segment.vertex, kernel, refs, attrs);
    if (!edge) return this.learn(segment, { kernel, inputs: refs, attrs }, runNow);
    if (edge.kind === "op" && !edge.isChecked) {
      edge.isChecked = true;
      if (!device.engine!.compiler!.accepts(edge)) edge.kind = "eager";
    }
    if (edge.kind === "eager" && segment.makesAny(refs)) return (this.flush(), runNow());
    if (edge.kind === "eager") return this.follow(segment, edge, runNow());
    if (edge.kind === "view") return this.follow(segment, edge, [viewIn(edge, inputs, committed)]);
    if (segment.defers) return this.follow(segment, edge, segment.defer(edge, committed));
    const results = runNow();
    for (const result of results) segment.addResult(result);
    return this.follow(segment, edge, results);
  }

  flush(device?: Device): void {
    if (!device || this.segment?.device === device) this.endSegment(true);
  }

  assign(assignment: Assignment): void {
    this.segment!.assignments.push(assignment);
  }

  finish(): void {
    this.endSegment(true);
    if (this.reusedGraph !== undefined) this.cache.endCall(this.reusedGraph);
  }

  /** The ops before an exception have their effects, as they would eagerly, unless a late error took their inputs. */
  fail(error: unknown): void {
    const { segment } = this;
    if (!(error instanceof DeviceError) || segment?.round === segment?.device.pending.round)
      this.endSegment(false);
  }

  abandon(): void {
    this.segment?.settle(false);
  }

  /** False if the op must be launched at once. */
  private checkIndices(device: Device, kernel: string, inputs: Inputs<Storage>, attrs: Attrs): boolean {
    const segment = this.segmentOn(device);
    const values = flatInputs(inputs, ({ value }: Storage) => value);
    const guard = findGuard(kernel, values, attrs);
    if (!guard || !(device.isHost || guard.limits.includes(0))) return true;
    // Here a bad index is an error at its line, so the indices are needed now.
    if (segment.makesAny({ indices: segment.refOf(inputs[guard.input]) }) || !device.isHost) this.flush();
    if (device.isHost) applyGuard(device, kernel, guard, inputs[guard.input].value, contextOf(device));
    return device.isHost;
  }

  private canRecord(device: Device, kernel: string, inputs: Inputs<Storage>): boolean {
    const engine = device.open();
    if (!engine.compiler) {
      const { name } = this.cache;
      noteOnce(
        `compile runs ${name} eagerly on ${device.name}, which cannot run a graph without native TensorFlow.`,
        this.cache,
      );
      return false;
    }
    if (!MAY_FAIL.has(kernel) || inputs.b.value.dtype !== "int32") return true;
    const known = inputs.b.allocation.isDeferred
      ? undefined
      : (engine.peek(inputs.b.value) as Int32Array | undefined);
    return known?.every((number) => number > 0) ?? false;
  }

  private segmentOn(device: Device): Segment {
    const { segment } = this;
    if (segment?.device === device && segment.precision === productModeOn(device) && segment.length < MAX_OPS)
      return segment;
    this.flush();
    this.reusedGraph ??= false;
    return (this.segment = new Segment(device, this.cache.rootOf(device)));
  }

  private follow(segment: Segment, edge: Edge, results: Storage[]): Storage[] {
    segment.vertex = edge;
    segment.length++;
    return results;
  }

  /** Runs an op that is new at this place, with all that was put off before it. */
  private learn(
    segment: Segment,
    op: Pick<Edge, "kernel" | "inputs" | "attrs">,
    runNow: () => Storage[],
  ): Storage[] {
    this.run(segment, false);
    const results = runNow();
    if (this.cache.isFull) return (this.flush(), results);
    const shared = results.map((result) => segment.slotOf(result));
    const isView = results.length === 1 && shared[0] !== undefined;
    const isPlain =
      shared.every((slot) => slot === undefined) &&
      new Set(results.map(({ allocation }) => allocation)).size === results.length;
    const outputs: Ref[] = isPlain
      ? results.map((result) => segment.addResult(result))
      : results.map((result) => segment.refOf(result));
    const edge = this.cache.add(segment.vertex, {
      ...op,
      outputs,
      kind: isView ? "view" : isPlain ? "op" : "eager",
    });
    return this.follow(segment, edge, results);
  }

  private endSegment(mayCompile: boolean): void {
    try {
      if (this.segment) this.run(this.segment, mayCompile);
    } finally {
      this.segment = undefined;
    }
  }

  private run(segment: Segment, mayCompile: boolean): void {
    if (!segment.defers) return;
    let hasRun = false;
    const run = (): void => {
      const kept = segment.keptSlots();
      const graph = mayCompile && segment.ops.length > 0 && this.findGraph(segment, kept);
      if (graph) runGraph(segment, graph);
      else runOneByOne(segment, kept);
      hasRun = true;
    };
    withRecording(undefined, () => {
      try {
        withPrecisionSync(segment.precision, run);
      } finally {
        if (!hasRun) this.segment = undefined;
        segment.settle(hasRun);
      }
    });
  }

  private findGraph(segment: Segment, kept: number[]): CompiledGraph | null | undefined {
    const updates = findUpdates(segment);
    const ending = this.cache.endingAt(segment.vertex, [
      kept.length,
      ...kept,
      ...updates.keys(),
      ...updates.values(),
    ]);
    this.reusedGraph ||= Boolean(ending.graph);
    if (ending.graph !== undefined) return ending.graph;
    ending.visits++;
    // After a failure in the queue, ops give nothing until a barrier reports it.
    const isHealthy = segment.device.engine!.queue?.confirm() ?? true;
    if (this.opsToBuild <= 0 || !isHealthy || !this.cache.isWorthCompiling(ending)) return undefined;
    // A modelled card builds a graph in no time.
    if (!segment.device.card) this.opsToBuild -= OPS_PER_GRAPH + segment.ops.length;
    try {
      ending.graph = buildGraph(segment, kept, updates, this.cache.xla);
      this.cache.countGraph();
    } catch (error) {
      if (!(error instanceof CompileError)) throw error;
      noteOnce(`compile runs part of ${this.cache.name} op by op, because ${messageOf(error)}.`, this.cache);
      ending.graph = null;
    }
    return ending.graph;
  }
}

function launchNow(...args: Parameters<typeof launchOn>): Storage[] {
  return withRecording(undefined, () => launchOn(...args));
}

function viewIn(
  { inputs: refs, outputs: [{ slot, shape }] }: Edge,
  inputs: Inputs<Storage>,
  committed: boolean,
): Storage {
  const input = inputs[Object.keys(refs).find((name) => refs[name].slot === slot)!];
  return input.share(viewOf(input.value, shape), committed);
}

/** From the slot of each variable's new value to that of its old one. No slot is in two pairs. */
function findUpdates(segment: Segment): Map<number, number> {
  const updates = new Map<number, number>();
  const isTaken: boolean[] = [];
  for (const { old, current } of segment.assignments) {
    const now = current();
    const from = segment.slotOf(old);
    const to = now.refs > 0 && now.allocation.isDeferred ? segment.slotOf(now) : undefined;
    if (from === undefined || to === undefined || isTaken[from] || isTaken[to]) continue;
    isTaken[from] = isTaken[to] = true;
    updates.set(to, from);
  }
  return updates;
}
