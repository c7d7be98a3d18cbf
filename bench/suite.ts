// What a benchmark suite is. Each bench/NAME.bench.ts exports one as `suite`.

export interface SuiteOptions {
  /** From `--device`; "cpu" by default. */
  device: string;
  /** Fewer repeats, to see that the suite runs. */
  quick: boolean;
}

/** A figure that could not be taken, such as that of a peer which is not installed. */
export interface Missing {
  missing: string;
}

export interface Row {
  measure: string;
  /** Lower is better in every unit. */
  unit: string;
  value: number | Missing;
  /** The same measure of other programs, or of another way to do it, from the same run. */
  peers?: Record<string, number | Missing>;
  /** The `spread` of the rounds behind each figure, by peer, and under "value" for ours. */
  spreads?: Record<string, number>;
  /** A bound on the ratio to that peer, or on the value itself where none is named. */
  target?: { peer?: string; atMost: number };
}

export interface Suite {
  summary: string;
  run(options: SuiteOptions): Promise<Row[]>;
}

/** Where there is a target. Fifteen rounds leave a ratio uncertain by a tenth on a shared machine. */
export const JUDGED_ROUNDS = 30;

/** Long enough for the last contender's idle threads to stop spinning. */
export const SETTLE_MS = 50;

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Half the range of the middle half of the values, as a share of their median. */
export function spread(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const quarter = sorted.length >> 2;
  return (sorted.at(-1 - quarter)! - sorted[quarter]) / 2 / median(values);
}

/** The median of each contender's figures. They take turns, so a busy machine slows them alike. */
export async function interleave<Name extends string>(
  rounds: number,
  contenders: Record<Name, () => number | Promise<number>>,
): Promise<Record<Name, number>> {
  const runs = (Object.keys(contenders) as Name[]).map((name) => ({ name, figures: [] as number[] }));
  for (let round = 0; round < rounds; round++) {
    for (const { name, figures } of runs) figures.push(await contenders[name]());
  }
  return Object.fromEntries(runs.map(({ name, figures }) => [name, median(figures)])) as Record<Name, number>;
}
