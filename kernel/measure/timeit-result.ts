import { inspect } from "node:util";

/** What `%timeit -o` gives. As in IPython, times are in seconds. They include the wait for the device. */
export interface TimeitResult {
  /** Loops in a run. */
  loops: number;
  /** The number of runs. */
  repeat: number;
  /** Seconds for a loop: the mean of `timings`. */
  average: number;
  /** The standard deviation of `timings`. */
  stdev: number;
  /** Seconds for a loop in the fastest run. */
  best: number;
  /** Seconds for a loop in the slowest run. */
  worst: number;
  /** Seconds for a loop, in each run. */
  timings: number[];
  /** Seconds for each whole run. */
  all_runs: number[];
  /** The part of `average` that passed before the code returned. */
  launch: number;
  /** The modelled cards whose clock gave these times. Empty if they were all measured. */
  modelled: string[];
}

/** Makes the result print as its summary. */
export function describedAs(summary: string, result: TimeitResult): TimeitResult {
  return Object.defineProperties(result, {
    toString: { value: () => summary },
    [inspect.custom]: { value: () => `<TimeitResult : ${summary}>` },
  });
}
