// A cell as plain TypeScript: magics and shell lines become spaces, and the code under them stays.
import { findMagic } from "../magics";
import { parseArguments } from "../magics/options";
import { readInlineCode } from "../runner/inline-code";
import { wrapObjectLiteral } from "../runner/object-literal";
import { type Directive, splitCell } from "../runner/split";

export interface CellSource {
  text: string;
  /** Names that a magic gives to the code, as `--sweep batch=1,2` does. */
  given: string[];
  toText(cellOffset: number): number;
  toCell(textOffset: number): number;
  /** The magic or shell line at an offset, unless that is in code: after its options, or in braces. */
  findDirective(cellOffset: number): Directive | undefined;
}

interface Insertion {
  at: number;
  text: string;
}

interface MagicLine {
  directive: Directive;
  codeStart?: number;
  /** The offsets of each `{expression}`, with its braces, which TypeScript reads as a block. */
  expressions: { start: number; end: number }[];
  sweep?: string;
}

const AS_RESULT = ' as unknown as import("devicelab").TimeitResult';

export function readCell(cell: string, isName: (word: string) => boolean): CellSource {
  const lines = splitCell(cell, isName).map(readArguments);
  let blanked = cell;
  const insertions: Insertion[] = [];
  for (const line of lines) {
    const { start, end, kind } = line.directive;
    const blankTo = line.codeStart ?? end;
    const [open, close] = bracketsOf(line, cell.slice(blankTo, end));
    const isKept = (at: number): boolean =>
      line.expressions.some((range) => range.start <= at && at < range.end);
    const blank = cell
      .slice(start, blankTo)
      .replace(/[^]/g, (letter, at) => (isKept(start + at) ? letter : " "));
    // The first character of the bracket takes the place of the line's own.
    blanked = blanked.slice(0, start) + open[0] + blank.slice(1) + blanked.slice(blankTo);
    if (open.length > 1) insertions.push({ at: start + 1, text: open.slice(1) });
    const hasSetup = kind === "cell" && line.codeStart !== undefined;
    if (hasSetup) insertions.push({ at: end, text: "\n;{" });
    insertions.push({ at: kind === "cell" ? cell.length : end, text: `\n${hasSetup ? "}" : ""}${close}` });
  }
  insertions.unshift(...bracketObjectLiteral(blanked));
  insertions.sort((a, b) => a.at - b.at);

  return {
    text: insertions.reduceRight(
      (text, { at, text: added }) => text.slice(0, at) + added + text.slice(at),
      blanked,
    ),
    given: lines.flatMap(({ sweep }) => /^[^=\s]+/.exec(sweep ?? "") ?? []),
    toText: (offset) =>
      insertions.reduce((sum, { at, text }) => sum + (at < offset ? text.length : 0), offset),
    toCell: (offset) =>
      insertions.reduce(
        (rest, { at, text }) => (rest > at ? Math.max(at, rest - text.length) : rest),
        offset,
      ),
    findDirective: (offset) =>
      lines.find(
        ({ directive: { start, end }, codeStart, expressions }) =>
          start <= offset &&
          offset < (codeStart ?? end + 1) &&
          !expressions.some((range) => range.start < offset && offset < range.end),
      )?.directive,
  };
}

/** What goes before and after the code of a magic. */
function bracketsOf({ directive: { kind, name, inline } }: MagicLine, code: string): [string, string] {
  const isTimeit = kind !== "shell" && name.toLowerCase() === "timeit";
  if (inline?.isValue && isTimeit) return ["(async () => {", `})${AS_RESULT};`];
  if (inline?.isValue) return [" ", /;\s*(\/\/.*)?$/.test(code) ? "" : ";"];
  // %timeit keeps no declaration. And the body of a loop that has no braces must stay one statement.
  const isBlock = isTimeit || (inline && readInlineCode(code)?.kind !== "declaration");
  return isBlock ? ["{", "}"] : [";", ";"];
}

function readArguments(directive: Directive): MagicLine {
  const { kind, name, rest, restStart } = directive;
  const magic = kind === "shell" ? undefined : findMagic(name);
  if (!magic) return { directive, expressions: [] };
  try {
    const { options, codeStart, expressions = [] } = parseArguments(magic, rest, kind === "cell");
    // Neither the word in `%profile on` nor the start of an option is code.
    const word = rest
      .slice(codeStart)
      .replace(/\/\/.*/, "")
      .trim()
      .toLowerCase();
    const isWord = /^-+$/.test(word) || magic.suggest?.([]).includes(word);
    return {
      directive,
      expressions: expressions.map(({ start, end }) => ({
        start: restStart + start - 1,
        end: restStart + end + 1,
      })),
      codeStart: codeStart === undefined || isWord ? undefined : restStart + codeStart,
      sweep: typeof options.sweep === "string" ? options.sweep : undefined,
    };
  } catch {
    // The runner reports a wrong option.
    return { directive, expressions: [] };
  }
}

/** The runner treats a final `{ a: 1 }` as an object, so the checker must too. */
function bracketObjectLiteral(text: string): Insertion[] {
  const wrapped = wrapObjectLiteral(text);
  if (wrapped === text) return [];
  let [start, tail] = [0, 0];
  while (text[start] === wrapped[start]) start++;
  while (text.at(-1 - tail) === wrapped.at(-1 - tail)) tail++;
  return [
    { at: start, text: ";(" },
    { at: text.length - tail, text: ")" },
  ];
}
