// The ops that a call has launched since its last flush, and the tensors that stand for their results.
import type { Device } from "../devices/device";
import { Allocation } from "../devices/memory/ledger";
import type { Assignment } from "../devices/dispatch/recording";
import { Storage } from "../devices/memory/storage";
import { productModeOn } from "../devices/selection";
import { bytesOf, viewOf, type Inputs, type Precision } from "../core/engine";
import type { Ref } from "../core/graph";
import { origin, type Origin } from "../session/origin";
import { cursor, type SourceLine } from "../session/position";
import type { Edge, Vertex } from "./cache";

/** The result of an op that has not run. It has no buffer, and is not in the ledger. */
class Deferred extends Allocation {
  override readonly isDeferred = true;
  readonly storages: Storage[] = [];
  slot = -1;

  override retain(storage: Storage): void {
    this.storages.push(storage);
  }

  override release(): void {}
}

export class Segment {
  readonly precision: Precision;
  /** Of the device's barriers, when it began. */
  readonly round: number;
  /** False once the sequence is a new one. Its ops then run at once. */
  defers = true;
  /** How many ops it has, deferred or not. */
  length = 0;
  /** The deferred ops, with their lines and origins in this call. */
  ops: Edge[] = [];
  sourceLines: SourceLine[] = [];
  origins: Origin[] = [];
  /** By slot, the outside tensors that deferred ops use. */
  parameters: (Storage | undefined)[] = [];
  assignments: Assignment[] = [];
  /** By slot. */
  private deferred: (Deferred | undefined)[] = [];
  /** Of the buffers that are not deferred. */
  private readonly slots = new Map<Allocation, number>();
  /** By slot: whether one of its ops makes it. */
  private readonly isResult: boolean[] = [];

  constructor(
    readonly device: Device,
    public vertex: Vertex,
  ) {
    this.precision = productModeOn(device);
    this.round = device.pending.round;
  }

  /** The first use of an outside tensor makes it a parameter. */
  refOf(storage: Storage): Ref {
    let slot = this.slotOf(storage);
    if (slot === undefined) {
      slot = this.addSlot(false);
      this.slots.set(storage.allocation, slot);
      if (this.defers) this.parameters[slot] = storage.share();
    }
    return { slot, shape: storage.value.shape, dtype: storage.value.dtype };
  }

  slotOf({ allocation }: Storage): number | undefined {
    const isOwn = allocation instanceof Deferred && this.deferred[allocation.slot] === allocation;
    return isOwn ? allocation.slot : this.slots.get(allocation);
  }

  makesAny(refs: Inputs<Ref>): boolean {
    return Object.values(refs).some(({ slot }) => this.isResult[slot]);
  }

  addResult({ allocation, value: { shape, dtype } }: Storage): Ref {
    const slot = this.addSlot(true);
    this.slots.set(allocation, slot);
    return { slot, shape, dtype };
  }

  defer(op: Edge, committed: boolean): Storage[] {
    this.ops.push(op);
    this.sourceLines.push(cursor.sourceLine);
    this.origins.push(origin);
    return op.outputs.map(({ shape, dtype }) => {
      const value = { shape, dtype, buffer: undefined };
      const allocation = new Deferred(this.device, undefined, bytesOf(value));
      allocation.slot = this.addSlot(true);
      this.deferred[allocation.slot] = allocation;
      return new Storage(value, allocation, committed);
    });
  }

  /** The slots of the deferred results that a tensor still holds. */
  keptSlots(): number[] {
    const kept: number[] = [];
    for (const result of this.deferred)
      if (result?.storages.some(({ refs }) => refs > 0)) kept.push(result.slot);
    return kept;
  }

  /** Gives the tensors of a slot their data. `result` stays the caller's. */
  resolve(slot: number, result: Storage): void {
    this.slots.set(result.allocation, slot);
    const { storages, spread } = this.deferred[slot]!;
    result.allocation.spread = spread;
    for (const storage of storages) {
      if (storage.refs <= 0) continue;
      storage.value = viewOf(result.value, storage.value.shape);
      storage.allocation = result.allocation;
      storage.pendingCheck = result.pendingCheck;
      result.allocation.retain(storage);
    }
  }

  /** Ends the deferring. Without `hasRun`, variables go back to their old values, and results become invalid. */
  settle(hasRun: boolean): void {
    const { assignments, parameters, deferred } = this;
    this.defers = false;
    [this.ops, this.assignments, this.parameters, this.deferred] = [[], [], [], []];
    try {
      for (const assignment of hasRun ? assignments : assignments.toReversed())
        assignment[hasRun ? "commit" : "undo"]();
    } finally {
      for (const storage of parameters) storage?.release();
      for (const { old } of assignments) old.release();
      if (!hasRun) for (const result of deferred) result?.storages.forEach(invalidate);
    }
  }

  private addSlot(isResult: boolean): number {
    return this.isResult.push(isResult) - 1;
  }
}

function invalidate(storage: Storage): void {
  storage.invalidReason =
    "this tensor is invalid because the compiled step that made it was stopped. Compute it again.";
}
