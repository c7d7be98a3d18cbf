export interface SourcePlace {
  line: number;
  /** From 0. */
  column: number;
  lineText: string;
  /** Absent for the cell that is running. */
  file?: string;
}

export const TOO_DEEP =
  "An expression is too long or too deeply nested to compile. Split it into several statements, or put its terms in an array and use a loop.";

const HINTS: [pattern: RegExp, hint: string][] = [
  [/^[“”‘’]/, "That is a curly quote, as slides and word processors make. Retype it as a plain one."],
  [/^[–—−]/, "That is a typographic dash. Retype it as a minus sign."],
  [/^[\u200b\u2060]/, "There is an invisible character here. Retype the line."],
  [
    /^%%?[a-z]/,
    "A magic must start its own line, outside any unfinished expression. Only %time and %timeit may be in a block, or follow = or return.",
  ],
  [/^#[ !]/, "Comments start with // in TypeScript."],
];

export class SourceError extends SyntaxError {
  constructor(
    problem: string,
    readonly place: SourcePlace,
  ) {
    const { lineText, column } = place;
    const suspects = [lineText.slice(column), lineText.slice(Math.max(0, column - 1)), lineText.trimStart()];
    const hint = HINTS.find(([pattern]) => suspects.some((text) => pattern.test(text)))?.[1];
    super(hint ? `${problem}. ${hint}` : problem);
  }
}
