// The tables of a profile, as plain data.

import { clip } from "../format/escape";
import { placeLabel, timeTitle } from "./labels";
import type { CompiledStep, LineRow, MarkRow, OpRow, Profile } from "./index";
import { formatBandwidth } from "./summary";
import { type Column, type Table, tableOf } from "../format/table";
import { formatBytes, formatCount, formatMs, formatShare, formatSi, plural } from "../format/units";

type Format = (value: number) => string;

export function figure<Row>(
  title: string,
  value: (row: Row) => number | undefined,
  format: Format,
): Column<Row> {
  return { title, value, text: (row) => (value(row) === undefined ? "" : format(value(row)!)) };
}

/** For columns where a zero is only noise. */
export function sparse<Row>(
  title: string,
  value: (row: Row) => number | undefined,
  format: Format,
): Column<Row> {
  return figure(title, (row) => value(row) || undefined, format);
}

function shareOfWall<Row extends { ms?: number }>({ wallMs }: Profile): Column<Row> {
  const share = (row: Row): number => Math.min(1, (row.ms ?? 0) / wallMs || 0);
  return { ...sparse("share", share, formatShare), share };
}

export function opTable(profile: Profile, rows = profile.ops): Table<OpRow> {
  const elsewhere = profile.ops.some((op) => op.device !== profile.device);
  return tableOf<OpRow>(
    [
      { title: "op", kind: "text", text: (op) => op.name },
      { title: "device", kind: "text", text: (op) => (elsewhere ? op.device : "") },
      figure("calls", (op) => op.calls, formatCount),
      figure(timeTitle(profile), (op) => op.ms, formatMs),
      shareOfWall(profile),
      figure("launch only", (op) => (op.ms === undefined ? op.launchMs : undefined), formatMs),
      sparse(
        "FLOPs",
        (op) => op.flops,
        (flops) => formatSi(flops, ""),
      ),
      sparse("bytes", (op) => op.bytes, formatBytes),
      { title: "bound by", kind: "text", text: (op) => (op.launchBound ? "launches" : (op.bound ?? "")) },
    ],
    rows,
  );
}

/** Its shares are of the step's own time. */
export function compiledStepTable(profile: Profile, { ops }: CompiledStep, count = Infinity): Table<OpRow> {
  const wallMs = ops.reduce((sum, op) => sum + (op.ms ?? 0), 0);
  return opTable({ ...profile, wallMs }, ops.slice(0, count));
}

export function compiledStepTitle(profile: Profile, step: CompiledStep): string {
  const place = placeLabel(profile, step);
  const each = step.ops.reduce((sum, op) => sum + op.calls, 0) / step.calls;
  return `Inside the compiled step${place && ` at ${place}`}: ${plural(step.calls, "call")} of ${plural(each, "op")}`;
}

function copied(row: LineRow): number {
  return row.h2dBytes + row.d2hBytes + (row.d2dBytes ?? 0);
}

export function lineTable(profile: Profile, rows = profile.lines, sourceWidth = 80): Table<LineRow> {
  const rate = (row: LineRow): string =>
    row.copyMs && copied(row) / row.copies! >= 1e4
      ? formatBandwidth({ bytes: copied(row), ms: row.copyMs })
      : "";
  return tableOf<LineRow>(
    [
      { title: "where", kind: "text", text: (row) => placeLabel(profile, row) },
      sparse(timeTitle(profile), (row) => row.ms, formatMs),
      shareOfWall(profile),
      sparse("waiting", (row) => row.waitMs, formatMs),
      sparse("to device", (row) => row.h2dBytes, formatBytes),
      sparse("to host", (row) => row.d2hBytes, formatBytes),
      sparse("between", (row) => row.d2dBytes, formatBytes),
      sparse("copies", (row) => row.copies, formatCount),
      { title: "rate", text: rate, value: (row) => (row.copyMs ? copied(row) / row.copyMs : undefined) },
      { title: "code", kind: "code", text: (row) => clip(row.source ?? "", sourceWidth) },
    ],
    rows,
  );
}

/** The costliest lines in time and in copies, in the order of the source. */
export function costliestLines(lines: LineRow[], count: number): LineRow[] {
  const cost = (row: LineRow): number => Math.max(row.ms, row.waitMs ?? 0);
  const copiers = lines.filter((row) => copied(row) > 0).sort((a, b) => copied(b) - copied(a));
  const ranked = [...copiers.slice(0, count / 3), ...lines.toSorted((a, b) => cost(b) - cost(a))];
  const kept = new Set([...new Set(ranked)].slice(0, count));
  return lines.filter((row) => kept.has(row));
}

/** The measured lines, with the rest of the profiled cell filled in around them. */
export function listedLines({ lines, listing }: Profile): LineRow[] {
  // A line from elsewhere stands alone, so its indent would only make it wrap.
  const shown = lines.map((row) =>
    row.cell === listing?.cell ? row : { ...row, source: row.source?.trim() },
  );
  if (!listing) return shown;
  const { cell } = listing;
  const measured = new Set(lines.filter((row) => row.cell === cell).map((row) => row.line));
  const idle = listing.lines
    .map((source, index) => ({ cell, line: index + 1, ms: 0, h2dBytes: 0, d2hBytes: 0, source }))
    .filter(({ line, source }) => !measured.has(line) && source.trim() !== "");
  // Imported files come last.
  return [...shown, ...idle].sort(
    (a, b) =>
      Number(a.cell < 0) - Number(b.cell < 0) || Math.abs(a.cell) - Math.abs(b.cell) || a.line - b.line,
  );
}

export function markTable(profile: Profile, rows = profile.marks): Table<MarkRow> {
  return tableOf<MarkRow>(
    [
      { title: "mark", kind: "text", text: (mark) => mark.name },
      figure("calls", (mark) => mark.calls, formatCount),
      figure(timeTitle(profile, "host time"), (mark) => mark.ms, formatMs),
      shareOfWall(profile),
      figure("device time", (mark) => mark.deviceMs, formatMs),
      figure("ops", (mark) => mark.ops, formatCount),
      sparse("to device", (mark) => mark.h2dBytes, formatBytes),
      sparse("to host", (mark) => mark.d2hBytes, formatBytes),
    ],
    rows,
  );
}
