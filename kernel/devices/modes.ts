export interface Modes {
  /** Wait for each op, so that its error is thrown by the line that launched it. */
  sync: boolean;
  /** Stop at the first op that makes NaN or Infinity. */
  nan: boolean;
  /** An implicit transfer is an error. */
  strict: boolean;
  /** What to do about a line that blocks on a device. */
  waits: "allow" | "warn" | "error";
}

export const DEFAULT_MODES: Readonly<Modes> = { sync: false, nan: false, strict: false, waits: "allow" };

/** In force now, `%%device` included. Change them with `setModes`. */
export const modes: Modes = { ...DEFAULT_MODES };
