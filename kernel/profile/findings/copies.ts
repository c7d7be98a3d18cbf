// Findings about data that crosses between the host and a device.

import { greatest, sum } from "d3-array";
import type { SourceLine } from "../../session/position";
import { DIRECTIONS, type Profile, type TransferTotal } from "../../shared/profile";
import { formatBytes, formatMs, formatShare, plural } from "../../shared/format/units";
import { allShapes } from "../record/assemble";
import { copyMsBetweenCards } from "./load";
import { modelCallAt } from "./remedies";
import { type Evidence, finding, type Rule, worst } from "./rule";

const MIN_STALLS = 10;
/** A wait is part of the inner loop if it comes more often than once in this many steps. */
const STEPS_PER_STALL = 4;
const MANY_UPLOADS = 100;
/** Below this size, most of a copy's time is its fixed cost. */
const SMALL_COPY_BYTES = 1e4;

export const syncInLoop: Rule = (evidence) => {
  const steps = countSteps(evidence);
  const stalling = evidence.lines.filter(
    ({ stalls, sourceLine }) =>
      stalls >= MIN_STALLS && stalls * STEPS_PER_STALL > steps && !readsByEpoch(evidence, sourceLine),
  );
  return worst(stalling, (line) => line.stalls).map(({ sourceLine, waits, waitMs, copyMs }) =>
    finding(
      "sync-in-loop",
      sourceLine,
      `Waits for the device ${plural(waits, "time")}, ${formatMs(waitMs)} in all, and each wait empties its queue. ${adviseOnReads(evidence, sourceLine)}`,
      evidence.profile.modelled !== undefined && waitMs + copyMs < 0.1 * evidence.steadyMs,
    ),
  );
};

/** `fit` reads its loss after each epoch, however few steps that has, and its caller cannot prevent it. */
function readsByEpoch(evidence: Evidence, sourceLine: SourceLine): boolean {
  const call = modelCallAt(evidence, sourceLine);
  return call !== undefined && call.method.startsWith("fit") && !call.hasBatchCallback;
}

function adviseOnReads(evidence: Evidence, sourceLine: SourceLine): string {
  if (modelCallAt(evidence, sourceLine)?.hasBatchCallback)
    return "onBatchEnd makes fit read the loss after every batch. Use onEpochEnd.";
  return evidence.steps > 0
    ? "Keep a running total on the device, and read it once an epoch."
    : "Keep the results on the device, and read them together after the loop. If the next step needs one, " +
        "as it needs a generated token, pass it on as a tensor, and read only every few steps to see whether to stop.";
}

/** The optimizer's steps or, without one, how often the ops that do most of the work were repeated. */
function countSteps(evidence: Evidence): number {
  if (evidence.steps > 0) return evidence.steps;
  const shapes = allShapes(evidence).sort((a, b) => a.host.calls - b.host.calls);
  let rare = sum(shapes, ({ work, host }) => work * host.calls) / 10;
  return shapes.find(({ work, host }) => (rare -= work * host.calls) < 0)?.host.calls ?? 0;
}

export const implicitTransfer: Rule = ({ lines }) =>
  worst(lines, (line) => line.implicit.bytes).map(({ sourceLine, implicit, implicitRoute }) =>
    finding(
      "implicit-transfer",
      sourceLine,
      `Moved ${plural(implicit.count, "tensor")} (${formatBytes(implicit.bytes)}) ${implicitRoute} without being asked to. ` +
        "Make them after choosing the device, or move them once with .to(). %device strict on makes this an error.",
    ),
  );

export const transferBound: Rule = (evidence) => {
  const { profile, lines, steadyMs } = evidence;
  const transfers = {
    ...profile.transfers,
    d2d: { ...profile.transfers.d2d, ms: copyMsBetweenCards(evidence) },
  };
  const totals = DIRECTIONS.map((direction) => transfers[direction]);
  const [count, bytes, ms] = (["count", "bytes", "ms"] as const).map((key) =>
    sum(totals, (total) => total[key]),
  );
  const { deviceMs } = profile.time!;
  const dominant = ms > 0.3 * steadyMs || (ms > 0.15 * steadyMs && ms > (deviceMs ?? Infinity));
  // A modelled time has no noise, so there a short run counts too, if it repeats its copies.
  const { count: uploads, ms: uploadMs } = profile.transfers.h2d;
  const isLarge = bytes >= 1e6 && (ms >= 2 || (profile.modelled && count > 2));
  const isMany = profile.modelled && uploads >= MANY_UPLOADS && uploadMs > 0.3 * steadyMs;
  if (!dominant || !(isLarge || isMany)) return [];
  const ops = deviceMs === undefined ? "" : `, against ${formatMs(deviceMs)} in ops`;
  const remedy = adviseOnCopies(evidence, transfers);
  return worst(lines, (line) => (line.copies > 0 ? line.copyMs + line.linkMs : 0), 1).map(({ sourceLine }) =>
    finding(
      "transfer-bound",
      sourceLine,
      `${plural(count, "copy", "copies")} of ${formatBytes(bytes)} in all took ${formatMs(ms)} (${formatShare(ms / profile.wallMs)} of the time)${ops}. ${remedy}`,
      // What a loop repeats matters more than one copy before it.
      slowestOf(transfers).count === 1,
    ),
  );
};

function slowestOf(transfers: Profile["transfers"]): TransferTotal {
  return greatest(
    DIRECTIONS.map((direction) => transfers[direction]),
    ({ ms }) => ms,
  )!;
}

/** The advice is for the direction that took longest. */
function adviseOnCopies({ recorder, earlier }: Evidence, transfers: Profile["transfers"]): string {
  const { h2d, d2h } = transfers;
  const slowest = slowestOf(transfers);
  if (slowest.count === 1)
    return "The longest copy is not repeated, so do more with the data while it is there, read less of it back, or stay on cpu.";
  if (slowest === d2h) return "Reduce results on the device before reading them, and read each only once.";
  if (slowest !== h2d) return "Keep tensors that are used together on one device.";
  // Uploads that are leaked stay on the device too.
  const isLoad =
    recorder.copies.uploads.peakBytes >= 0.9 * h2d.bytes && !earlier.some(({ id }) => id === "leak");
  if (h2d.bytes < SMALL_COPY_BYTES * h2d.count)
    return "Each copy has a fixed cost, however small it is. Upload the data as one tensor, and work on all of it at once.";
  return isLoad
    ? "The uploads were all on the device together, as in a load of weights. Load in a cell of its own, and profile the work that uses them."
    : "Upload data once and leave it there, and reduce results on the device before reading them.";
}
