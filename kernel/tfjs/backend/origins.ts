// Tells the watchers of session/origin.ts what tfjs does. Its callers check first that there is one.
import * as tf from "@tensorflow/tfjs";
import type { Allocation } from "../../devices/memory/ledger";
import { withCleanup } from "../../session/cleanup";
import { announceOrigin, origin, type Origin, originWatchers, withOrigin } from "../../session/origin";
import { engine, internals, wrap, type LayerInternals, type TapeNode } from "../internals";
import { findStorage } from "./storage-of";

/** What each tape keeps. `checkpoint` starts a second tape during the backward pass of the first. */
const tapes: Map<Allocation, Origin>[] = [];

export function applyLayer<T>(layer: tf.layers.Layer, inputs: unknown, apply: () => T): T {
  if ((Array.isArray(inputs) ? inputs[0] : inputs) instanceof tf.SymbolicTensor) return apply();
  return withOrigin({ layers: [...origin.layers, layer] }, () => {
    announceOrigin({ kind: "layer entered", origin });
    const result = apply();
    // A model's weights are those of its layers, and listing them is slow.
    const own = layer instanceof tf.LayersModel ? [] : (layer as unknown as LayerInternals).weights;
    const weights = own.map(({ val: { id, size } }) => ({ id, size }));
    announceOrigin({ kind: "layer left", origin, weights });
    return result;
  });
}

/** Call after a kernel has run, because it may have moved its inputs. */
export function noteVariables(inputs: object): void {
  for (const name in inputs) {
    const input = (inputs as Record<string, unknown>)[name];
    if (!(input instanceof tf.Variable)) continue;
    const storage = findStorage(input.dataId);
    if (!storage) continue;
    storage.allocation.isWeight = true;
    storage.metaCopies?.forEach(({ allocation }) => (allocation.isWeight = true));
    announceOrigin({ kind: "variable read", origin, variable: input });
  }
}

/** A buffer that several ops save counts for the first of them. */
export function noteTapeNode(node: TapeNode): void {
  node.origin = origin;
  for (const { dataId } of node.saved ?? []) {
    const allocation = findStorage(dataId)?.allocation;
    // A saved weight is no activation: it is in memory anyway.
    if (!allocation || allocation.isWeight || tapes.some((tape) => tape.has(allocation))) continue;
    tapes.at(-1)?.set(allocation, origin);
    announceOrigin({ kind: "activation", origin, bytes: allocation.bytes });
  }
}

/** Takes a gradient. One inside another shares its tape. */
export function withTape<T>(work: () => T): T {
  if (engine.state.gradientDepth > 0) return work();
  tapes.push(new Map());
  return withCleanup(endTape, work);
}

function endTape(): void {
  for (const [{ bytes }, origin] of tapes.pop()!)
    announceOrigin({ kind: "activation", origin, bytes: -bytes });
}

/** Runs the backward pass of one op as part of the layers and marks that ran its forward pass. */
export function asBackwardOf({ layers, marks }: Origin, work: () => void): void {
  const closed = marks === origin.marks ? [] : marks.filter((mark) => !origin.marks.includes(mark));
  withOrigin(
    { layers, marks: closed.length > 0 ? [...origin.marks, ...closed] : origin.marks, phase: "backward" },
    work,
  );
}

export function trackOrigins(): void {
  // A layer makes its weights in its first call, but that is no part of its forward pass.
  const layers = internals.Layer.prototype as unknown as { addWeight(...args: unknown[]): unknown };
  wrap(layers, "addWeight", (upstream) => {
    return function (this: unknown, ...args) {
      if (originWatchers.length === 0) return upstream.apply(this, args);
      return withOrigin({ layers: [] }, () => upstream.apply(this, args));
    };
  });
}
