// The user's device settings. They outlive a crash of the runner.
import type { Precision } from "../core/engine";
import { UsageError } from "../session/errors";
import { keepSetting, settingsChanged } from "../session/lifecycle";
import { formatBytes } from "../shared/format/units";
import { autoFree } from "./memory/auto-free";
import { knownDevices, type Device } from "./device";
import { imposedLimitOn } from "./memory/limits";
import { DEFAULT_MODES, modes, type Modes } from "./modes";
import { checkFormat } from "./formats";
import { resolve } from "./catalogue/resolve";
import { select, selectedDevice, selectPrecision } from "./selection";
import { note } from "../session/output";

interface Saved {
  device?: string;
  modes: Modes;
  autoFree: boolean;
  devices: { name: string; limitBytes?: number; precision: Precision }[];
}

const listeners = new Set<() => void>();
const lasting: Modes = { ...modes };

/** Called when the selection, a mode, a limit or a precision changes. Returns the function that stops it. */
export function onDeviceChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function changed(): void {
  settingsChanged();
  for (const listener of listeners) listener();
}

export function setModes(change: Partial<Modes>): void {
  Object.assign(lasting, change);
  Object.assign(modes, change);
  changed();
}

/** Until `endCellModes`. */
export function setCellModes(change: Partial<Modes>): void {
  Object.assign(modes, change);
}

export function endCellModes(): void {
  Object.assign(modes, lasting);
}

export function setAutoFree(on: boolean): void {
  autoFree.on = on;
  settingsChanged();
}

export function setLimit(device: Device, bytes: number | undefined): void {
  const imposed = imposedLimitOn(device.row);
  if (imposed !== undefined && bytes !== undefined && bytes > imposed) {
    throw new UsageError(
      `DEVICELAB_MEMORY_LIMIT allows at most ${formatBytes(imposed)} here. Choose a lower limit.`,
    );
  }
  device.limitBytes = bytes ?? imposed;
  changed();
}

export function setPrecision(device: Device, precision: Precision): void {
  checkFormat(device, precision);
  if (device.open().timeModel?.rounds(precision) === false) {
    note(`${precision} changes only the modelled times here. The values are computed in float32.`);
  }
  selectPrecision(device, precision);
  changed();
}

/** As in a new kernel, but for the current device, which stays. */
export function resetSettings(): void {
  for (const device of knownDevices.values()) {
    device.limitBytes = imposedLimitOn(device.row);
    device.lastingPrecision = "fp32";
  }
  autoFree.on = false;
  setModes(DEFAULT_MODES);
}

keepSetting<Saved>("devices", {
  save: () => ({
    device: selectedDevice()?.name,
    modes: lasting,
    autoFree: autoFree.on,
    devices: [...knownDevices.values()].map(({ name, limitBytes, lastingPrecision }) => ({
      name,
      limitBytes,
      precision: lastingPrecision,
    })),
  }),
  restore(saved) {
    Object.assign(modes, Object.assign(lasting, saved.modes));
    autoFree.on = saved.autoFree;
    for (const { name, limitBytes, precision } of saved.devices)
      selectPrecision(Object.assign(resolve(name).device, { limitBytes }), precision);
    if (saved.device) select(resolve(saved.device).device);
  },
});
