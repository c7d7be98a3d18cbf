// Finds a profiled line in a cell that may have been edited since.

import type { Profile } from "../../kernel/shared/profile";

/** What a profile holds of a cell's text, by line number. */
export function knownLines({ lines, listing }: Profile, cell: number): Map<number, string> {
  const known = new Map(listing?.cell === cell ? listing.lines.map((text, at) => [at + 1, text]) : []);
  for (const row of lines) if (row.cell === cell && row.source) known.set(row.line, row.source);
  return known;
}

/** Where `line` is now, or undefined if it was changed. Among equal lines, its neighbours decide. */
export function findLine(
  now: readonly string[],
  known: Map<number, string>,
  line: number,
): number | undefined {
  if (!known.has(line)) return line <= now.length ? line : undefined;
  const isAt = (old: number, shift: number): boolean => isSame(known.get(old)!, now[old + shift - 1]);
  const score = (shift: number): number =>
    [...known.keys()].reduce((sum, old) => sum + Number(isAt(old, shift)) / (1 + Math.abs(old - line)), 0);
  const [shift] = now
    .map((_, at) => at + 1 - line)
    .filter((each) => isAt(line, each))
    .sort((a, b) => score(b) - score(a) || Math.abs(a) - Math.abs(b));
  return shift === undefined ? undefined : line + shift;
}

/** A profile cuts long lines and has spaces for tabs. Indentation does not count. */
function isSame(known: string, text: string | undefined): boolean {
  if (text === undefined) return false;
  const [before, after] = [known, text].map((each) => each.replace(/[\s\p{Cc}]+/gu, ""));
  return before.endsWith("…") ? after.startsWith(before.slice(0, -1)) : after === before;
}
