// The messages about the kernel's current state, between the extension, the supervisor and the runner.

export const COMM_TARGET = "devicelab.live.v1";

/** A tab that crashed cannot close its comm, and must not keep the kernel sampling. */
export const WATCH_LEASE_MS = 60_000;

export interface DeviceSummary {
  name: string;
  description: string;
  simulated: boolean;
  /** A WebGPU adapter that is not hardware. */
  software?: boolean;
  /** No native library is behind it. */
  javascript?: boolean;
  available: boolean;
  reason?: string;
  remedy?: string;
  limitBytes?: number;
  totalBytes?: number;
}

/** A card that can be modelled: "t4" and "T4". */
export interface CardSummary {
  id: string;
  name: string;
}

export type DeviceTraits = Pick<DeviceSummary, "name" | "simulated" | "software" | "javascript">;

export interface Choice {
  device?: string;
  sync?: boolean;
}

export interface KernelState {
  type: "state";
  /** Absent while DEVICELAB_DEVICE names one that is not available. */
  device?: DeviceSummary;
  sync: boolean;
  liveBytes: Record<string, number>;
  /** A cell has just ended, so this is not the temporary state of a `%%device` or `withDevice`. */
  afterCell?: boolean;
}

export interface CopyTotals {
  h2d: number;
  d2h: number;
  d2d: number;
}

export interface CellCost {
  cell: number;
  /** The notebook's id of the cell. */
  id: string;
  ms: number;
  /** The modelled cards that the cell used. If there is one, `ms` is on its clock. */
  modelledCards: string[];
  /** Where it made tensors, or else the current device. */
  devices: DeviceTraits[];
  copiedBytes: CopyTotals;
  memoryChangeBytes: number;
}

export interface CardSample {
  /** From 0 to 1. Like the rest, it is the whole card's, other programs included. */
  utilisation?: number;
  powerWatts?: number;
  usedBytes?: number;
  totalBytes?: number;
}

export interface Sample {
  type: "sample";
  /** Milliseconds on the supervisor's monotonic clock. */
  time: number;
  /** `peakBytes` is the most since the previous sample. */
  memory: Record<string, { liveBytes: number; peakBytes: number }>;
  /** Since the runner started. */
  copiedBytes: CopyTotals;
  cards: Record<string, CardSample>;
}

/** Answered by the runner's main thread, and so only between cells. */
export type RunnerRequest = { type: "state" } | { type: "devices" } | ({ type: "choose" } & Choice);

export type RunnerReport =
  | KernelState
  | { type: "costs"; costs: CellCost[] }
  | { type: "devices"; devices: DeviceSummary[]; cards: CardSummary[] }
  | { type: "chosen"; choice: Choice }
  | { type: "refused"; message: string };

/** `everyMs` of 0 stops the samples. So does `WATCH_LEASE_MS` without another request. */
export type LiveRequest = RunnerRequest | { type: "watch"; everyMs: number };

/** `picked` tells a page that has just opened what was picked before. */
export type LiveReport = RunnerReport | Sample | { type: "picked"; choice: Choice };

/** What the user has picked in the menu and no cell has changed since, once `report` is taken into account. */
export function updatePicked(picked: Choice, report: LiveReport): Choice {
  if (report.type === "chosen" || report.type === "picked") return { ...picked, ...report.choice };
  const kept = { ...picked };
  if (report.type === "refused") delete kept.device;
  if (report.type === "state" && report.afterCell) {
    if (report.device?.name !== kept.device) delete kept.device;
    if (report.sync !== kept.sync) delete kept.sync;
  }
  return kept;
}
