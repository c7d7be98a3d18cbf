// Memory limits, and the error that says what filled them.
import type { Value } from "../../core/engine";
import { UsageError } from "../../session/errors";
import { cacheVariables } from "../../session/origin";
import { cursor, describeSourceLine } from "../../session/position";
import { textTable } from "../../shared/format/text-table";
import { formatBytes, parseBytes, plural } from "../../shared/format/units";
import { autoFree, reclaim } from "./auto-free";
import { bytesOnCard, type Device } from "../device";
import { OutOfMemoryError, whereLine } from "../errors";
import { KINDS, type KindRow } from "../catalogue/kinds";
import { markReported } from "./leaks";
import type { Allocation } from "./ledger";
import { findOrphans, releasableBytes } from "./orphans";
import { nameTensors, storedTensors, tensorOf } from "./tensors";

const MAX_SHOWN = 5;

/** The limit that whoever started the kernel set for every device. `%device limit` can only lower it. */
export function imposedLimit(): number | undefined {
  const text = process.env.DEVICELAB_MEMORY_LIMIT?.trim();
  if (!text || text.toLowerCase() === "off") return undefined;
  const bytes = parseBytes(text);
  if (!bytes)
    throw new UsageError(`DEVICELAB_MEMORY_LIMIT is "${text}". Write a size such as 512MB or 2GiB.`);
  // A large number with no unit counts bytes. A small one was surely meant as MB or GB.
  if (bytes < 1e6 && !/[a-z]$/i.test(text))
    throw new UsageError(`DEVICELAB_MEMORY_LIMIT is "${text}", with no unit. Write ${text}MB or ${text}GB.`);
  return bytes;
}

/** That limit protects the machine's memory, of which `meta` takes none. */
export function imposedLimitOn(row: KindRow): number | undefined {
  return row === KINDS.meta ? undefined : imposedLimit();
}

/** Throws unless the device has room for this much more. `inUse` is as for `reclaim`. */
export function reserve(device: Device, bytes: number, inUse?: Value): void {
  if (bytes > 0 && !hasRoom(device, bytes) && !makeRoom(device, bytes, inUse))
    throw outOfMemory(device, bytes);
}

/** Frees the orphans, if `reclaim` may. Returns whether that left room for this much more. */
export function makeRoom(device: Device, bytes: number, inUse?: Value): boolean {
  return reclaim(inUse, device, bytes) && hasRoom(device, bytes);
}

function hasRoom(device: Device, bytes: number): boolean {
  const wanted = bytesOnCard(device) + bytes;
  return wanted <= device.capacityBytes && wanted <= (device.first.limitBytes ?? Infinity);
}

/** `refusal` is the library's own message, if the library failed before our limit was reached. */
export function outOfMemory(
  device: Device,
  bytes: number | undefined,
  refusal?: string,
  sourceLine = cursor.sourceLine,
): OutOfMemoryError {
  // An allocation that fails in a queue cannot be tried again, but the next one may find room.
  reclaim();
  const limit = Math.min(device.first.limitBytes ?? Infinity, device.capacityBytes);
  const asked = bytes === undefined ? "more memory" : formatBytes(bytes);
  const lines = [
    `${device.label} cannot allocate ${asked}: ${formatBytes(bytesOnCard(device))} is in use` +
      (limit < Infinity ? `, and the limit is ${formatBytes(limit)}` : "") +
      whereLine("asked at", sourceLine),
    ...(refusal
      ? [`The device itself refused; other programs may be using its memory. It said: ${refusal}`]
      : []),
    ...largestTensors(device),
    describeOrphans(device),
    "Use a smaller batch, wrap each step in tf.tidy, or dispose of tensors; %memory lists them.",
    ...otherRemedies(device),
  ];
  return new OutOfMemoryError(lines.join("\n"));
}

/** For what a smaller batch may not be enough. */
function otherRemedies(device: Device): string[] {
  if (device.count > 1)
    return [
      'Each card keeps all the weights, gradients and optimizer state that are not sharded. If those fill it, give dataParallel { shard: "all" } and enough cards.',
    ];
  const isGenerating = [...storedTensors()].some(([record]) => cacheVariables.has(tensorOf(record)!));
  return isGenerating
    ? [
        'The KV cache grows with the prompts and their length. To make room for it, try quantize(model, "int8").',
      ]
    : [];
}

/**
 * The failing code still holds its tensors now, and may have lost them when the user reads this. That
 * depends on where the error is caught, so the advice must be true in both cases.
 */
function describeOrphans(device: Device): string {
  const held = "was held by variables, by the running code or by an open tf.tidy";
  const leftBehind = "any tensors that the failed code leaves behind";
  if (autoFree.on) return `%memory auto is on, so all of it ${held}. It will free ${leftBehind}.`;
  const orphans = findOrphans();
  markReported(orphans);
  const bytes = releasableBytes(orphans, device);
  return bytes === 0
    ? `All of it ${held}. %memory free releases ${leftBehind}.`
    : `%memory free would release ${formatBytes(bytes)} that no variable reaches, and also ${leftBehind}. ` +
        "%memory auto on does that for you.";
}

function largestTensors(device: Device): string[] {
  const names = nameTensors();
  const buffers = new Map<Allocation, { name?: string; type: string }>();
  for (const [record, { allocation, value }] of storedTensors()) {
    if (allocation.device.first !== device.first || buffers.get(allocation)?.name) continue;
    buffers.set(allocation, {
      name: names.get(tensorOf(record)!),
      type: `${value.dtype}[${value.shape.join(", ")}]`,
    });
  }
  if (buffers.size === 0) return [];
  const rows = [...buffers]
    .sort(([a], [b]) => b.bytes - a.bytes)
    .slice(0, MAX_SHOWN)
    .map(([{ bytes, sourceLine }, { name = "(no variable)", type }]) => [
      `  ${name}`,
      formatBytes(bytes),
      type,
      describeSourceLine(sourceLine),
    ]);
  return [`The largest of ${plural(buffers.size, "live tensor")}:`, textTable(rows, "lr")];
}
