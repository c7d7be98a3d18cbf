// What profiles and measurements ask of tfjs. Nothing here loads tfjs: until a cell has loaded it,
// there are no tensors.

import type { layers, LayerVariable, Optimizer, Tensor, Variable } from "@tensorflow/tfjs";
import { library } from "../../devices/memory/orphans";
import { Storage } from "../../devices/memory/storage";
import { childrenOf, storedTensors, type TensorRecord } from "../../devices/memory/tensors";
import { formatOf, isNarrow } from "../../core/formats";
import type { Value } from "../../core/engine";
import { findField, isInspectable } from "../../session/contents";
import type { SourceLine } from "../../session/position";
import type { EngineInternals } from "../internals";

export interface LiveTensor {
  record: TensorRecord;
  device: string;
  bytes: number;
  /** Views of one buffer have the same number. */
  buffer: number;
  shape: readonly number[];
  dtype: string;
  sourceLine: SourceLine;
  variable: boolean;
  /** Works even after the tensor object was garbage collected. */
  dispose(): void;
}

const MAX_SLOTS = 100_000;

const optimizers = new Set<WeakRef<Optimizer>>();
const knownLayers = new Set<WeakRef<layers.Layer>>();
const collectedLayers = new FinalizationRegistry((ref: WeakRef<layers.Layer>) => knownLayers.delete(ref));

function findEngine(): EngineInternals | undefined {
  return (globalThis as { _tfengine?: EngineInternals })._tfengine;
}

export function liveTensors(): LiveTensor[] {
  return [...storedTensors()].map(([record, { allocation, value }]) => {
    const { sourceLine, variable } = record;
    const { device, bytes, serial: buffer } = allocation;
    const dispose = (): void => library.dispose(record);
    return {
      record,
      device: device.name,
      bytes,
      buffer,
      shape: value.shape,
      dtype: isNarrow(value.dtype) ? formatOf(value.dtype)! : value.dtype,
      sourceLine,
      variable,
      dispose,
    };
  });
}

/** These only rise. They tell a watcher when to look again. */
export const changes = { updates: 0, variables: 0 };

export function recordOptimizer(optimizer: Optimizer): void {
  optimizers.add(new WeakRef(optimizer));
}

export function liveOptimizers(): Optimizer[] {
  for (const ref of optimizers) if (!ref.deref()) optimizers.delete(ref);
  return [...optimizers].map((ref) => ref.deref()!);
}

export function recordLayer(layer: layers.Layer): void {
  const ref = new WeakRef(layer);
  knownLayers.add(ref);
  collectedLayers.register(layer, ref);
}

/** Models and RNN cells are layers too. */
export function liveLayers(): layers.Layer[] {
  return [...knownLayers].flatMap((ref) => ref.deref() ?? []);
}

/** Such as "kernel": without its layer's name, or the number that makes it unique. */
export function nameInLayer(weight: LayerVariable): string {
  return weight.originalName.split("/").at(-1)!;
}

export function isTensor(value: unknown): value is Tensor {
  return findField(value, "dataId") !== undefined && typeof findField(value, "dataSync") === "function";
}

export function allVariables(): Variable[] {
  return Object.values(findEngine()?.state.registeredVariables ?? {});
}

/** Whether an op's input lies in a variable's buffer. */
export function isVariableData(input: object): boolean {
  const { buffer } = input as Value;
  return allVariables().some(({ dataId }) => dataId instanceof Storage && dataId.value.buffer === buffer);
}

/** Ours list their state. One that a user wrote may keep it in fields, in lists, and in lists of `{ variable }`. */
export function optimizerState(): Set<Tensor> {
  const itemsOf = (value: object): unknown[] => [...childrenOf("", value, MAX_SLOTS)].map(([, item]) => item);
  const held = liveOptimizers()
    .flatMap(itemsOf)
    .flatMap((field) => (isInspectable(field) && Array.isArray(field) ? itemsOf(field) : [field]));
  return new Set(held.map((item) => (isTensor(item) ? item : findField(item, "variable"))).filter(isTensor));
}

/** Like `tf.tidy` around each iteration of a loop, but it may span an `await`. */
export class LoopScope {
  private engine?: EngineInternals;
  private carried: Tensor[] = [];

  /** The tensors in `survivors()` are kept, until an iteration ends without them in the list. */
  constructor(private readonly survivors: () => unknown[]) {}

  open(): void {
    this.engine = findEngine();
    this.engine?.startScope("timeit");
    for (const tensor of this.carried) this.engine?.track(tensor);
  }

  /** Call between two iterations. */
  sweep(): void {
    if (this.engine ? this.engine.state.activeScope?.track.length === 0 : !findEngine()) return;
    this.close();
    this.open();
  }

  close(): void {
    const made = this.engine?.state.activeScope?.track ?? [];
    this.engine?.endScope(this.survivors());
    this.carried = made.filter((tensor) => !tensor.isDisposed && !tensor.kept);
  }
}
