// The one clock of devices, profiles and measurements, in milliseconds. It follows the device in use. For a
// measured device it is real time. For a modelled card it moves only by what the model gives, by the user's own
// heavy JavaScript, and while the process has nothing to do but await.
import { performance } from "node:perf_hooks";
import { ownCodeMs, timeOwnCode } from "./own-code";
import { MODELLED_SLOT, sharedSourceLine } from "./position";

/** What a modelled host takes from this machine. */
export interface OwnTime {
  javascriptMs: number;
  awaitMs: number;
}

export interface Elapsed {
  /** Real time, unless `modelled` names a device. */
  ms: number;
  realMs: number;
  /** The modelled devices that moved the clock. */
  modelled: string[];
}

let reading = performance.now();
let realAtReading = reading;
/** Undefined while the user's own time is not being taken. */
let ownAtReading: number | undefined;
let isModelled = false;
let keepsOwnTime = false;

let advances = 0;
/** By modelled device: the count of `advances` when it last moved the clock. */
const lastAdvance = new Map<string, number>();

/** An await with less idle time than this only let a library work. */
const MIN_IDLE_MS = 1;
let awaiting: { at: number; own: number; idle: number; advances: number } | undefined;
/** The time of awaits in which the process was not idle, but that would have passed all the same. */
let overlappedMs = 0;

export function now(): number {
  const real = performance.now();
  const own = ownAtReading === undefined ? undefined : ownMs();
  reading += isModelled ? own! - ownAtReading! : real - realAtReading;
  realAtReading = real;
  ownAtReading = own;
  return reading;
}

/** Converts a reading of `performance.now()` that was taken since a modelled card was last used. */
export function fromRealTime(ms: number): number {
  return ms + reading - realAtReading;
}

export function advance(ms: number, device: string): void {
  reading += ms;
  lastAdvance.set(device, ++advances);
}

/** Call before work on a device. The time since the last reading led up to that work, and is counted its way. */
export function useClock(kind: "modelled" | "real"): void {
  if (kind === "modelled") takeOwnTime();
  else if (ownAtReading !== undefined && !keepsOwnTime) {
    ownAtReading = undefined;
    timeOwnCode(false);
  }
  isModelled = kind === "modelled";
  sharedSourceLine[MODELLED_SLOT] = Number(isModelled);
}

/** Call before a timing, so that all of it is modelled if the first device that it uses is. */
export function startClock(kind: "modelled" | "real"): void {
  awaiting = undefined;
  now();
  useClock(kind);
  takeOwnTime();
}

/** While it is on, the user's own time is taken on the real clock too. */
export function keepOwnTime(on: boolean): void {
  keepsOwnTime = on;
}

/** Returns the function that gives the user's own time since. */
export function watchOwnTime(): () => OwnTime {
  const [javascriptMs, awaitMs] = [ownCodeMs(), idleMs()];
  return () => ({ javascriptMs: ownCodeMs() - javascriptMs, awaitMs: idleMs() - awaitMs });
}

/** Returns the function that gives the time since. */
export function startStopwatch(): () => Elapsed {
  const [before, start, realStart] = [advances, now(), performance.now()];
  return () => {
    const [ms, realMs] = [now() - start, performance.now() - realStart];
    const modelled = [...lastAdvance].flatMap(([device, count]) => (count > before ? device : []));
    return { ms: modelled.length > 0 ? ms : realMs, realMs, modelled };
  };
}

/** For modelled work that only answers a question. The returned function hides it from earlier stopwatches. */
export function startWhatIf(): () => void {
  const before = new Map(lastAdvance);
  return () => {
    for (const device of lastAdvance.keys()) lastAdvance.set(device, before.get(device) ?? 0);
  };
}

/** Call when the user's code gives way at an `await`. */
export function startAwait(): void {
  awaiting = isModelled ? { at: performance.now(), own: ownMs(), idle: idleMs(), advances } : undefined;
}

/** A timer also runs while garbage is collected or the process is paused, so an await that only waits counts in full. */
export function endAwait(): void {
  const start = awaiting;
  awaiting = undefined;
  if (!start || !isModelled || advances !== start.advances || idleMs() - start.idle < MIN_IDLE_MS) return;
  overlappedMs += Math.max(0, performance.now() - start.at - (ownMs() - start.own));
}

function takeOwnTime(): void {
  if (ownAtReading !== undefined) return;
  now();
  timeOwnCode(true);
  ownAtReading = ownMs();
}

function ownMs(): number {
  return ownCodeMs() + idleMs();
}

function idleMs(): number {
  return performance.nodeTiming.idleTime + overlappedMs;
}
