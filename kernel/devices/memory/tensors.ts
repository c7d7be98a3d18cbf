// Every live tensor, so that memory can be shown by variable and by line.
import type { DataType, Tensor } from "@tensorflow/tfjs";
import { contentsOf, findField, isInspectable } from "../../session/contents";
import type { SourceLine } from "../../session/position";
import { scopeEntries } from "../../session/scope";
import { RecentMap } from "./recent-map";
import { Storage } from "./storage";

/** A generous figure for a tensor's objects and handles, so that tiny tensors and views add up too. */
export const TENSOR_OVERHEAD_BYTES = 4000;

export interface TensorRecord {
  id: number;
  /** A Storage, unless `tf.setBackend` chose another backend. */
  data: object;
  dtype: DataType;
  size: number;
  variable: boolean;
  sourceLine: SourceLine;
  /** Made weak only by `findOrphans`, because a WeakRef for every tensor would slow each op. */
  tensor: Tensor | WeakRef<Tensor>;
}

export const tensorRecords = new RecentMap<TensorRecord>();

/** Each live tensor that is on one of our devices, with its storage. */
export function* storedTensors(): Generator<[TensorRecord, Storage]> {
  for (const record of tensorRecords.values()) {
    if (record.data instanceof Storage && record.data.refs > 0) yield [record, record.data];
  }
}

export function tensorOf({ tensor }: TensorRecord): Tensor | undefined {
  return tensor instanceof WeakRef ? tensor.deref() : tensor;
}

/** The key of a method that lists an object's parts in place of its fields. Layers, models and optimizers have it. */
export const NAMED_PARTS = Symbol("named parts");

const MAX_DEPTH = 4;
/** Of each variable, and of all deeper objects together. */
const MAX_ITEMS = 100_000;

/** The shortest path from a notebook variable to each tensor: "x", "batch.images", "net.weights[0]". */
export function nameTensors(): Map<Tensor, string> {
  const names = new Map<Tensor, string>();
  const seen = new Set<unknown>();
  let itemsLeft = MAX_ITEMS;
  let level = [...scopeEntries()];
  for (let depth = 0; depth <= MAX_DEPTH; depth++) {
    const next: typeof level = [];
    for (const [path, value] of level) {
      if (!isInspectable(value) || seen.has(value)) continue;
      seen.add(value);
      const record = tensorRecords.get(findField(value, "id") as number);
      if (record && tensorOf(record) === value) names.set(value as Tensor, path);
      else {
        // Every variable is looked into, so that one long list does not hide what the others hold.
        const limit = Math.min(MAX_ITEMS, depth === 0 ? Infinity : itemsLeft);
        for (const child of childrenOf(path, value, limit)) {
          if (depth > 0) itemsLeft--;
          if (isInspectable(child[1])) next.push(child);
        }
      }
    }
    level = next;
  }
  return names;
}

export function* childrenOf(path: string, value: object, limit: number): Generator<[string, unknown]> {
  const listParts = findField(value, NAMED_PARTS) as
    ((path: string) => Iterable<[string, unknown]>) | undefined;
  try {
    if (listParts) return yield* listParts.call(value, path);
  } catch {
    // A custom layer's getter threw, so it is read as any other object.
  }
  if (limit > 0) for (const [step, item] of contentsOf(value, limit)) yield [path + step, item];
}
