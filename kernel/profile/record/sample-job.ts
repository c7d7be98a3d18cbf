// What the runner shares with the sampling thread for one recording.

export const MAX_SAMPLED_LINES = 2048;
/** A line's numbers, after the line itself. A stay is a run of samples on it, with no op or copy in between. */
export const [TOTAL_MS, LONGEST_STAY_MS, SECOND_STAY_MS, NUMBERS_PER_LINE] = [1, 2, 3, 4];

export interface SampleJob {
  /** Set to 1 when the recording ends. */
  done: Int32Array;
  /** The numbers of each line, in order of appearance. */
  lines: Float64Array;
  /** A card to read, and the sum and the count of its utilisation readings. */
  uuid?: string;
  utilisation: Float64Array;
}
