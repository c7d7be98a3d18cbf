// Tells whether other programs hold the processor, in which case a measured time says little about the code.
import { existsSync, readFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { sum } from "d3-array";

/** The system counts each core's time in steps of about 10 ms. */
const MIN_WINDOW_MS = 100;
/** A large server need not be empty. It is enough that nearly this many cores are there to be had. */
const CORES_WANTED = 4;
const MIN_FREE_SHARE = 0.7;
const MAX_DELAYED_SHARE = 0.4;

/** Only Linux has it. It also shows a container's quota and a crowded set of cores, which the machine's totals hide. */
const SCHEDULER_FILE = "/proc/thread-self/schedstat";

export interface Load {
  ms: number;
  /** Of all cores: their whole time, and the part that was idle or this process's. */
  coreMs: number;
  freeMs: number;
  /** This process's CPU time. */
  ownMs: number;
  /** For how long this thread was ready to run, and had no core. */
  delayedMs: number;
}

export function isBusy(
  { ms, coreMs, freeMs, ownMs, delayedMs }: Load,
  cores = availableParallelism(),
): boolean {
  // Some sandboxes report no times for their cores.
  const isCounted = ms >= MIN_WINDOW_MS && coreMs > ms / 2;
  const lacksCores = isCounted && freeMs / ms < MIN_FREE_SHARE * Math.min(cores, CORES_WANTED);
  // A process that still had most of a core was delayed by its own threads, such as V8's compiler.
  const isDelayed =
    ms >= MIN_WINDOW_MS / 4 && delayedMs > MAX_DELAYED_SHARE * ms && ownMs < MIN_FREE_SHARE * ms;
  return lacksCores || isDelayed;
}

/** Returns the function that tells whether the machine was busy since its last call that had enough to go by. */
export function watchLoad(): () => boolean {
  let start = readLoad();
  return () => {
    const [before, end] = [start, readLoad()];
    const since = (key: keyof Load): number => end[key] - before[key];
    if (since("ms") >= MIN_WINDOW_MS) start = end;
    return isBusy({
      ms: since("ms"),
      coreMs: since("coreMs"),
      freeMs: since("freeMs"),
      ownMs: since("ownMs"),
      delayedMs: since("delayedMs"),
    });
  };
}

function readLoad(): Load {
  const cores = cpus().map(({ times }) => times);
  const { user, system } = process.cpuUsage();
  const ownMs = (user + system) / 1e3;
  return {
    ms: performance.now(),
    coreMs: sum(cores.flatMap(Object.values)),
    freeMs: sum(cores, ({ idle }) => idle) + ownMs,
    ownMs,
    delayedMs: existsSync(SCHEDULER_FILE)
      ? Number(readFileSync(SCHEDULER_FILE, "utf8").split(" ")[1]) / 1e6
      : 0,
  };
}
