// The result of `--compare` and `--sweep`: the same cell, run once for each device and value.

export interface Comparison {
  /** The swept variable. */
  variable?: string;
  /** By value, then by device in the order given. */
  runs: ComparedRun[];
  crossovers: Crossover[];
}

export interface ComparedRun {
  device: string;
  simulated: boolean;
  caveat?: string;
  value?: number | string | boolean;
  /** Why it has no figures, such as running out of memory. */
  error?: string;
  /** After the warm-up run. */
  wallMs?: number;
  warmUpMs?: number;
  h2dBytes?: number;
  d2hBytes?: number;
  copyMs?: number;
  /** Above what was live when the run began. */
  peakBytes?: number;
  utilisation?: number;
  energyJoules?: number;
  /** In the currency of `--price`. */
  cost?: number;
  /** Of the last value, from the first device's. */
  difference?: Difference;
}

export type Difference =
  /** `relative` is `absolute` over the largest magnitude in the first device's value. */
  | { kind: "numeric"; absolute: number; relative: number }
  | { kind: "equal" }
  | { kind: "unequal"; reason: string }
  | { kind: "no value" };

/** Between two neighbouring values, `faster` overtakes `slower`. */
export interface Crossover {
  faster: string;
  slower: string;
  after: number;
  before: number;
  /** Interpolated, so an estimate. */
  at: number;
}

/** For each numeric value that several devices were timed at, their runs with the fastest first. */
export function contestsOf(runs: readonly ComparedRun[]): ComparedRun[][] {
  const timed = runs.filter((run) => typeof run.value === "number" && run.wallMs !== undefined);
  return [...new Set(timed.map((run) => run.value))]
    .map((value) => timed.filter((run) => run.value === value).sort((a, b) => a.wallMs! - b.wallMs!))
    .filter((contest) => contest.length > 1);
}

/** False if the best two times are within 10%, which is as close as repeats of one run usually come. */
export function hasWinner([first, second]: readonly ComparedRun[]): boolean {
  return second.wallMs! > 1.1 * first.wallMs!;
}
