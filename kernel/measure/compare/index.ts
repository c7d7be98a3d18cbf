// `--compare` and `--sweep`: runs the cell for each value, on each device.

import { types } from "node:util";
import { currentDevice, forceDevice } from "../../devices";
import { messageOf } from "../../session/errors";
import { note } from "../../session/output";
import { cursor } from "../../session/position";
import { setScopeValue } from "../../session/scope";
import type { ComparedRun } from "../../shared/comparison";
import type { Profile, RunEvents, Timeline } from "../../shared/profile";
import { totalLiveBytes, watchForOrphans } from "../../profile/memory/orphans";
import { deviceNotes, traitsOf } from "../../profile/notes";
import { SPANS_IN_TRACE } from "../../profile/record/recorder";
import type { Recorded } from "../../profile/record/recording";
import {
  buildProfile,
  compact,
  record,
  type RecordedRun,
  type RunOptions,
  withFullTrace,
} from "../../profile/run";
import { registerCleanup } from "../../session/cleanup";
import { findCrossovers } from "./crossover";
import { flatten, type Flattened, measureDifference } from "./difference";
import { limitEvents, NO_EVENTS, SPANS_IN_COMPARISON } from "./events";
import { quietly } from "./quiet";
import { saveState } from "./state";
import { sum } from "d3-array";
import { resolve } from "../../devices/resolve";

/** A quick cell is timed up to this many times within this budget, and the median is taken. */
const MAX_REPEATS = 5;
const REPEAT_BUDGET_MS = 150;
/** V8 optimises JavaScript over many runs. Without these warm-ups, the first device would look slower. */
const MAX_FIRST_WARM_UPS = 10;
const FIRST_WARM_UP_BUDGET_MS = 1000;
/** More than this, left by one run, could push the next over a memory limit. */
const MAX_LEFT_BYTES = 1e6;

const MAX_NAMES = 8;

const PARTIAL_NOTE =
  "Part of the last value was too large or too deep, or could not be read, so it was not compared.";
const CLOSING_NOTE =
  "Each time follows a warm-up run. The seed, weights, layers, optimizers and notebook variables were put back after each run, " +
  "but not the contents of your own arrays, objects and closures.";

export type SweepValue = number | string | boolean;

export interface ComparePlan extends RunOptions {
  /** Full names. Without them, ops are placed as usual. */
  devices?: string[];
  sweep?: { variable: string; values: SweepValue[] };
  /** The price of one hour on a device. */
  priceOf?(device: string): number | undefined;
}

export interface CompareResult {
  /** Absent if no run was timed. */
  last?: Profile;
  /** For a trace file: the long log of events of each run. */
  traces: Timeline[];
  failure?: { error: unknown };
}

interface Trial {
  run: RecordedRun<unknown>;
  warmUpMs: number;
  result: Flattened;
}

export async function compare(
  body: (value?: SweepValue) => unknown,
  plan: ComparePlan,
): Promise<CompareResult> {
  const { site } = cursor;
  const state = saveState();
  const restore = registerCleanup(() => {
    state.restore();
    state.release();
  });
  const freeOrphans = watchForOrphans();
  const outcome: CompareResult = { traces: [] };

  async function runOnce(
    value: SweepValue | undefined,
  ): Promise<{ run: RecordedRun<unknown>; result: Flattened }> {
    const before = totalLiveBytes();
    if (plan.sweep) setScopeValue(plan.sweep.variable, value);
    cursor.site = site;
    try {
      const run = await record(() => boxed(body(value)), plan);
      if (run.failure) throw run.failure.error;
      const result = await flatten(run.value![0]);
      run.value = undefined;
      return { run, result };
    } finally {
      state.restore();
      if (totalLiveBytes() - before > MAX_LEFT_BYTES) await freeOrphans();
    }
  }

  async function runTrial(device: string | undefined, value: SweepValue | undefined): Promise<Trial> {
    const release = device === undefined ? undefined : forceDevice(device);
    try {
      const warmUp = async (): Promise<Recorded> => (await quietly(() => runOnce(value))).run.recorded;
      const start = performance.now();
      const { wallMs: warmUpMs, recorder } = await warmUp();
      // Loading TensorFlow can take the whole budget, and warms nothing up.
      const deadline = outcome.last ? 0 : start + sum(recorder.setups.values()) + FIRST_WARM_UP_BUDGET_MS;
      for (let count = 1; count < MAX_FIRST_WARM_UPS && performance.now() < deadline; count++) await warmUp();
      const { run, result } = await runOnce(value);
      const runs = [run];
      const repeats = Math.min(MAX_REPEATS, Math.floor(REPEAT_BUDGET_MS / run.recorded.realMs));
      while (runs.length < repeats) runs.push((await quietly(() => runOnce(value))).run);
      runs.sort((a, b) => a.recorded.wallMs - b.recorded.wallMs);
      return { run: runs[(runs.length - 1) >> 1], warmUpMs, result };
    } finally {
      release?.();
    }
  }

  const rows: ComparedRun[] = [];
  const events: RunEvents[] = [];
  const planned = (plan.sweep?.values.length ?? 1) * (plan.devices?.length ?? 1);
  const addRow = (row: ComparedRun, short = NO_EVENTS, long = NO_EVENTS): void => {
    rows.push(row);
    events.push(limitEvents(short, SPANS_IN_COMPARISON / planned));
    if (plan.traced) outcome.traces.push({ ...long, ...limitEvents(long, SPANS_IN_TRACE / planned) });
  };
  let isPartial = false;
  try {
    state.restore();
    for (const value of plan.sweep?.values ?? [undefined]) {
      let reference: Flattened | undefined;
      for (const device of plan.devices ?? [undefined]) {
        try {
          const { run, warmUpMs, result } = await runTrial(device, value);
          const profile = await buildProfile(run, plan);
          const hasValues = !resolve(profile.device).device.engine?.lacksValues;
          const difference = hasValues ? reference && measureDifference(reference, result) : undefined;
          const row = { ...summarise(profile, plan), value, warmUpMs, difference };
          addRow(row, profile.timeline, withFullTrace(profile, run.recorded).timeline);
          isPartial ||= difference !== undefined && (result.isPartial || reference!.isPartial);
          if (hasValues) reference ??= result;
          outcome.last = profile;
        } catch (error) {
          // Running out of memory is a result of a sweep, so continue.
          if (!(error instanceof Error) || error.name !== "OutOfMemoryError") throw error;
          const { name, ...traits } = traitsOf(device ?? currentDevice());
          addRow({ device: name, ...traits, value, error: "out of memory" });
          if (!outcome.last) outcome.failure = { error };
        }
      }
    }
    if (outcome.last) outcome.failure = undefined;
  } catch (error) {
    outcome.failure = { error };
  } finally {
    restore();
    await freeOrphans();
  }
  const unrestored = describeUnrestored(state.findUnrestored());
  if (outcome.last) {
    attach(outcome.last, rows, plan, outcome.failure);
    outcome.last.comparison!.events = events;
    outcome.last.notes.push(...(isPartial ? [PARTIAL_NOTE] : []), ...unrestored, CLOSING_NOTE);
  } else unrestored.forEach(note);
  return outcome;
}

/** In a list, because awaiting a value reads its `then`, which a strict proxy refuses. */
function boxed(value: unknown): [unknown] | Promise<[unknown]> {
  return types.isPromise(value) ? value.then((result) => [result]) : [value];
}

function describeUnrestored(names: string[]): string[] {
  if (names.length === 0) return [];
  const rest = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : "";
  return [
    `Changed and not put back: ${names.slice(0, MAX_NAMES).join(", ")}${rest}. Each run, warm-ups included, saw what the one before left there.`,
  ];
}

function summarise(profile: Profile, plan: ComparePlan): ComparedRun {
  const { device, simulated, modelled, wallMs, transfers, memory } = profile;
  const { caveat, utilisation, energyJoules } = profile.devices[0];
  const price = plan.priceOf?.(device);
  return {
    ...{ device, simulated, modelled, caveat, wallMs, utilisation, energyJoules },
    h2dBytes: transfers.h2d.bytes,
    d2hBytes: transfers.d2h.bytes,
    waits: profile.waits?.count,
    flops: sum(profile.ops, (op) => op.flops),
    copyMs: profile.time?.copyMs,
    peakBytes: memory.peakBytes - memory.startBytes,
    cost: price === undefined ? undefined : (price * wallMs) / 3600e3,
  };
}

function attach(
  profile: Profile,
  runs: ComparedRun[],
  plan: ComparePlan,
  failure: CompareResult["failure"],
): void {
  profile.comparison = compact({ variable: plan.sweep?.variable, runs, crossovers: findCrossovers(runs) });
  // The user's own values are not rounded as measurements are.
  profile.comparison.runs.forEach((run, index) => plan.sweep && (run.value = runs[index].value));
  profile.notes = [
    ...(failure
      ? [`The comparison stopped early: ${messageOf(failure.error).split("\n")[0].slice(0, 200)}`]
      : []),
    ...deviceNotes(runs.map(({ device }) => traitsOf(device))),
    ...(runs.some(({ difference }) => difference?.kind === "numeric" && difference.relative < 1e-3)
      ? ["Small differences are normal: devices add floating-point numbers in different orders."]
      : []),
  ];
}
