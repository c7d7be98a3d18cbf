// The memory that the runner's main thread shares with its watchdog.

export interface WatchdogData {
  state: Int32Array;
  interruptFlag: Int32Array;
  gauges: Float64Array;
  /** On Windows, the job that stands in for a process group. */
  job?: number;
}

/** In `state`: the serial of the running execution, or 0. */
export const RUNNING = 0;
/** The serial of the last execution that the user interrupted. */
export const INTERRUPTED = 1;
/** Rises whenever the main thread's event loop takes notice of an interrupt. */
export const ANSWERED = 2;

/** The method of `process` to call before ending the main thread's JavaScript by force. */
export const UNWIND = "_devicelabUnwind";
