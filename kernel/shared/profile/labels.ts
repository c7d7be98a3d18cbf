// Names that the text, the HTML and the charts must agree on.

import type { Ceilings, ComparedRun, DeviceRow, Direction, Profile } from "./index";

export const DIRECTION_NAMES: Record<Direction, string> = {
  h2d: "to device",
  d2h: "to host",
  d2d: "between devices",
};

/** "t4" for "sim:t4:0" and "meta:t4:0". */
export function modelledCardOf(device: string): string | undefined {
  return /^(?:sim|meta):([a-z][\w-]*):\d+(?:-\d+)?$/.exec(device)?.[1];
}

/** 8 for the group "meta:a100:0-7", and 1 for any other device. */
export function cardsIn(device: string): number {
  return 1 + Number(/:0-(\d+)$/.exec(device)?.[1] ?? 0);
}

/** "meta:a100:0" for the group "meta:a100:0-7", and else the device itself. */
export function firstCardOf(device: string): string {
  return device.replace(/:0-\d+$/, ":0");
}

/** How many different cards these devices have. A group shares its cards with the devices of their own names. */
export function countCards(devices: readonly string[]): number {
  return new Set(devices.flatMap(cardsOf)).size;
}

/** The cards of a group, or else the device itself. */
export function cardsOf(device: string): string[] {
  return Array.from({ length: cardsIn(device) }, (_, index) => device.replace(/:0-\d+$/, `:${index}`));
}

/** "sim:0 (simulated)", "sim:t4:0 (modelled)" */
export function deviceLabel(name: string, traits?: { simulated: boolean; caveat?: string }): string {
  const remark = modelledCardOf(name) ? "modelled" : traits?.simulated ? "simulated" : traits?.caveat;
  return remark ? `${name} (${remark})` : name;
}

/** Why a device's times are not what its name suggests. */
export function caveatOf(device: { software?: boolean; javascript?: boolean }): DeviceRow["caveat"] {
  return device.software ? "software adapter" : device.javascript ? "plain JavaScript" : undefined;
}

export function labelIn(profile: Profile, name = profile.device): string {
  const row = profile.devices.find((device) => device.name === name);
  return deviceLabel(name, row ?? (name === profile.device ? profile : undefined));
}

/** The names in order, with those of consecutive cards together. */
function runsOf(names: readonly string[]): string[][] {
  const sorted = [...new Set(names)].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const runs: string[][] = [];
  for (const name of sorted) {
    const before = name.replace(/(?<=:)\d+$/, (index) => String(Number(index) - 1));
    if (runs.at(-1)?.at(-1) === before) runs.at(-1)!.push(name);
    else runs.push([name]);
  }
  return runs;
}

function rangeOf(run: string[], separator: string): string {
  return run[0] + separator + run.at(-1)!.split(":").at(-1);
}

/** "sim:0 and sim:1". Three or more with consecutive numbers are "meta:h100:0 to 7". */
export function listDevices(names: readonly string[]): string {
  return listOf(runsOf(names).flatMap((run) => (run.length > 2 ? rangeOf(run, " to ") : run)));
}

/** Three or more consecutive cards, alone or in groups, become one device such as "meta:a100:0-63". */
export function joinCards<Device extends { name: string }>(devices: readonly Device[]): Device[] {
  const runs = runsOf(devices.flatMap(({ name }) => cardsOf(name))).filter(({ length }) => length > 2);
  const ranges = new Map(runs.flatMap((run) => run.map((card) => [card, rangeOf(run, "-")] as const)));
  const joined = devices.map((device) => ({
    ...device,
    name: ranges.get(firstCardOf(device.name)) ?? device.name,
  }));
  return [...new Map(joined.map((device) => [device.name, device])).values()];
}

export function listOf(items: Iterable<string>): string {
  return new Intl.ListFormat("en-GB").format(items);
}

/** "modelled for t4 and h100" */
export function modelledFor(cards: readonly (string | undefined)[]): string | undefined {
  const named = [...new Set(cards)].filter((card) => card !== undefined);
  return named.length > 0 ? `modelled for ${listOf(named)}` : undefined;
}

/** Undefined where the profile's times are measured. */
export function modelledIn({ modelled, devices }: Profile): string | undefined {
  return modelled && modelledFor([modelled.card, ...devices.map(({ name }) => modelledCardOf(name))]);
}

/** "time", or "time, modelled for t4". */
export function timeLabel(profile: Profile, text = "time"): string {
  return profile.modelled ? `${text}, ${modelledIn(profile)}` : text;
}

/** For a narrow column, below a headline that names the card: "time", or "modelled time". */
export function timeTitle({ modelled }: Profile, text = "time"): string {
  return modelled ? `modelled ${text}` : text;
}

/** " (modelled for t4)", unless the label of the profile's device says it all. */
export function wallRemark(profile: Profile): string {
  const remark = modelledIn(profile);
  return remark && remark !== modelledFor([modelledCardOf(profile.device)]) ? ` (${remark})` : "";
}

/** A run on any device is on a card's clock if its code used that card. */
export function runLabel(run: ComparedRun): string {
  const remark = run.modelled && !modelledCardOf(run.device) ? `, ${modelledFor([run.modelled.card])}` : "";
  return deviceLabel(run.device, run) + remark;
}

/** "meta:a100 (modelled)", for runs on several cards from the first on. */
export function kindLabel(run: ComparedRun): string {
  return runLabel(run).replace(/:0\b/, "");
}

/** "line 7" in the profiled cell, else "cell 2, line 7" or "model.ts, line 7"; empty without a position. */
export function placeLabel(profile: Profile, { cell, line }: { cell?: number; line?: number }): string {
  if (!line) return "";
  if (cell !== undefined && cell < 0) return `${profile.files?.[cell] ?? "an imported file"}, line ${line}`;
  return cell === profile.listing?.cell ? `line ${line}` : `cell ${cell}, line ${line}`;
}

/** "bf16", or "bf16, int8 weights". */
export function precisionLabel({ precision, quantised }: Pick<Profile, "precision" | "quantised">): string {
  return [precision, quantised && `${quantised} weights`].filter(Boolean).join(", ");
}

export function ceilingsLabel(profile: Profile, { name, source, precision = "fp32" }: Ceilings): string {
  const format = precision === "fp32" ? "" : ` in ${precision}`;
  return source === "datasheet"
    ? `${name}${format}, from its datasheet`
    : labelIn(profile, name) + format + (source === "measured" ? ", measured" : "");
}
