// The tables of a profile, as plain data.

import { type ComparedRun, type Comparison, contestsOf, type Difference, hasWinner } from "./comparison";
import { clip } from "./escape";
import { placeLabel, runLabel, timeLabel } from "./labels";
import type { CompiledStep, LineRow, MarkRow, OpRow, Profile } from "./profile";
import { formatBandwidth } from "./summary";
import { type Column, type Table, tableOf } from "./table";
import { formatBytes, formatCount, formatMs, formatNumber, formatShare, formatSi, plural } from "./units";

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
      figure(timeLabel(profile), (op) => op.ms, formatMs),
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
      sparse(timeLabel(profile), (row) => row.ms, formatMs),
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
  if (!listing) return lines;
  const { cell } = listing;
  const measured = new Set(lines.filter((row) => row.cell === cell).map((row) => row.line));
  const idle = listing.lines
    .map((source, index) => ({ cell, line: index + 1, ms: 0, h2dBytes: 0, d2hBytes: 0, source }))
    .filter(({ line, source }) => !measured.has(line) && source.trim() !== "");
  // Imported files come last.
  return [...lines, ...idle].sort(
    (a, b) =>
      Number(a.cell < 0) - Number(b.cell < 0) || Math.abs(a.cell) - Math.abs(b.cell) || a.line - b.line,
  );
}

export function markTable(profile: Profile, rows = profile.marks): Table<MarkRow> {
  return tableOf<MarkRow>(
    [
      { title: "mark", kind: "text", text: (mark) => mark.name },
      figure("calls", (mark) => mark.calls, formatCount),
      figure(timeLabel(profile, "host time"), (mark) => mark.ms, formatMs),
      shareOfWall(profile),
      figure("device time", (mark) => mark.deviceMs, formatMs),
      figure("ops", (mark) => mark.ops, formatCount),
      sparse("to device", (mark) => mark.h2dBytes, formatBytes),
      sparse("to host", (mark) => mark.d2hBytes, formatBytes),
    ],
    rows,
  );
}

export function comparisonTable({ variable, runs }: Comparison): Table<ComparedRun> {
  const relative = (run: ComparedRun): number | undefined => {
    const peers = runs.filter(({ value }) => value === run.value);
    return peers.length > 1 && run.wallMs && peers[0].wallMs ? run.wallMs / peers[0].wallMs : undefined;
  };
  // If the cell has no last value, say so only in the first row.
  const firstBlank = runs.find((run) => run.difference?.kind === "no value");
  const lastValue = (run: ComparedRun): string =>
    run.difference?.kind === "no value" && run !== firstBlank ? "" : describeDifference(run.difference);
  return tableOf<ComparedRun>(
    [
      { title: variable ?? "", text: (run) => clip(String(run.value ?? ""), 24) },
      { title: "device", kind: "text", text: runLabel },
      figure("time", (run) => run.wallMs, formatMs),
      figure("ratio", relative, (ratio) => `${ratio.toFixed(2)}×`),
      figure("cost per run", (run) => run.cost, formatMoney),
      figure("warm-up", (run) => run.warmUpMs, formatMs),
      figure("to device", (run) => run.h2dBytes, formatBytes),
      figure("to host", (run) => run.d2hBytes, formatBytes),
      figure(
        "memory",
        (run) => run.peakBytes,
        (bytes) => `+${formatBytes(bytes)}`,
      ),
      figure("waits", (run) => run.waits || undefined, formatCount),
      figure("busy", (run) => run.utilisation, formatShare),
      figure(
        runs.some((run) => run.modelled) ? "energy (estimated)" : "energy",
        (run) => run.energyJoules,
        (joules) => formatSi(joules, "J"),
      ),
      { title: "last value", kind: "text", wraps: true, text: (run) => run.error ?? lastValue(run) },
    ],
    runs,
  );
}

/** In decimals however small, since nobody writes a price with an exponent. */
function formatMoney(amount: number): string {
  return amount.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

function describeDifference(difference?: Difference): string {
  switch (difference?.kind) {
    case undefined:
      return "";
    case "no value":
      return "none, so no difference to show";
    case "equal":
      return "does not differ";
    case "unequal":
      return `differs: ${difference.reason}`;
    case "numeric":
      return `differs by ${formatNumber(difference.absolute)} (relative ${formatNumber(difference.relative)})`;
  }
}

/** Where the devices cross, in sentences. */
export function comparisonRemarks({ variable, runs, crossovers }: Comparison): string[] {
  const label = (name: string): string => {
    const run = runs.find(({ device }) => device === name);
    return run ? runLabel(run) : name;
  };
  if (crossovers.length > 0) {
    const simulated = runs.some((run) => run.simulated && !run.modelled);
    const reverses = crossovers.some((a) =>
      crossovers.some((b) => a.faster === b.slower && a.slower === b.faster),
    );
    return [
      ...crossovers.map(
        ({ faster, slower, after, before, at }) =>
          `Crossover: ${label(faster)} overtakes ${label(slower)} between ${variable} = ${after} and ${before}, at about ${formatNumber(at)}.`,
      ),
      ...(reverses ? ["The lead changes back. A busy machine can cause that, so run the cell again."] : []),
      ...(simulated
        ? ["A simulated device has only the CPU's cores, so this crossover says nothing about a GPU."]
        : []),
    ];
  }
  const contests = contestsOf(runs);
  if (contests.length < 2) return [];
  const won = contests.filter(hasWinner);
  if (won.length === 0) return [`No crossover: the times are within 10% at every ${variable} compared.`];
  const ties = won.length < contests.length ? ", or within 10% of it," : "";
  return [`No crossover: ${label(won[0][0].device)} is the fastest${ties} at every ${variable} compared.`];
}
