// The summary of a profile, in words. Text, HTML and the extension each lay it out in their own way.

import {
  DIRECTION_NAMES,
  cardsIn,
  ceilingsLabel,
  deviceLabel,
  labelIn,
  listDevices,
  modelledCardOf,
  placeLabel,
  precisionLabel,
  wallRemark,
} from "./labels";
import { type DeviceRow, DIRECTIONS, type MemoryTotal, type Profile } from "./index";
import { MEMORY_PARTS } from "./memory-parts";
import { formatBytes, formatMs, formatNumber, formatShare, formatSi, plural } from "../format/units";

/** More devices than this are described together. */
const MAX_LISTED = 2;

export interface SummaryRow {
  label: string;
  parts: string[];
}

export interface TimePart {
  name: string;
  ms: number;
  /** An index into `PALETTE`. */
  colour: number;
}

/** The host's time, in parts that add up to `wallMs`. Empty parts are left out. */
export function timeParts({ time }: Profile): TimePart[] {
  if (!time) return [];
  return [
    { name: "device", ms: time.computeMs, colour: 0 },
    { name: "launches", ms: time.launchMs, colour: 5 },
    { name: "copies", ms: time.copyMs, colour: 1 },
    { name: "waiting", ms: time.waitMs, colour: 4 },
    { name: "JavaScript", ms: time.javascriptMs, colour: 2 },
    { name: "set-up", ms: time.setupMs, colour: 6 },
  ].filter(({ ms }) => ms > 0);
}

export function summaryRows(profile: Profile): SummaryRow[] {
  const devices = profile.devices.length > 0 ? profile.devices : [{ ...profile, name: profile.device }];
  return [
    { label: "speed", parts: describeSpeed(profile) },
    { label: "precision", parts: profile.precision ? [precisionLabel(profile)] : [] },
    { label: "device", parts: describeLoads(profile, devices) },
    { label: "links", parts: describeCommunication(profile) },
    { label: "measured", parts: describeMeasured(profile) },
    { label: "first run", parts: describeFirstRun(profile) },
    { label: "copies", parts: describeCopies(profile) },
    { label: "internal", parts: describeInternalCopies(profile) },
    { label: "waits", parts: describeWaits(profile) },
    ...describeMemories(profile, devices),
    { label: "estimate", parts: describeFloor(profile) },
  ].filter(({ parts }) => parts.length > 0);
}

/** For `%profile on`. */
export function summaryLine(profile: Profile): string {
  const { memory, transfers } = profile;
  const change = memory.endBytes - memory.startBytes;
  const copied = DIRECTIONS.filter((way) => transfers[way].count > 0);
  return [
    labelIn(profile),
    formatMs(profile.wallMs) + wallRemark(profile),
    plural(
      profile.ops.reduce((sum, op) => sum + op.calls, 0),
      "op",
    ),
    ...copied.map((way) => `${formatBytes(transfers[way].bytes)} ${DIRECTION_NAMES[way]}`),
    `peak ${formatBytes(memory.peakBytes)}`,
    `memory ${change < 0 ? "" : "+"}${formatBytes(change)}`,
    ...(profile.stopped ? [profile.stopped] : []),
  ].join(" · ");
}

export function formatBandwidth({ bytes, ms }: { bytes: number; ms: number }): string {
  return formatSi((bytes / ms) * 1e3, "B/s");
}

/** "3 ms each", or "2 ms to 3 ms each". */
function formatEach(values: number[], format: (value: number) => string): string {
  return `${[...new Set([Math.min(...values), Math.max(...values)].map(format))].join(" to ")} each`;
}

function describeSpeed({ throughput, mfu, cards }: Profile): string[] {
  const rates = { tokens: throughput?.tokensPerSecond, examples: throughput?.examplesPerSecond };
  const parts = Object.entries(rates).flatMap(([unit, rate]) =>
    rate ? `${formatNumber(rate)} ${unit}/s${cards ? ` (${formatNumber(rate / cards)} a card)` : ""}` : [],
  );
  if (!mfu) return parts;
  const [reached, peak] = [mfu.flopsPerSecond, mfu.peakFlopsPerSecond].map((rate) =>
    formatSi(rate, "FLOP/s"),
  );
  const source = mfu.source === "measured" ? "measured peak" : "peak";
  return [
    ...parts,
    `MFU ${formatShare(mfu.share)} (${reached}; ${source} ${peak}${cards ? ` on ${plural(cards, "card")}` : ""})`,
  ];
}

function describeCommunication({ communication, wallMs }: Profile): string[] {
  if (!communication) return [];
  const { ms, exposedMs, bytes } = communication;
  return [
    `communication ${formatMs(ms)} for ${formatBytes(bytes)}`,
    `exposed ${formatMs(exposedMs)} (${formatShare(Math.min(1, exposedMs / wallMs))} of the time)`,
  ];
}

function describeLoads(profile: Profile, devices: DeviceRow[]): string[] {
  const busy = devices.filter(({ name, utilisation }) => name !== "cpu" && utilisation !== undefined);
  if (busy.length < 2) return devices.flatMap((device) => describeLoad(profile, device));
  const names = busy.map(({ name }) => name);
  const shares = busy.map(({ utilisation }) => utilisation!);
  const modelled = names.filter(modelledCardOf);
  const label = listDevices(names) + (modelled.length === names.length ? " (modelled)" : "");
  const loads =
    busy.length > MAX_LISTED
      ? [`${label} busy for ${formatEach(shares, formatShare)}`]
      : busy.map(({ name }, index) => `${deviceLabel(name)} busy for ${formatShare(shares[index])}`);
  const joules = busy.reduce((sum, row) => sum + (modelledCardOf(row.name) ? (row.energyJoules ?? 0) : 0), 0);
  return [
    ...loads,
    ...(joules > 0 ? [`about ${formatSi(joules, "J")} in all (estimated)`] : []),
    ...devices
      .filter(({ name }) => !modelled.includes(name))
      .flatMap((device) => describeLoad(profile, { ...device, utilisation: undefined })),
  ];
}

function describeLoad(profile: Profile, { name, utilisation, cardLoad, energyJoules }: DeviceRow): string[] {
  const parts: string[] = [];
  if (name !== "cpu" && utilisation !== undefined) {
    const busy = formatMs(utilisation * profile.wallMs);
    parts.push(`${deviceLabel(name)} busy for ${busy} (${formatShare(utilisation)}), beside the host`);
  }
  if (cardLoad !== undefined) parts.push(`${name} load ${formatShare(cardLoad)} (whole card, all programs)`);
  if (energyJoules !== undefined) {
    const energy = formatSi(energyJoules, "J");
    const all = cardsIn(name) > 1 ? " in all" : "";
    parts.push(
      modelledCardOf(name) ? `about ${energy}${all} (estimated)` : `${name} drew ${energy} (whole card)`,
    );
  }
  return parts;
}

/** The parts of a modelled time that can differ from run to run. */
function describeMeasured({ modelled, time }: Profile): string[] {
  if (!modelled) return [];
  const parts = {
    "your JavaScript": modelled.javascriptMs,
    awaits: modelled.awaitMs,
    "ops on this machine": time?.computeMs,
  };
  return Object.entries(parts).flatMap(([name, ms]) => (ms ? `${name} ${formatMs(ms)}` : []));
}

function describeFirstRun({ time, wallMs }: Profile): string[] {
  if (!time || time.firstRunMs < Math.max(1, wallMs / 50)) return [];
  return [`${formatMs(time.firstRunMs)} paid once`, `steady ${formatMs(wallMs - time.firstRunMs)}`];
}

function describeTotals(totals: Partial<Profile["transfers"]>): string[] {
  return DIRECTIONS.flatMap((way) => {
    const total = totals[way];
    if (!total?.count) return [];
    // The rate of tiny copies measures their fixed cost, not the link.
    const rate = total.ms > 0 && total.bytes / total.count >= 1e4 ? ` at ${formatBandwidth(total)}` : "";
    return `${DIRECTION_NAMES[way]} ${formatBytes(total.bytes)} in ${plural(total.count, "copy", "copies")}${rate}`;
  });
}

function describeCopies({ transfers, smallUploads }: Profile): string[] {
  const parts = describeTotals(transfers);
  if (!smallUploads?.count) return parts.length > 0 ? parts : ["none"];
  const small = `${plural(smallUploads.count, "upload")} of 64 B or less`;
  return parts.length > 0 ? [...parts, `plus ${small}`] : [`none, apart from ${small}`];
}

function describeInternalCopies({ internalCopies }: Profile): string[] {
  const totals = describeTotals(internalCopies ?? {}).join(", ");
  return totals ? [`${totals} (for index checks, and ops that run in host memory)`] : [];
}

function describeWaits({ waits, otherWaits }: Profile): string[] {
  return [
    ...(waits?.count ? [`${plural(waits.count, "wait")} for the device, ${formatMs(waits.ms)} in all`] : []),
    ...(otherWaits
      ? [
          `${plural(otherWaits.count, "wait")} for a copy, a shape or a full queue, ${formatMs(otherWaits.ms)} in all`,
        ]
      : []),
  ];
}

function describeMemories(profile: Profile, devices: DeviceRow[]): SummaryRow[] {
  if (devices.length <= MAX_LISTED)
    return devices.flatMap((device) => describeMemory(profile, device, devices.length > 1));
  const [fullest, ...others] = devices.toSorted((a, b) => b.memory.peakBytes - a.memory.peakBytes);
  const peaks = others.map(({ memory }) => memory.peakBytes);
  const change = others.reduce((sum, { memory }) => sum + memory.endBytes - memory.startBytes, 0);
  const parts = [
    `${plural(others.length, "other device")} peak ${formatEach(peaks, formatBytes)}`,
    `${describeChange(change)} in all`,
  ];
  return [...describeMemory(profile, fullest, true), { label: "memory", parts }];
}

function describeChange(bytes: number): string {
  return `${bytes < 0 ? "freed" : "left behind"} ${formatBytes(Math.abs(bytes))}`;
}

function describeMemory(profile: Profile, { name, memory }: DeviceRow, named: boolean): SummaryRow[] {
  const { peakBytes, peakAt, split, startBytes, endBytes } = memory;
  const place = peakAt && placeLabel(profile, peakAt);
  const peak = `${named ? `${name} ` : ""}peak ${formatBytes(peakBytes)}${cardsIn(name) > 1 ? " on each card" : ""}${place ? ` at ${place}` : ""}`;
  return [
    { label: "memory", parts: [peak, describeChange(endBytes - startBytes)] },
    { label: "at peak", parts: split ? describeSplit(split, peakBytes) : [] },
  ];
}

function describeSplit(split: NonNullable<MemoryTotal["split"]>, peakBytes: number): string[] {
  const { restBytes, otherBytes } = split;
  if ((restBytes ?? otherBytes) >= peakBytes) return [];
  const parts = MEMORY_PARTS.flatMap(({ key, name }) =>
    split[key] ? `${name} ${formatBytes(split[key])}` : [],
  );
  // A stored profile may not divide the rest.
  return restBytes === undefined
    ? [...parts, `gradients, activations and data ${formatBytes(otherBytes)}`]
    : parts;
}

function describeFloor(profile: Profile): string[] {
  const { floor, ceilings } = profile;
  if (!floor || !ceilings) return [];
  const copies = floor.copyMs > 0 ? ` (ops ${formatMs(floor.opsMs)}, copies ${formatMs(floor.copyMs)})` : "";
  return [`at least ${formatMs(floor.ms)}${copies} on ${ceilingsLabel(profile, ceilings)}; not measured`];
}
