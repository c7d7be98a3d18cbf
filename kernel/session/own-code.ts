// Tells the user's own JavaScript from the libraries', and adds up its heavy stretches for a modelled host.
// A stretch starts at a line's store, and ends at a call into a library, an `await`, or a return to a library.
import { GCProfiler } from "node:v8";
import { Running, sharedSourceLine, RUNNING_SLOT } from "./position";
import { threadCpuMs } from "./thread-time";

/** A stretch with less CPU time than this only drives tensors, and a launch's cost covers it. */
const HEAVY_MS = 1;
/** Reading the CPU's and the collector's times is slow, so a reading serves the stretches that start this soon. */
const READING_LASTS_MS = 0.5;
/** The collector's log grows until it is read. */
const MAX_LOG_MS = 1000;

/** Present while stretches are timed. */
let collections: GCProfiler | undefined;
let reading = { at: -Infinity, cpuMs: 0 };
let stretchStart = 0;
let heavyMs = 0;

export function isInOwnCode(): boolean {
  return sharedSourceLine[RUNNING_SLOT] === Running.ownCode;
}

export function enterOwnCode(): void {
  if (isInOwnCode()) return;
  if (collections) startStretch();
  sharedSourceLine[RUNNING_SLOT] = Running.ownCode;
}

export function leaveOwnCode(next: Running = Running.library): void {
  if (collections && isInOwnCode()) endStretch();
  sharedSourceLine[RUNNING_SLOT] = next;
}

export function timeOwnCode(on: boolean): void {
  if (on === (collections !== undefined)) return;
  collections?.stop();
  collections = undefined;
  if (!on) return;
  reading = { cpuMs: threadCpuMs(), at: (stretchStart = performance.now()) };
  collections = new GCProfiler();
  collections.start();
}

/** The CPU time of all heavy stretches so far, without the garbage collector's. */
export function ownCodeMs(): number {
  if (!collections) return heavyMs;
  if (isInOwnCode()) endStretch();
  if (isInOwnCode() || performance.now() - reading.at > MAX_LOG_MS) startStretch();
  return heavyMs;
}

function startStretch(): void {
  if (performance.now() - reading.at > READING_LASTS_MS) read();
  stretchStart = performance.now();
}

function endStretch(): void {
  if (performance.now() - stretchStart < HEAVY_MS) return;
  // A longer gap means that the system paused the thread, which took no CPU time.
  const gapMs = Math.min(stretchStart - reading.at, READING_LASTS_MS);
  const withCollectorMs = threadCpuMs() - reading.cpuMs - gapMs;
  const cpuMs = withCollectorMs - read();
  if (cpuMs >= HEAVY_MS) heavyMs += cpuMs;
}

/** Returns the collector's time since the last reading. */
function read(): number {
  const { statistics } = collections!.stop();
  collections!.start();
  const collectorMs = statistics.reduce((sum, { cost }) => sum + cost / 1e3, 0);
  reading = { cpuMs: threadCpuMs(), at: performance.now() };
  return collectorMs;
}
