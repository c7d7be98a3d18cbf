// When the machine's own memory runs short. The system would then end the kernel, with all its variables, so
// orphans are freed whatever `%memory auto` says.
import { freemem } from "node:os";
import { getHeapStatistics } from "node:v8";
import { noteOncePerCell } from "../../session/output";
import { platform } from "../../session/platform";
import { formatBytes } from "../../shared/format/units";
import { KINDS } from "../catalogue/kinds";
import { machineBytes, processorCapacity } from "../catalogue/properties";
import { type Device, knownDevices } from "../device";
import { TENSOR_OVERHEAD_BYTES, tensorRecords } from "./tensors";

/** For the type checker's process, the next op's work and the search itself. */
const RESERVE_BYTES = 500e6;
/** Less than this is not what fills a machine, so its count stays exact whatever other programs take. */
const MIN_LOAD_BYTES = 100e6;
const MIN_STEP_BYTES = 32e6;

/** The machine is looked at when the load passes this. */
let lookAt = 0;

/** Whether it is short now, or would be with `wanted` bytes more on `device`. */
export function isShort(device?: Device, wanted = 0): boolean {
  const more = device && takesMachineMemory(device) ? wanted : 0;
  const load = machineLoad() + more;
  return (
    load > processorCapacity() / 2 ||
    tensorRecords.size * TENSOR_OVERHEAD_BYTES > getHeapStatistics().heap_size_limit ||
    (load > MIN_LOAD_BYTES && freeBytes() - more < RESERVE_BYTES)
  );
}

/** Calls `free` if the load has grown and the machine is short. Cheap enough for every new tensor. */
export function relieveIfGrown(free: () => void): void {
  if (machineLoad() <= lookAt) return;
  const wasShort = isShort();
  if (wasShort) free();
  const load = machineLoad();
  // If variables really hold that much, a search at every step would find nothing and take long.
  const room = wasShort ? Math.min(processorCapacity() - load, freeBytes(), load) : 0;
  lookAt = load + Math.max(MIN_STEP_BYTES, room / 2);
}

/** Other programs may have grown since the last cell. */
export function lookSooner(): void {
  lookAt = Math.min(lookAt, machineLoad() + MIN_STEP_BYTES);
}

/** Runs `free`, and tells the user if it freed anything. */
export function noteFreed(free: () => boolean): boolean {
  const before = machineLoad();
  if (!free()) return false;
  noteOncePerCell(
    "shortage",
    () =>
      `this machine's memory was running short, so about ${formatBytes(before - machineLoad())} that no variable ` +
      "reaches was freed, and more will be as needed. Memory figures no longer show the whole leak. " +
      "Wrap each step in tf.tidy.",
  );
  return true;
}

function machineLoad(): number {
  let load = tensorRecords.size * TENSOR_OVERHEAD_BYTES;
  for (const device of knownDevices.values()) if (takesMachineMemory(device)) load += device.liveBytes;
  return load;
}

/** A real card that fills gives an error, and nothing is lost. WebGPU states no capacity for one. */
function takesMachineMemory({ engine, row, capacityBytes }: Device): boolean {
  return !engine?.lacksValues && row !== KINDS.cuda && capacityBytes < Infinity;
}

/** A container's own count would not do: it takes cached files for memory in use. */
function freeBytes(): number {
  return Math.min(
    machineBytes() - process.memoryUsage.rss(),
    platform.tellsFreeMemory ? freemem() : Infinity,
  );
}
