// Keeps the next batches ready. They are made while JavaScript is idle, such as when the loop awaits a read,
// or else when the loop asks for one.
import * as tf from "@tensorflow/tfjs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { startInputWait } from "../../devices/announce";
import type { Device } from "../../devices/device";
import { cursor, type SourceLine } from "../../session/position";
import { countWork } from "../../session/throughput";
import { disposeBecause } from "../../tfjs/hints/disposed";

/** Makes one batch. The loader disposes of its tensors. */
export type Factory = () => object;

const BATCH_IS_GONE =
  "It is from a batch, and batches() frees each batch when its loop moves on or ends. " +
  "To keep a tensor, clone it inside the loop: kept = x.clone().";

export function* load(factories: Iterator<Factory>, device: Device, prefetch: number): Generator<object> {
  const sourceLine = cursor.sourceLine;
  const ready: object[] = [];
  try {
    for (;;) {
      const endWait = startInputWait(device.name, sourceLine);
      while (ready.length <= prefetch) {
        const { done, value } = factories.next();
        if (done) break;
        ready.push(make(value, sourceLine));
      }
      if (ready.length === 0) return;
      endWait();
      countExamples(ready[0]);
      yield ready[0];
      release(ready.shift());
    }
  } finally {
    ready.forEach(release);
  }
}

export async function* loadAsync(
  factories: Iterator<Factory> | AsyncIterator<Factory>,
  device: Device,
  prefetch: number,
  sourceLine: SourceLine,
): AsyncGenerator<object, void> {
  const ahead: Promise<object | undefined>[] = [];
  let isOpen = true;
  let endWait: () => void;
  const fetch = async (previous: unknown): Promise<object | undefined> => {
    await previous;
    await nextTurn();
    // That turn was not the loader's: V8 collects the step's garbage in it.
    endWait = startInputWait(device.name, sourceLine);
    const step = isOpen ? await factories.next() : undefined;
    return isOpen && step && !step.done ? make(step.value, sourceLine) : undefined;
  };
  try {
    for (;;) {
      endWait = startInputWait(device.name, sourceLine);
      while (ahead.length <= prefetch) {
        ahead.push(fetch(ahead.at(-1)));
        // Its error is thrown when the loop gets to it.
        ahead.at(-1)!.catch(() => undefined);
      }
      const batch = await ahead[0];
      if (!batch) return;
      endWait();
      countExamples(batch);
      yield batch;
      void ahead.shift();
      release(batch);
    }
  } finally {
    isOpen = false;
    for (const outcome of await Promise.allSettled(ahead)) {
      if (outcome.status === "fulfilled") release(outcome.value);
    }
    await factories.return?.();
  }
}

function countExamples(batch: object): void {
  countWork({ examples: (Object.values(batch)[0] as tf.Tensor | undefined)?.shape?.[0] }, "loader");
}

function release(batch: object | undefined): void {
  for (const value of Object.values(batch ?? {})) {
    if (value instanceof tf.Tensor) disposeBecause(value, BATCH_IS_GONE);
    else tf.dispose(value);
  }
}

/** Attributes the copies to the loop's line, whichever line is running when they are made. */
function atSourceLine<T>(sourceLine: SourceLine, work: () => T): T {
  const outer = cursor.sourceLine;
  cursor.sourceLine = sourceLine;
  try {
    return work();
  } finally {
    cursor.sourceLine = outer;
  }
}

function make(factory: Factory, sourceLine: SourceLine): object {
  const batch = atSourceLine(sourceLine, () => tf.tidy(factory as () => tf.TensorContainer) as object);
  // A prefetched batch must survive the `tidy` in which the loop asked for an earlier one.
  Object.values(batch).forEach(tf.keep);
  return batch;
}
