// Orphans are live tensors that no code can reach. We cannot look inside closures, so we ask the garbage
// collector: a tensor is an orphan only if its JavaScript object is collected.
import type { Value } from "../../core/engine";
import { collectGarbage, finishOptimizing, releaseWeakTargets } from "../../session/garbage";
import type { Device } from "../device";
import type { Allocation } from "./ledger";
import type { Storage } from "./storage";
import { storedTensors, tensorOf, tensorRecords, type TensorRecord } from "./tensors";

/** What this layer needs of tfjs. */
export interface TensorLibrary {
  /** Runs `work` while the library's own lists and caches keep no variable alive. */
  withoutPins<T>(work: () => T): T;
  /** Works even after the tensor object was collected. */
  dispose(record: TensorRecord): void;
  /** The ids of the tensors that an open `tidy` holds. */
  scopedIds(): number[];
}

export let library: TensorLibrary;

/** Until this is called there are no tensors. */
export function connectLibrary(next: TensorLibrary): void {
  library = next;
}

/** Runs a full garbage collection, and changes nothing that a program can see. */
export function findOrphans(): Set<TensorRecord> {
  if (tensorRecords.size === 0) return new Set();
  finishOptimizing();
  weakenRecords();
  return library.withoutPins(() => {
    releaseWeakTargets();
    collectGarbage();
    return collectedRecords();
  });
}

/** A function of its own, so that no tensor stays in a stack frame during the collection. */
function weakenRecords(): void {
  for (const record of tensorRecords.values())
    if (!(record.tensor instanceof WeakRef)) record.tensor = new WeakRef(record.tensor);
}

function collectedRecords(): Set<TensorRecord> {
  const orphans = new Set<TensorRecord>();
  const claimed = new Map<Storage, number>();
  const collected: [TensorRecord, Storage][] = [];
  for (const [record, storage] of storedTensors()) {
    if (tensorOf(record)) claimed.set(storage, (claimed.get(storage) ?? 0) + 1);
    else collected.push([record, storage]);
  }
  // A custom kernel may hand its tensor's one reference on to another tensor, which still needs it.
  for (const [record, storage] of collected) {
    const taken = claimed.get(storage) ?? 0;
    if (taken < storage.refs) orphans.add(record);
    claimed.set(storage, taken + 1);
  }
  return orphans;
}

/** Spares those that hold `inUse`. Returns whether it freed any. */
export function freeOrphans(inUse?: Partial<Value>): boolean {
  const orphans = [...findOrphans()].filter(({ data }) => (data as Storage).value.buffer !== inUse?.buffer);
  for (const orphan of orphans) library.dispose(orphan);
  return orphans.length > 0;
}

/** What disposing of these tensors would release, on one device or on all. A buffer that others share stays. */
export function releasableBytes(records: ReadonlySet<TensorRecord>, device?: Device): number {
  const isShared = new Map<Allocation, boolean>();
  for (const [record, storage] of storedTensors()) {
    for (const { allocation } of [storage, ...(storage.metaCopies?.values() ?? [])])
      isShared.set(allocation, isShared.get(allocation) || !records.has(record));
  }
  let bytes = 0;
  for (const [allocation, shared] of isShared)
    if (!shared && allocation.device === (device ?? allocation.device)) bytes += allocation.bytes;
  return bytes;
}
