// What the host, each device and the copies did over one stretch of time, as plain data.
// lanes-svg.ts draws it statically, and the extension draws it with plotly. All text in it is raw.

import { sum } from "d3-array";
import { clip } from "../format/escape";
import type { Axis } from "./figure";
import { gapsIn, type Interval, uncovered, unionOf } from "./intervals";
import { cardsIn, firstCardOf, labelIn, placeLabel, timeLabel } from "../profile/labels";
import type { Profile, Span, TimeWindow } from "../profile";
import { formatBytes, formatMs, formatShare, plural } from "../format/units";

export interface Lanes {
  title: string;
  /** Which stretch of the run this is, and what is left out. */
  caption: string;
  /** Times count from the start of the run, as in its other charts. A zoom changes the range. */
  x: Axis & { range: [number, number] };
  /** Outside it, nothing is known. */
  stretch: Interval;
  stepStarts: number[];
  lanes: Lane[];
}

export interface Lane {
  name: string;
  /** Such as "busy 40%". */
  detail: string;
  bars: Bar[];
  gaps: Interval[];
  /** What a gap means. */
  gapName: string;
}

export interface Bar extends Interval {
  kind: BarKind;
  name: string;
  hint: string;
}

/** Indices into `PALETTE`, as in the bar that splits the host's time. Later kinds are drawn on top. */
export const BAR_COLOURS = { "set-up": 6, launch: 5, op: 0, wait: 4, copy: 1, hidden: 2, exposed: 3 };
export type BarKind = keyof typeof BAR_COLOURS;

/** In characters. A longer hint would not fit a narrow chart. */
const MAX_SOURCE = 60;
const MAX_DEVICES = 8;
const MAX_TALL_LANES = 6;

/** Many lanes are drawn at half the height, with their name and detail on one line. */
export function areThin({ lanes }: Lanes): boolean {
  return lanes.length > MAX_TALL_LANES;
}

/** A lane's label, line by line. */
export function labelOf(chart: Lanes, { name, detail }: Lane): string[] {
  return areThin(chart) ? [`${name}, ${detail}`] : [name, detail];
}

/** The devices whose links carry a span. */
export function endsOf({ stream, track, from, to }: Span): string[] {
  return stream ? (from && to ? [from, to] : [track]) : [];
}

export function overlaps(
  { start, ms }: Pick<Span, "start" | "ms">,
  window: { start: number; end: number },
): boolean {
  return start < window.end && (start >= window.start || start + ms > window.start);
}

export function kindsIn({ lanes }: Lanes): BarKind[] {
  const kinds = Object.keys(BAR_COLOURS) as BarKind[];
  return kinds.filter((kind) => lanes.some(({ bars }) => bars.some((bar) => bar.kind === kind)));
}

/** The words to write on a lane's gaps and waits, where `fits` finds room for them. */
export function wordsOn(
  { bars, gaps, gapName }: Lane,
  [start, end]: [number, number],
  fits: (text: string, ms: number) => boolean,
): { text: string; at: number; onBar: boolean }[] {
  const waits = bars.filter(({ kind }) => kind === "wait");
  return [
    ...gaps.map((gap) => ({ ...gap, texts: [gapName], onBar: false })),
    ...waits.map((bar) => ({ ...bar, texts: [bar.name, "wait"], onBar: true })),
  ].flatMap(({ texts, onBar, ...whole }) => {
    const [from, to] = [Math.max(start, whole.from), Math.min(end, whole.to)];
    const text = texts.find((each) => fits(each, to - from));
    return text ? { text, at: (from + to) / 2, onBar } : [];
  });
}

/** Undefined without a window, where a dropped event would look like an idle device. */
export function laneChart(profile: Profile): Lanes | undefined {
  const { window, spans = [], omittedSpans = 0 } = profile.timeline ?? {};
  if (!window || window.end <= window.start) return undefined;
  const stretch = { from: window.start, to: window.end };
  const inside = spans.filter((span) => overlaps(span, window));
  const opNames = new Set(profile.ops.map(({ name }) => name));
  const barsOn = (...tracks: string[]): Bar[] =>
    barsOf(({ track, stream }) => !stream && tracks.includes(track));
  const barsOf = (isShown: (span: Span) => boolean): Bar[] =>
    inside.filter(isShown).map((span) => ({
      kind: kindOf(span, opNames),
      name: span.name,
      hint: describeSpan(profile, span),
      from: Math.max(window.start, span.start),
      to: Math.min(window.end, span.start + span.ms),
    }));
  const share = (bars: Bar[]): string =>
    formatShare(sum(unionOf(bars), ({ from, to }) => to - from) / (window.end - window.start));
  const lane = (name: string, bars: Bar[], detail: string, gapName: string): Lane => ({
    ...{ name, detail, bars, gapName },
    gaps: gapsIn(bars, stretch),
  });

  // The host is held by its copies, and by the ops of a device that has no queue.
  const blocking = window.devices.filter(({ queued }) => !queued).map(({ name }) => name);
  const host = barsOn("host", "copies", "cpu", ...blocking);
  if (host.length === 0) return undefined;
  const copies = barsOn("copies");
  const devices = findDevices(window, inside);
  const shown = chooseDevices(profile, devices);
  const hasLinks = inside.some(({ stream }) => stream);
  const lanesOf = (name: string): Lane[] => {
    const ops = barsOn(name);
    const carried = barsOf((span) => endsOf(span).includes(name));
    // The title and the axis say that many cards are modelled, and their labels have no room for it.
    const label = shown.length > (hasLinks ? 2 : MAX_TALL_LANES - 1) ? name : labelIn(profile, name);
    const arithmetic = lane(label, ops, `busy ${share(ops)}`, "idle");
    if (carried.length === 0) return [arithmetic];
    const exposed = uncovered(carried, ops).map((bar): Bar => ({ ...bar, kind: "exposed" }));
    const bars = [...uncovered(carried, exposed), ...exposed];
    return [arithmetic, lane("its links", bars, `exposed ${share(exposed)}`, "")];
  };
  return {
    title: hasLinks ? "Host, cards and links" : devices.length > 0 ? "Host and device" : "Host",
    caption: [
      describeWindow(profile, window, omittedSpans + spans.length - inside.length),
      hasLinks && "Communication is hidden while its card computes, and else exposed.",
      ...shown.map(
        (name) =>
          cardsIn(name) > 1 &&
          `The lanes of ${name} are those of each of its ${plural(cardsIn(name), "card")}.`,
      ),
      shown.length < devices.length &&
        `Only ${shown.length} of ${plural(devices.length, "device")} are shown, with the busiest and the least busy.`,
    ]
      .filter(Boolean)
      .join(" "),
    x: { label: timeLabel(profile), unit: "ms", range: [window.start, window.end] },
    stretch,
    stepStarts: window.stepStarts ?? [],
    lanes: [
      lane("host", host, `waits ${share(host.filter(({ kind }) => kind === "wait"))}`, "JavaScript"),
      ...shown.flatMap(lanesOf),
      ...(copies.length > 0 ? [lane("copies", copies, `busy ${share(copies)}`, "")] : []),
    ],
  };
}

/** A group's first card has a lane of its own only if it does something by itself in this stretch. */
function findDevices({ devices }: TimeWindow, spans: Span[]): string[] {
  const active = new Set(spans.flatMap((span) => [span.track, ...endsOf(span)]));
  const names = new Set([...devices.map(({ name }) => name), ...spans.flatMap(endsOf)]);
  const firsts = new Set([...names].filter((name) => cardsIn(name) > 1).map(firstCardOf));
  const shown = [...names].filter((name) => name !== "cpu" && (active.has(name) || !firsts.has(name)));
  return spans.some(({ stream }) => stream)
    ? shown.sort(new Intl.Collator("en", { numeric: true }).compare)
    : shown;
}

function chooseDevices({ devices }: Profile, names: string[]): string[] {
  const loads = new Map(devices.map(({ name, utilisation = 0 }) => [name, utilisation]));
  const byLoad = names.toSorted((a, b) => loads.get(b)! - loads.get(a)!);
  const chosen = [...new Set([byLoad[0], byLoad.at(-1), ...names])].slice(0, MAX_DEVICES);
  return names.filter((name) => chosen.includes(name));
}

function kindOf({ name, track, stream }: Span, opNames: Set<string>): BarKind {
  if (stream) return "hidden";
  if (track === "copies") return "copy";
  if (track !== "host" || opNames.has(name)) return "op";
  return name.startsWith("launch ") ? "launch" : name.startsWith("wait: ") ? "wait" : "set-up";
}

function describeSpan(profile: Profile, span: Span): string {
  const size = span.bytes === undefined ? "" : ` (${formatBytes(span.bytes)})`;
  const source = profile.lines.find(({ cell, line }) => cell === span.cell && line === span.line)?.source;
  const place = [placeLabel(profile, span), clip(source?.trim() ?? "", MAX_SOURCE)]
    .filter(Boolean)
    .join(": ");
  const name = span.from ? `copy from ${span.from} to ${span.to}` : span.name;
  return `${name}${size}: ${timeLabel(profile, formatMs(span.ms))}\n${place}`.trim();
}

function describeWindow(profile: Profile, { start, end, steps, devices }: TimeWindow, left: number): string {
  const length = formatMs(end - start);
  const part = steps ? `${plural(steps, "whole step")} (${length})` : length;
  const untimed = new Set(profile.ops.map(({ device }) => device));
  for (const name of ["cpu", ...devices.map((device) => device.name)]) untimed.delete(name);
  return [
    start === 0 && end >= profile.wallMs
      ? "The lanes show the whole run."
      : `The lanes show ${part}, starting ${formatMs(start)} into a run of ${formatMs(profile.wallMs)}, and leave out ${plural(left, "event")}.`,
    "A tick under a lane is the start of an event.",
    "Gaps on the host are JavaScript, or an await.",
    ...[...untimed].map((name) => `${name} has no lane, because not all of its ops were timed.`),
  ].join(" ");
}
