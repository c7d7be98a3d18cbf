// What the rules share about how busy the devices were, and why not.

import { sum } from "d3-array";
import { firstCardOf, labelIn, modelledCardOf } from "../../shared/profile/labels";
import type { Profile } from "../../shared/profile";
import { formatMs, formatShare } from "../../shared/format/units";
import type { Evidence } from "./rule";

/** Shares of a shorter measured run are mostly noise. */
export const MIN_MEASURED_MS = 100;
/** A device that is busy for no more than this share of the time is idle. */
export const IDLE_SHARE = 0.15;

export interface Load {
  name: string;
  busyMs: number;
}

/** The devices with a queue that timed their ops, busiest first. */
export function loadsOf({ profile, recorder }: Evidence): Load[] {
  return profile.devices
    .flatMap(({ name, utilisation }) =>
      utilisation !== undefined && recorder.device(name).queued
        ? { name, busyMs: utilisation * profile.wallMs }
        : [],
    )
    .sort((a, b) => b.busyMs - a.busyMs);
}

/** Added up over devices, so that one is not called idle while another works. */
export function busyMsOf(evidence: Evidence): number | undefined {
  const loads = loadsOf(evidence);
  return loads.length > 0 ? sum(loads, ({ busyMs }) => busyMs) : undefined;
}

/** What copies between devices cost. Queued ones run at the same time as each other, and as kernels. */
export function copyMsBetweenCards({ profile, recorder }: Evidence): number {
  const exposedMs = sum(recorder.devices.values(), ({ links }) => links.exposedCopyMs);
  const { ms, busyMs } = recorder.copies.queued;
  return profile.transfers.d2d.ms - ms + Math.min(busyMs, exposedMs);
}

/** "sim:t4:0 (modelled) was busy for only 5% of the time" */
export function describeIdle(evidence: Evidence, share: number): string {
  const all = loadsOf(evidence);
  const loads = all.filter(
    ({ name }) => !all.some((group) => group.name !== name && firstCardOf(group.name) === name),
  );
  const kind = loads.every(({ name }) => modelledCardOf(name)) ? "modelled cards" : "devices";
  const who =
    loads.length > 1
      ? `Together, the ${loads.length} ${kind} were`
      : `${labelIn(evidence.profile, loads[0]?.name)} was`;
  return `${who} busy for ${share <= 0.5 ? "only " : ""}${formatShare(share)} of the time`;
}

/** "12 ms (40% of the time)" */
export function timeShare({ wallMs }: Profile, ms: number): string {
  return `${formatMs(ms)} (${formatShare(Math.min(1, ms / wallMs))} of the time)`;
}

export function foundAny({ earlier }: Evidence, ...ids: string[]): boolean {
  return earlier.some(({ id }) => ids.includes(id));
}
