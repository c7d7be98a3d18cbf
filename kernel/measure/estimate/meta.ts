// Work on `meta`, which counts and times what a real card would do, and changes nothing.
import * as tf from "@tensorflow/tfjs";
import type { Precision } from "../../core/formats";
import { forceDevice } from "../../devices";
import { resolve } from "../../devices/catalogue/resolve";
import { barrier } from "../../devices/dispatch/barrier";
import { startClockOf } from "../../devices/dispatch/card-clock";
import { library } from "../../devices/memory/orphans";
import { storedTensors } from "../../devices/memory/tensors";
import { withPrecisionSync } from "../../devices/selection";
import { withCleanup } from "../../session/cleanup";
import { now, startWhatIf } from "../../session/clock";
import { takeSnapshot } from "../../tfjs/backend/snapshot";
import type { Settings } from "./input";

const OPTIMIZERS = {
  adam: () => tf.train.adam(),
  momentum: () => tf.train.momentum(0.01, 0.9),
  sgd: () => tf.train.sgd(0.01),
};

/** It has every precision, for counts that do not depend on the card. */
export const ANY_CARD = "a100";

/** The time of the second step, since the first also makes the optimizer's state. Call it inside `onMeta`. */
export function timeStep(
  { card, optimizer: kind }: Settings,
  step: (optimizer: tf.Optimizer) => void,
): number {
  const optimizer = OPTIMIZERS[kind]();
  const { device } = resolve(`meta:${card!.id}`);
  const time = (): number => {
    startClockOf(device);
    const start = now();
    tf.tidy(() => step(optimizer));
    barrier(device);
    return now() - start;
  };
  return withCleanup(
    () => optimizer.dispose(),
    () => (time(), time()),
  );
}

/**
 * The card has no limit meanwhile: whether the work fits is for the estimate to say. Afterwards an RNN has its state
 * again, a seeded run draws what it would have, and the card holds nothing new.
 */
export function onMeta<T>(card: string, precision: Precision, work: () => T): T {
  const { device } = resolve(`meta:${card}`);
  device.open();
  const { capacityBytes, limitBytes, peakBytes } = device;
  const [snapshot, stopForcing, { random }] = [takeSnapshot(), forceDevice(device.name), Math];
  const hadCopies = new Map(
    [...storedTensors()].map(([{ id }, { metaCopies }]) => [id, metaCopies !== undefined]),
  );
  const endWhatIf = startWhatIf();
  Math.random = () => 0.5;
  Object.assign(device, { capacityBytes: Infinity, limitBytes: undefined });
  const restore = (): void => {
    Math.random = random;
    snapshot.restore();
    snapshot.release();
    stopForcing();
    for (const [record, storage] of [...storedTensors()]) {
      if (hadCopies.get(record.id) === false) storage.dropMetaCopies();
      else if (!hadCopies.has(record.id) && storage.device === device) library.dispose(record);
    }
    Object.assign(device, { capacityBytes, limitBytes, peakBytes });
    endWhatIf();
  };
  return withCleanup(restore, () => {
    let result!: T;
    tf.tidy(() => void (result = withPrecisionSync(precision, work)));
    // Or the user's next wait would be for this work.
    barrier(device);
    return result;
  });
}
