// Findings about a device that waits while the host does something else.

import { sum } from "d3-array";
import { type SourceLine, sourceLineOf } from "../../session/position";
import type { LineRow } from "../../shared/profile";
import type { Samples } from "../record/sampler";
import type { LineTally } from "../record/tallies";
import { busyMsOf, describeIdle, IDLE_SHARE, MIN_MEASURED_MS, timeShare } from "./load";
import { adviseOnSteps, modelCallAt } from "./remedies";
import { type Evidence, finding, type Rule, worst } from "./rule";

const MIN_UPLOADS = 5;
/** On a modelled card only the user's own time is measured, so less of it can be told from noise. */
const MIN_OWN_MS = 10;
/** NVML averages over up to a second, so in a shorter run its load is mostly that of the time before. */
const MIN_LOAD_MS = 5_000;
/** These say nothing of where the time went. Any other finding explains an idle device. */
const NO_CAUSES = ["leak", "near-memory-limit"];

/** Time in the user's own JavaScript and awaits. */
interface OwnWork {
  ms: number;
  sourceLine: SourceLine;
  isAwait: boolean;
}

/** `oneOffShares` leaves out the part of a sampled line's time that did not recur. */
function findOwnWork(
  { profile, own, lines, sourceLine }: Evidence,
  oneOffShares?: Samples["oneOffShares"],
): OwnWork {
  const recurringMs = ({ cell, line, javascriptMs = 0 }: LineRow): number =>
    javascriptMs * (1 - (oneOffShares?.get(sourceLineOf(cell, line)) ?? 0));
  // On a measured device, the JavaScript of a line with ops may be tfjs's.
  const ownMs = (row: LineRow): number =>
    profile.modelled ? (row.javascriptMs ?? 0) : row.ops ? 0 : recurringMs(row);
  const inputMs = sum(lines, (line) => line.inputMs);
  const ms = profile.modelled ? own.javascriptMs + own.awaitMs - inputMs : sum(profile.lines, ownMs);
  const [row] = worst(profile.lines, ownMs, 1);
  return {
    ms,
    sourceLine: row ? sourceLineOf(row.cell, row.line) : sourceLine,
    isAwait: own.awaitMs - inputMs > ms / 2,
  };
}

const loaderMs = (line: LineTally): number => line.inputMs + line.inputOpsMs;

export const inputBound: Rule = (evidence) => {
  const { profile, lines, steadyMs, steps } = evidence;
  if (steadyMs < (profile.modelled ? MIN_OWN_MS : MIN_MEASURED_MS / 2)) return [];
  // A card that works through the host's delays loses nothing by them.
  if (profile.modelled && busyMsOf(evidence)! > 0.75 * steadyMs) return [];
  const measured = profile.modelled ? " a measured" : "";
  const inputMs = sum(lines, loaderMs);
  if (inputMs > 0.25 * steadyMs) {
    return worst(lines, loaderMs, 1).map(({ sourceLine }) =>
      finding(
        "input-bound",
        sourceLine,
        `Waited ${timeShare(profile, inputMs)} for the next batch. Prepare the data once before the loop, or make the loader faster. ` +
          "`prefetch` hides only as much of a load as a step takes.",
      ),
    );
  }
  // No loader reported a wait. So in a loop that uploads or trains, the user's own time counts as input.
  const fed = profile.transfers.h2d.count >= MIN_UPLOADS || steps >= MIN_UPLOADS;
  const { ms, sourceLine, isAwait } = findOwnWork(evidence, evidence.samples?.oneOffShares);
  const isMost = profile.modelled
    ? ms >= Math.max(MIN_OWN_MS, steadyMs / 3, profile.time!.launchMs)
    : ms >= steadyMs / 2;
  if (!fed || !isMost) return [];
  const [what, remedy] = isAwait
    ? [
        "Awaits",
        "Load the data once before the loop, or give batches() an async generator, which loads during a step.",
      ]
    : ["Your JavaScript", "Prepare the data once before the loop, or do that work with tensor ops."];
  const message = `${what} between the steps took${measured} ${timeShare(profile, ms)}, most of all on this line. ${remedy}`;
  return [finding("input-bound", sourceLine, message)];
};

export const idleGpu: Rule = (evidence) => {
  const { profile, steadyMs, earlier } = evidence;
  if (earlier.some(({ id }) => !NO_CAUSES.includes(id))) return [];
  // Cards whose links are at work are not waiting for the host.
  if ((profile.communication?.exposedMs ?? 0) > steadyMs / 2) return [];
  const { cardLoad = NaN } = profile.devices[0];
  const busyMs = busyMsOf(evidence) ?? (steadyMs < MIN_LOAD_MS ? NaN : cardLoad * profile.wallMs);
  const isLongEnough = steadyMs >= (profile.modelled ? MIN_OWN_MS : MIN_MEASURED_MS);
  if (!isLongEnough || !(busyMs <= IDLE_SHARE * steadyMs)) return [];
  const [sourceLine, cause] = explainIdle(evidence);
  return [finding("idle-gpu", sourceLine, `${describeIdle(evidence, busyMs / profile.wallMs)}. ${cause}`)];
};

function explainIdle(evidence: Evidence): [SourceLine, string] {
  const { profile, lines, steadyMs } = evidence;
  const { computeMs } = profile.time!;
  const measured = (ms: number): string =>
    `${profile.modelled ? "a measured " : ""}${timeShare(profile, ms)}`;
  if (computeMs > steadyMs / 2) {
    const [{ sourceLine }] = worst(lines, ({ deviceMs = 0, queuedMs }) => deviceMs - queuedMs, 1);
    return [
      sourceLine,
      `Ops on cpu took ${measured(computeMs)}. Move their tensors to the device with .to().`,
    ];
  }
  const { ms, sourceLine, isAwait } = findOwnWork(evidence);
  if (ms > steadyMs / 3) {
    const cause = isAwait
      ? `Awaits took ${measured(ms)}, most of all on this line. Launch the device's work before you await.`
      : `Your JavaScript took ${measured(ms)}, most of all on this line. Do that work only once, or with tensor ops.`;
    return [sourceLine, cause];
  }
  const [row] = worst(profile.lines, ({ ms, deviceMs = 0 }) => ms - deviceMs, 1);
  const slowest = row ? sourceLineOf(row.cell, row.line) : sourceLine;
  const remedy =
    (modelCallAt(evidence, slowest) && adviseOnSteps(evidence, slowest)) ||
    "Give the device more work in each op, and leave less to JavaScript.";
  return [slowest, `The host spent the most time on this line. ${remedy}`];
}
