// On `cpu` an update writes over its variable, as PyTorch's does, which spares a pass over new memory.
// A device with a queue cannot: an earlier op may still fail, and the old value must then come back.
import type * as tf from "@tensorflow/tfjs";
import type { Device } from "../devices/device";
import { reserve } from "../devices/memory";
import { modes } from "../devices/modes";
import { Storage } from "../devices/storage";
import { bytesOf } from "../engines/engine";
import { storageOf } from "./storage-of";
import { announceUpdate, isAssigning, rebind } from "./variables";

export function updatesInPlace(device: Device): boolean {
  // `--nan` must be able to refuse a result.
  return device.isHost && device.open().native !== undefined && !modes.nan && isAssigning();
}

/** Gives the variable's storage, with a buffer that can be written over and that nothing else uses. */
export function prepareForUpdate(variable: tf.Variable): Storage {
  announceUpdate(variable);
  const storage = storageOf(variable);
  const { device, value, committed } = storage;
  storage.checkUsable();
  const native = device.engine!.native!;
  const isAlone = storage.refs === 1 && !storage.allocation.isShared;
  if (isAlone && native.isUpdatable(value)) {
    storage.dropShadows();
    return storage;
  }
  if (!isAlone) reserve(device, bytesOf(value));
  const own = Storage.own(device, native.toUpdatable(value), committed);
  rebind(variable, own);
  return own;
}
