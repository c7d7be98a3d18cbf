// A thread that looks at the runner's current line every few milliseconds. Plain JavaScript announces
// nothing, and reading a clock at every statement would slow a tight loop many times over.

import { parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import { readCard } from "../../hardware/nvidia";
import { EVENTS_SLOT, MODELLED_SLOT, Running, RUNNING_SLOT } from "../../session/position";
import {
  LONGEST_STAY_MS,
  MAX_SAMPLED_LINES,
  NUMBERS_PER_LINE,
  SECOND_STAY_MS,
  TOTAL_MS,
  type SampleJob,
} from "./sample-job";

const MIN_INTERVAL_MS = 1;
const MAX_INTERVAL_MS = 5;
const CARD_INTERVAL_MS = 200;

interface Sampling extends SampleJob {
  slots: Map<number, number>;
  start: number;
  last: number;
  lastCardRead: number;
  /** `earlierMs` is the longest stay on its line before it. */
  stay?: { slot: number; events: number; ms: number; earlierMs: number };
}

const currentSourceLine = workerData as Float64Array;

function begin(job: SampleJob): Sampling {
  const now = performance.now();
  return { ...job, slots: new Map(), start: now, last: now, lastCardRead: now };
}

/** A long run needs fewer samples, and each one takes a core from the ops for a moment. */
function intervalOf({ start, last }: Sampling): number {
  return Math.min(MAX_INTERVAL_MS, Math.max(MIN_INTERVAL_MS, (last - start) / 50));
}

function extendStay(sampling: Sampling, slot: number, ms: number): void {
  const [{ lines }, events] = [sampling, currentSourceLine[EVENTS_SLOT]];
  if (sampling.stay?.slot !== slot || sampling.stay.events !== events)
    sampling.stay = { slot, events, ms: 0, earlierMs: lines[slot + LONGEST_STAY_MS] };
  const { stay } = sampling;
  stay.ms += ms;
  lines[slot + LONGEST_STAY_MS] = Math.max(stay.earlierMs, stay.ms);
  lines[slot + SECOND_STAY_MS] = Math.max(lines[slot + SECOND_STAY_MS], Math.min(stay.earlierMs, stay.ms));
}

function sample(sampling: Sampling): void {
  const { slots, lines, uuid, utilisation } = sampling;
  const [sourceLine, now] = [currentSourceLine[0], performance.now()];
  // A modelled card's clock stands still in the libraries.
  const counts = !currentSourceLine[MODELLED_SLOT] || currentSourceLine[RUNNING_SLOT] !== Running.library;
  if (counts && !slots.has(sourceLine) && slots.size < MAX_SAMPLED_LINES)
    slots.set(sourceLine, NUMBERS_PER_LINE * slots.size);
  const slot = counts ? slots.get(sourceLine) : undefined;
  if (slot !== undefined) {
    lines[slot] = sourceLine;
    lines[slot + TOTAL_MS] += now - sampling.last;
    extendStay(sampling, slot, now - sampling.last);
  }
  sampling.last = now;
  if (!uuid || now - sampling.lastCardRead < CARD_INTERVAL_MS) return;
  sampling.lastCardRead = now;
  const reading = readCard(uuid).utilisation;
  if (reading !== undefined) utilisation.set([utilisation[0] + reading, utilisation[1] + 1]);
}

parentPort!.on("message", (first: SampleJob) => {
  let samplings = [begin(first)];
  while (samplings.length > 0) {
    Atomics.wait(samplings[0].done, 0, 0, intervalOf(samplings.at(-1)!));
    samplings = samplings.filter(({ done }) => Atomics.load(done, 0) === 0);
    samplings.forEach(sample);
    const next = receiveMessageOnPort(parentPort!);
    if (next) samplings.push(begin(next.message as SampleJob));
  }
});
parentPort!.postMessage("ready");
