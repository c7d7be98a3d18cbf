// Which precisions and number formats a device has.
import { FORMATS, isQuantized, PRECISIONS, type Format, type Precision } from "../core/engine";
import { UsageError } from "../session/errors";
import { nativeLibrary, type Present } from "./catalogue/properties";
import type { Device } from "./device";

const ALL = [...new Set([...PRECISIONS, ...(Object.keys(FORMATS) as Format[])])];

const offers = new Map<Device, (Precision | Format)[]>();

function offeredBy(device: Device): (Precision | Format)[] {
  if (!offers.has(device)) {
    const engine = device.open();
    const lacks: readonly string[] = (device.probe() as Present).lacks ?? [];
    offers.set(
      device,
      ALL.filter((name) => engine.supports(name) && !lacks.includes(name)),
    );
  }
  return offers.get(device)!;
}

export function hasFormat(device: Device, name: Precision | Format): boolean {
  return name === "fp32" || offeredBy(device).includes(name);
}

export function checkFormat(device: Device, name: Precision | Format): void {
  if (hasFormat(device, name)) return;
  const library = nativeLibrary();
  const remedy =
    "reason" in library && isQuantized(name)
      ? `Quantised values need native TensorFlow, but ${library.reason}. For times and memory alone, use a meta card, such as meta:a100.`
      : "Use one of those, or another device, such as sim:a100.";
  throw new UsageError(
    `${device.label} has no ${name} kernels. It has ${offeredBy(device).join(", ")}. ${remedy}`,
  );
}
