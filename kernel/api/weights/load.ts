// Makes stored tensors on a device, one at a time, through one buffer of the largest one's size.
import * as tf from "@tensorflow/tfjs";
import { max, sum } from "d3-array";
import type { Device } from "../../devices/device";
import { reserve } from "../../devices/memory";
import { withDeviceSync } from "../../devices/selection";
import { Storage } from "../../devices/storage";
import { upload } from "../../devices/transfer";
import { bytesOf, LITERAL_BYTES, sizeOf } from "../../engines/engine";
import { registerCleanup } from "../../session/cleanup";
import { isOurBackend } from "../../tfjs/backend";
import { tensorOver } from "../../tfjs/storage-of";
import type { Values } from "./elements";
import { readValues, type StoredTensor } from "./stored";

const ARRAYS = { float32: Float32Array, int32: Int32Array, bool: Uint8Array };

export interface Target {
  device: Device;
  commit: boolean;
}

/** It makes all of them or none. `check` throws to stop it. */
export async function makeTensors(
  list: StoredTensor[],
  { device, commit }: Target,
  check: () => void,
): Promise<Record<string, tf.Tensor>> {
  const { lacksValues } = device.open();
  const sizes = list.map(({ shape, type }) => bytesOf({ shape, dtype: type.dtype }));
  reserve(device, sum(sizes));
  const buffer = new ArrayBuffer(lacksValues ? 0 : (max(sizes) ?? 0));
  const made = new Map<string, tf.Tensor>();
  const disposeMade = registerCleanup(() => made.forEach((tensor) => tensor.dispose()));
  try {
    for (const stored of list) {
      const values = lacksValues ? undefined : new ARRAYS[stored.type.dtype](buffer, 0, sizeOf(stored.shape));
      if (values) await readValues(stored, values, check);
      check();
      const tensor = tf.tidy(() => {
        const placed = withDeviceSync(device, () => makeTensor(device, stored, values));
        return commit ? placed.to(device.name) : placed;
      });
      made.get(stored.name)?.dispose();
      made.set(stored.name, tensor);
    }
    const tensors = Object.fromEntries(made);
    made.clear();
    return tensors;
  } finally {
    disposeMade();
  }
}

function makeTensor(device: Device, { shape, type: { dtype } }: StoredTensor, values?: Values): tf.Tensor {
  // tfjs's own backend would keep the buffer.
  if (values) return tf.tensor(isOurBackend() ? values : values.slice(), shape, dtype);
  // The host remembers what a small upload held, and would give it back as real.
  if (bytesOf({ shape, dtype }) <= LITERAL_BYTES) return tf.zeros(shape, dtype);
  // With no values to copy, an upload still takes its modelled time.
  return tensorOver(Storage.own(device, upload(device, new Uint8Array(), shape, dtype), false));
}
