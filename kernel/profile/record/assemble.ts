// Turns a recording's tallies into a Profile, without its findings and roofline.

import { greatest, sum } from "d3-array";
import {
  findCell,
  findFile,
  latestCell,
  findSourceText,
  positionOf,
  type SourceLine,
} from "../../session/position";
import { clip } from "../../shared/format/escape";
import {
  type DeviceRow,
  DIRECTIONS,
  type LineRow,
  type OpRow,
  type Profile,
  type TimeSplit,
  type Timeline,
} from "../../shared/profile";
import { costliestLines } from "../../shared/profile/tables";
import type { DeviceTally } from "./device-tally";
import type { Recorded } from "./recording";
import type { FirstCall, LineTally, OpTally, ShapeTally } from "./tallies";
import { cardsIn, countCards, firstCardOf, modelledCardOf } from "../../shared/profile/labels";

const MAX_LINES = 150;
const MAX_CURVES = 8;
const LINE_LENGTH = 120;
const RESIDUE_MS = 1e-4;

export function assemble(recorded: Recorded): Profile {
  const { recorder, wallMs, realMs, own } = recorded;
  const devices = deviceRows(recorded);
  const card = devices.map(({ name }) => modelledCardOf(name)).find(Boolean);
  const { h2d, d2h } = recorder.copies.internal;
  const time = splitTime(recorded, card !== undefined);
  const lines = lineRows(recorded, card !== undefined);
  // The profile shows under this cell, even if a function of another one took it.
  const cell = latestCell();
  const listing = findCell(cell)?.lines.slice(0, MAX_LINES);
  const cells = new Set([cell, ...lines.map((row) => row.cell)]);
  return {
    version: 1,
    device: devices[0].name,
    simulated: devices[0].simulated,
    modelled: card === undefined ? undefined : { card, realMs, ...own },
    wallMs,
    ...describePrecision(recorded),
    cards: cardsAtWork(recorded, devices[0].name),
    communication: findCommunicator(recorded)?.links.communication,
    time,
    ops: allOps(recorded)
      .map(opRow)
      .sort((a, b) => (b.ms ?? 0) - (a.ms ?? 0) || b.flops + b.bytes - (a.flops + a.bytes)),
    lines,
    marks: recorder.marks.rows(),
    ...recorder.costs?.finish(),
    compiledSteps: recorder.steps?.rows(),
    transfers: recorder.copies.totals,
    smallUploads: recorder.copies.smallUploads,
    waits: recorder.waits,
    internalCopies: h2d.count + d2h.count > 0 ? recorder.copies.internal : undefined,
    otherWaits: recorder.otherWaits.count > 0 ? recorder.otherWaits : undefined,
    memory: devices[0].memory,
    devices,
    findings: [],
    notes: [],
    timeline: timeline(recorded, devices),
    listing: listing && { cell, lines: listing.map(showSource) },
    cellIds: Object.fromEntries(
      [...cells].flatMap((each) => (findCell(each)?.id ? [[each, findCell(each)!.id!]] : [])),
    ),
    files: filesOf([...recorder.lines.keys()]),
  };
}

function describePrecision({ recorder }: Recorded): Pick<Profile, "precision" | "quantised"> {
  const tallies = [...recorder.devices.values()].map(({ arithmetic }) => arithmetic);
  const busiest = greatest(tallies, (a, b) => a.products.total - b.products.total || a.bytes - b.bytes)!;
  return { precision: busiest.products.largest ?? busiest.others.largest, quantised: busiest.quantised };
}

/** The busiest card that took part in a collective. The others also wait for it, which is not the links' doing. */
export function findCommunicator({ recorder }: Recorded): DeviceTally | undefined {
  const tallies = [...recorder.devices.values()].filter(({ links }) => links.cards > 0);
  return greatest(tallies, ({ busyMs = 0 }) => busyMs);
}

/** Those of the same kind as the profile's device. Undefined for one. */
function cardsAtWork({ recorder }: Recorded, device: string): number | undefined {
  const kindOf = (name: string): string => name.replace(/:[\d-]+$/, "");
  const working = [...recorder.devices].flatMap(([name, { ops, links }]) =>
    kindOf(name) === kindOf(device) && ops.size + links.cards > 0 ? name : [],
  );
  const cards = countCards(working);
  return cards > 1 ? cards : undefined;
}

function filesOf(sourceLines: SourceLine[]): Profile["files"] {
  const files = sourceLines
    .map((sourceLine) => [positionOf(sourceLine).cell, findFile(sourceLine)] as const)
    .filter(([, file]) => file !== undefined);
  return files.length > 0 ? (Object.fromEntries(files) as Profile["files"]) : undefined;
}

export function allOps({ recorder }: Recorded): OpTally[] {
  return [...recorder.devices.values()].flatMap((device) => [...device.ops.values()]);
}

export function allShapes(recorded: Recorded): ShapeTally[] {
  return allOps(recorded).flatMap((op) => [...op.shapes.values()]);
}

function showSource(line: string): string {
  return clip(line.replaceAll("\t", "  "), LINE_LENGTH);
}

function deviceRows({ recorder, wallMs, samples }: Recorded): DeviceRow[] {
  const [current, ...others] = recorder.devices.values();
  const isUsed = current.ops.size > 0 || current.isTouched;
  const tallies = isUsed || others.length === 0 ? [current, ...others] : others;
  const calls = (tally: typeof current): number => sum(tally.ops.values(), (op) => op.calls);
  const busiest = tallies.reduce((a, b) => (calls(b) > calls(a) ? b : a));
  const usual = 10 * calls(tallies[0]) >= calls(busiest) ? tallies[0] : busiest;
  // A group's step is one op, however many its first card ran to make the batch.
  const work = ({ info, ops }: DeviceTally): number =>
    cardsIn(info.name) * sum(ops.values(), (op) => op.flops + op.bytes);
  const groups = tallies.filter(({ info }) => cardsIn(info.name) > 1);
  const group = greatest(groups, work);
  const main = group && work(group) >= work(usual) ? group : usual;
  const isInGroup = ({ info: { name } }: DeviceTally): boolean =>
    groups.some(
      ({ info, busyMs }) =>
        busyMs !== undefined &&
        firstCardOf(info.name) === firstCardOf(name) &&
        cardsIn(info.name) > cardsIn(name),
    );
  return [...new Set([main, ...tallies])].map((tally) =>
    tally.finish(wallMs, isInGroup(tally), tally === current ? samples?.utilisation : undefined),
  );
}

function opRow({ name, device, calls, timedCalls, ms, flops, bytes, launchMs, precisions }: OpTally): OpRow {
  const precision = precisions.largest;
  return { name, device, calls, ms: timedCalls > 0 ? ms : undefined, flops, bytes, launchMs, precision };
}

function splitTime(recorded: Recorded, isModelled: boolean): TimeSplit {
  const { recorder, wallMs, drainMs } = recorded;
  const total = (pick: (line: LineTally) => number | undefined): number => sum(recorder.lines.values(), pick);
  const excess = (pick: (shape: ShapeTally) => FirstCall): number =>
    sum(allShapes(recorded), (shape) => pick(shape).excessMs);
  const unannounced = unannouncedMs(recorded);
  // The loop also idles while it waits for input, which is counted already.
  const idleMs = Math.min(unannounced, Math.max(0, recorded.own.awaitMs - total((line) => line.inputMs)));
  const setupMs = total((line) => line.setupMs);
  const slowFirstCalls = isModelled
    ? 0
    : Math.max(
        excess((shape) => shape.host),
        excess((shape) => shape.queue),
      );
  return {
    computeMs: recorder.computeMs,
    launchMs: Math.max(0, total((line) => line.launchMs) - recorder.computeMs),
    copyMs: total((line) => line.copyMs),
    waitMs: total((line) => line.waitMs + line.inputMs) + drainMs + idleMs,
    setupMs,
    javascriptMs: withoutResidue(unannounced - idleMs),
    deviceMs: allOps(recorded).some((op) => op.timedCalls > 0) ? total((line) => line.deviceMs) : undefined,
    firstRunMs: Math.min(wallMs, setupMs + slowFirstCalls),
  };
}

function announcedMs(line: LineTally): number {
  return line.launchMs + line.copyMs + line.waitMs + line.inputMs + line.setupMs;
}

function unannouncedMs({ recorder, wallMs, drainMs }: Recorded): number {
  return withoutResidue(wallMs - drainMs - sum(recorder.lines.values(), announcedMs));
}

/** Modelled times add up exactly, but for their last digits. */
function withoutResidue(ms: number): number {
  return ms < RESIDUE_MS ? 0 : ms;
}

/** The sampled time on each line that no event explains, scaled to fit the exact total. */
function javascriptByLine(recorded: Recorded, isModelled: boolean): Map<LineTally, number> {
  // On a card's clock, the only events that are sampled are ops that this machine ran.
  const sampledMs = (line: LineTally): number =>
    isModelled ? (line.deviceMs ?? 0) - line.queuedMs : announcedMs(line);
  const rests = [...(recorded.samples?.msBySourceLine ?? [])].map(([sourceLine, ms]) => {
    const line = recorded.recorder.line(sourceLine);
    return [line, Math.max(0, ms - sampledMs(line) - line.overheadMs)] as const;
  });
  const scale = Math.min(1, unannouncedMs(recorded) / sum(rests, ([, ms]) => ms)) || 0;
  return new Map(rests.map(([line, ms]) => [line, ms * scale]));
}

function lineRows(recorded: Recorded, isModelled: boolean): LineRow[] {
  const javascript = javascriptByLine(recorded, isModelled);
  const tallies = [...recorded.recorder.lines.values()].sort((a, b) => a.sourceLine - b.sourceLine);
  // Where ops are timed, the time of a wait is already counted on the lines that launched them.
  const waitsExplained = tallies.some((line) => line.queuedMs + line.linkMs > 0);
  const rows = tallies.map((line): LineRow => {
    const { sourceLine, copied, copies, ops, deviceMs, waits, waitMs, inputMs, allocatedBytes } = line;
    const [javascriptMs, copyMs] = [javascript.get(line), line.copyMs + line.queuedCopyMs];
    // Several cards work at the same time.
    const queuedMs = Math.min(recorded.wallMs, line.queuedMs + line.linkMs);
    const source = findSourceText(sourceLine);
    return {
      ...positionOf(sourceLine),
      // The host and a queue work at the same time.
      ms: Math.max(queuedMs, announcedMs(line) + (javascriptMs ?? 0) - (waitsExplained ? waitMs : 0)),
      h2dBytes: copied.h2d,
      d2hBytes: copied.d2h,
      d2dBytes: copied.d2d,
      ...{ copies, copyMs, ops, deviceMs, javascriptMs, waits, waitMs: waitMs + inputMs, allocatedBytes },
      source: source && showSource(source),
      file: findFile(sourceLine),
    };
  });
  const used = rows.filter((row) => row.line > 0 && (row.ms > 0 || row.waits || row.allocatedBytes));
  return costliestLines(used, MAX_LINES);
}

function timeline({ recorder, wallMs }: Recorded, devices: DeviceRow[]): Timeline {
  const { window, ...events } = recorder.spans.window.finish(
    wallMs,
    ({ track }) => recorder.devices.get(track)?.queued === false,
  );
  const timed = [...recorder.devices.values()].filter(
    ({ ops, links }) =>
      ops.size + links.cards > 0 && [...ops.values()].every((op) => op.timedCalls === op.calls),
  );
  return {
    memory: devices
      .filter(({ memory }) => memory.peakBytes > 0)
      .slice(0, MAX_CURVES)
      .map(({ name }, index) => {
        const { curve } = recorder.device(name).use;
        const points = curve.finish(wallMs);
        const [weightBytes, optimizerBytes, gradientBytes, activationBytes] = curve.finishParts();
        const split = { weightBytes, optimizerBytes, gradientBytes, activationBytes };
        return { device: name, ...points, split: index === 0 ? split : undefined };
      }),
    transfers: DIRECTIONS.flatMap((direction) => {
      const curve = recorder.copies.curves[direction];
      return curve ? { direction, ...curve.finish(wallMs) } : [];
    }),
    ...events,
    window: { ...window, devices: timed.map(({ info, queued }) => ({ name: info.name, queued })) },
  };
}
