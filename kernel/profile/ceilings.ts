// What `%device bench` measured, kept between kernels so that later profiles get a roofline.

import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";
import type { Precision } from "../core/formats";
import { describeDevice } from "../devices";
import { resolve } from "../devices/catalogue/resolve";
import { precisionOn } from "../devices/selection";
import { writeAtomically } from "../session/files";
import { userCache } from "../session/home";
import type { Ceilings } from "../shared/profile";
import { modelledCeilings, ONE_LAUNCH_MS } from "../costs/card-model/ceilings";
import { knownDevices } from "../devices/device";

/** By file. */
const known = new Map<string, Ceilings>();
let processor: string | undefined;

/** Named after the hardware, because one home folder can be shared by different machines. */
function fileOf(device: string, precision: Precision): string {
  const { kind, description, uuid, javascript } = describeDevice(device);
  processor ??= `${cpus()[0]?.model} × ${availableParallelism()}`;
  const hardware = JSON.stringify([description, uuid, javascript, processor]);
  const hash = createHash("sha256").update(hardware).digest("hex").slice(0, 12);
  // A card's arithmetic can be ten times as fast in 16 bits, so each precision has its own file.
  return join(userCache(), "ceilings", `${kind}-${precision}-${hash}.json`);
}

export function findCeilings(device: string, precision: Precision): Ceilings | undefined {
  const card = knownDevices.get(device)?.card;
  // The profile's precision may be another device's.
  if (card && !card.precisions.includes(precision)) return findCeilings(device, "fp32");
  if (card)
    return {
      name: device,
      source: "modelled",
      precision,
      ...modelledCeilings(card, precision),
      launchMs: ONE_LAUNCH_MS,
    };
  try {
    const file = fileOf(device, precision);
    // Most devices were never measured, and an exception is slow.
    if (!known.has(file) && !existsSync(file)) return undefined;
    const { flopsPerSecond, bytesPerSecond, launchMs } =
      known.get(file) ?? (JSON.parse(readFileSync(file, "utf8")) as Ceilings);
    const usable = [flopsPerSecond, bytesPerSecond, launchMs ?? 1].every(
      (figure) => Number.isFinite(figure) && figure > 0,
    );
    return usable
      ? { name: device, source: "measured", precision, flopsPerSecond, bytesPerSecond, launchMs }
      : undefined;
  } catch {
    return undefined; // Damaged, and `%device bench` writes it again.
  }
}

/** Throws if the cache cannot be written; this kernel still keeps the figures. */
export function saveCeilings(ceilings: Ceilings): void {
  const file = fileOf(ceilings.name, precisionOn(resolve(ceilings.name).device));
  known.set(file, ceilings);
  writeAtomically(file, JSON.stringify(ceilings));
}
