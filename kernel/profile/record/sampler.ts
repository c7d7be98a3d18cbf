import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { sharedSourceLine, type SourceLine } from "../../session/position";
import { bundlePath } from "../../paths";
import {
  LONGEST_STAY_MS,
  MAX_SAMPLED_LINES,
  NUMBERS_PER_LINE,
  SECOND_STAY_MS,
  TOTAL_MS,
  type SampleJob,
} from "./sample-job";

export interface Samples {
  /** The host's time on each line, whatever it was doing there. */
  msBySourceLine: Map<SourceLine, number>;
  /** The share of that by which a line's longest stay outlasted all its others, as in a stall or work done once. */
  oneOffShares: Map<SourceLine, number>;
  utilisation?: number;
}

/** Starts sampling, and returns the function that stops it. */
export type LineSampler = (uuid?: string) => () => Samples;

let thread: Promise<Worker> | undefined;

/** The thread starts on first use and sleeps between recordings. */
export async function loadSampler(): Promise<LineSampler> {
  const worker = await (thread ??= startThread());
  return (uuid) => {
    const shared = (length: number): Float64Array => new Float64Array(new SharedArrayBuffer(8 * length));
    const done = new Int32Array(new SharedArrayBuffer(4));
    const job: SampleJob = {
      done,
      lines: shared(NUMBERS_PER_LINE * MAX_SAMPLED_LINES),
      uuid,
      utilisation: shared(2),
    };
    worker.postMessage(job);
    return () => stop(job);
  };
}

async function startThread(): Promise<Worker> {
  const worker = new Worker(bundlePath("sampler"), { workerData: sharedSourceLine, execArgv: [] });
  worker.on("error", () => (thread = undefined));
  await once(worker, "message");
  worker.unref();
  return worker;
}

function stop({ done, lines, utilisation }: SampleJob): Samples {
  Atomics.store(done, 0, 1);
  const [msBySourceLine, oneOffShares] = [new Map<SourceLine, number>(), new Map<SourceLine, number>()];
  for (let slot = 0; lines[slot + TOTAL_MS] > 0; slot += NUMBERS_PER_LINE) {
    const [sourceLine, ms] = [lines[slot], lines[slot + TOTAL_MS]];
    msBySourceLine.set(sourceLine, ms);
    oneOffShares.set(sourceLine, (lines[slot + LONGEST_STAY_MS] - lines[slot + SECOND_STAY_MS]) / ms);
  }
  return {
    msBySourceLine,
    oneOffShares,
    utilisation: utilisation[1] > 0 ? utilisation[0] / utilisation[1] : undefined,
  };
}
