// Tells the observers, and the live gauges, what happened.
import { gaugeCopy } from "../session/gauges";
import { cursor, EVENTS_SLOT, sharedSourceLine, type SourceLine } from "../session/position";
import {
  observers,
  SMALL_UPLOAD_BYTES,
  type OpEvent,
  type TransferEvent,
  type WaitEvent,
  type CollectiveEvent,
} from "./observer";
import { now } from "../session/clock";

/** Where a modelled clock has not moved, a start that was worked out can still differ in its last digit. */
const ROUNDING_MS = 1e-6;

let announcedMs = 0;
let launchedMs = 0;

/** A clock that stands still during announced copies, waits and set-up. */
export function launchClock(time = now()): number {
  return time - announcedMs;
}

/** The start to announce for the time since a reading of `launchClock`, less what was announced meanwhile. */
export function startOfRest(clock: number): number {
  return clock + announcedMs;
}

export function announceInternalCopy(direction: "h2d" | "d2h", bytes: number, start: number): void {
  const event = { direction, bytes, sourceLine: cursor.sourceLine, start, ms: elapsed(start) };
  for (const observer of observers) observer.internalCopy?.(event);
}

/** A copy from `start` until now. Nothing is announced between `cpu` and the host, which are one. */
export function announceTransfer(
  from: string,
  to: string,
  bytes: number,
  start: number,
  implicit = false,
): void {
  if (from === to) return;
  announceCopy({ from, to, bytes, sourceLine: cursor.sourceLine, start, ms: elapsed(start), implicit });
}

/** For a copy whose line and times are known afterwards. */
export function announceCopy(copy: Omit<TransferEvent, "direction" | "small">): void {
  const direction = copy.from === "cpu" ? "h2d" : copy.to === "cpu" ? "d2h" : "d2d";
  const small = direction === "h2d" && copy.bytes <= SMALL_UPLOAD_BYTES;
  if (!small) gaugeCopy(direction, copy.bytes);
  sharedSourceLine[EVENTS_SLOT]++;
  for (const observer of observers) observer.transfer?.({ ...copy, direction, small });
}

export function announceCollective(event: CollectiveEvent): void {
  for (const observer of observers) observer.collective?.(event);
}

export function announceArrival(device: string, exposedMs: number): void {
  for (const observer of observers) observer.copyArrived?.(device, exposedMs);
}

export function announceWait(device: string, cause: WaitEvent["cause"], start: number): void {
  if (observers.length > 0)
    announceWaitEvent({ device, cause, sourceLine: cursor.sourceLine, start, ms: elapsed(start) });
}

/** Returns the function that announces the wait, without the time that was already counted as copies. */
export function startInputWait(device: string, sourceLine: SourceLine): () => void {
  const [clock, launchedBefore] = [launchClock(), launchedMs];
  return () => {
    if (observers.length === 0) return;
    const start = startOfRest(clock);
    const ms = elapsed(start);
    const opsMs = Math.min(ms, launchedMs - launchedBefore);
    announceWaitEvent({ device, cause: "input", sourceLine, start, ms, opsMs });
  };
}

/** For a wait whose line and times are known afterwards. */
export function announceWaitEvent(event: WaitEvent): void {
  for (const observer of observers) observer.wait?.(event);
}

export function announceSetup(what: string, start: number, sourceLine = cursor.sourceLine): void {
  const ms = elapsed(start);
  for (const observer of observers) observer.setup?.(what, sourceLine, start, ms);
}

/** Does work that only profiling needs, and that a profile therefore leaves out. */
export function asOverhead<T>(work: () => T): T {
  const start = now();
  try {
    return work();
  } finally {
    const ms = now() - start;
    for (const observer of observers) observer.overhead?.(start, ms);
  }
}

/** Runs work that `cpu` does on a tensor's memory outside any op. */
export function onHostMemory<T>(bytes: number, work: () => T): T {
  if (!observers.some((observer) => observer.hostMemory)) return work();
  const start = now();
  const result = work();
  for (const observer of observers) observer.hostMemory?.(bytes, now() - start);
  return result;
}

export function announceOp(event: OpEvent): void {
  launchedMs += event.launchMs;
  sharedSourceLine[EVENTS_SLOT]++;
  for (const observer of observers) observer.op?.(event);
}

export function announceOpTime(event: OpEvent, start: number, ms: number): void {
  for (const observer of observers) observer.opTimed?.(event, start, ms);
}

function elapsed(start: number): number {
  const ms = now() - start;
  if (Math.abs(ms) < ROUNDING_MS) return 0;
  announcedMs += ms;
  return ms;
}
