// The main thread's side of an interrupt. The watchdog sets a flag, and running code throws when it sees it.
// Code that is awaiting is abandoned, and throws if it resumes later.

import { Worker } from "node:worker_threads";
import { enterJob } from "../hardware/windows";
import { gauges } from "../session/gauges";
import { InterruptError, interruptFlag } from "../session/interrupt";
import { bundlePath } from "../paths";
import { ANSWERED, RUNNING, UNWIND, INTERRUPTED, type WatchdogData } from "./watchdog-state";

/** How long a waiting cell gets to wake and run its `finally` blocks. */
const GRACE_MS = 100;

/** One execution. Async functions remember the one that called them. */
export interface RunToken {
  stopped: boolean;
}

const state = new Int32Array(new SharedArrayBuffer(12));
/** Rejects each promise that `interruptible` is guarding, the innermost last. */
const waits = new Set<() => void>();

export const current: { run: RunToken } = { run: { stopped: false } };

export function stop(): never {
  throw new InterruptError();
}

export function startWatchdog(): Worker {
  // The watchdog signals the whole process group, to stop a cell's child processes.
  process.on("SIGINT", () => {});
  Object.defineProperty(process, UNWIND, { value: unwindAsyncStack });
  const workerData: WatchdogData = { state, interruptFlag, gauges, job: enterJob() };
  const watchdog = new Worker(bundlePath("watchdog"), {
    workerData,
    execArgv: [],
    stdout: true,
    stderr: true,
  });
  watchdog.on("message", (serial: number) => {
    Atomics.add(state, ANSWERED, 1);
    const running = Atomics.load(state, RUNNING);
    if (running !== Atomics.load(state, INTERRUPTED)) Atomics.store(interruptFlag, 0, 0);
    else if (running === serial && !current.run.stopped) answer(serial);
  });
  return watchdog;
}

export function beginRun(serial: number): void {
  current.run = { stopped: false };
  Atomics.store(state, RUNNING, serial);
  Atomics.store(interruptFlag, 0, Atomics.load(state, INTERRUPTED) === serial ? 1 : 0);
}

/** Returns whether the run was interrupted. */
export function endRun(): boolean {
  Atomics.store(state, RUNNING, 0);
  const interrupted = Atomics.exchange(interruptFlag, 0, 0) !== 0;
  current.run.stopped ||= interrupted;
  current.run = { stopped: false };
  waits.clear();
  return interrupted;
}

/** Settles as the promise does, unless an interrupt gives up on it first. */
export function interruptible<T>(promise: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const abandon = (): void => reject(new InterruptError());
    waits.add(abandon);
    void promise.then(resolve, reject).finally(() => waits.delete(abandon));
  });
}

function answer(serial: number): void {
  current.run.stopped = true;
  // The innermost first, so that each magic around the code can clean up.
  const abandonInnermost = (): void => {
    const abandon = [...waits].at(-1);
    if (!abandon || serial !== Atomics.load(state, RUNNING)) return;
    waits.delete(abandon);
    abandon();
    setTimeout(abandonInnermost, GRACE_MS);
  };
  setTimeout(abandonInnermost, GRACE_MS);
}

/** Node aborts if execution ends with async contexts still entered. Its fatal-error path clears them. */
function unwindAsyncStack(): void {
  const marker = new InterruptError();
  (process as unknown as { _fatalException(error: Error): void })._fatalException(marker);
}
