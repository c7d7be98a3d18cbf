// Finds the lines of a cell that are magics or shell commands. All the rest is TypeScript.

import { declaredNames, findMistake, isBlank, parseTypeScript } from "./syntax";

export interface Directive {
  kind: "line" | "cell" | "shell";
  /** The offsets of its line, without the line break. If its value is used, it starts at the `%`. */
  start: number;
  end: number;
  /** From 1. */
  line: number;
  /** Empty for a shell command. */
  name: string;
  /** What follows the name, and its offset. */
  rest: string;
  restStart: number;
  /** For a `%time` or `%timeit` that is part of other code: in a block, or after `=` or `return`. */
  inline?: { isValue: boolean; canAwait: boolean };
}

const LINE = String.raw`^(?:[^\S\r\n]|\u200b)*(?:(%%?)([\p{ID_Continue}$]*)|!)`;
const VALUE = String.raw`%(?<=(?:(?<![=!<>])=|\breturn)[ \t]*%)(time|timeit)(?=[ \t]|$)`;
const CANDIDATE = new RegExp(`(?:${LINE}|${VALUE})(.*)`, "gmu");
const INLINE = /^(time|timeit)$/i;
/** What follows a name in arithmetic, and never starts the code of a magic. */
const ENDS_OPERAND = /^\s*($|[;*/<>?,]|[-+] |={2})|^\./;
const NAME = /^[\p{ID_Start}$_][\p{ID_Continue}$]*/u;
const HOISTED = String.raw`\b(function[\s*]+|var\s+)`;
/** A clause ends in `from` and holds no directive, unlike the lines after "// import the data". */
const [IMPORT_START, IMPORT_END] = [String.raw`\bimport\b[^;"'!%]*`, String.raw`[^;"'!%]*\bfrom\s*["']`];
const DECLARED = String.raw`\b(const|let|class|enum)\b[^;\n]*`;
const OPERAND_WORDS = /^(true|false|null|this|await|typeof|void|delete|new|function|class|async|import)$/;

/** `isName` says whether earlier cells, or the platform, gave a word a value. */
export function splitCell(source: string, isName: (word: string) => boolean): Directive[] {
  const directives: Directive[] = [];
  const declared = new Set<string>();
  const isHoisted = (word: string): boolean =>
    mentions(source, HOISTED, word) || mentions(source, IMPORT_START, word, IMPORT_END);
  const inScope = (word: string): boolean =>
    declared.has(word) || OPERAND_WORDS.test(word) || isName(word) || isHoisted(word);
  let codeStart = 0;
  /** The code from the last directive that stood alone up to `codeStart`. Inline ones are replaced. */
  let earlier = "";

  const candidates = new RegExp(CANDIDATE);
  for (let match; (match = candidates.exec(source));) {
    const [text, percent, lineName, valueName, rest] = match;
    const name = lineName ?? valueName ?? "";
    const [start, end] = [match.index, match.index + text.length];
    const before = earlier + source.slice(codeStart, start);
    const add = (kind: Directive["kind"], inline?: Directive["inline"]): void => {
      const line = source.slice(0, start).split(/\r\n|\r|\n/).length;
      directives.push({ kind, start, end, line, name, rest, restStart: end - rest.length, inline });
      [earlier, codeStart, candidates.lastIndex] = [inline ? `${before}0;` : "", end, end];
    };
    const addInline = (isValue: boolean): void =>
      add("line", { isValue, canAwait: !findMistake(`${before}await 0;`) });
    // If this is no directive, the rest of the line may hold one.
    candidates.lastIndex = end - rest.length;

    if (valueName) {
      if (canEndStatement(before)) addInline(true);
      continue;
    }
    const follows = !isBlank(before);
    let previous = "";
    if (follows) {
      const parsed = parseTypeScript(before);
      if (!("program" in parsed)) {
        if (percent !== "%" || !INLINE.test(name) || !canStartStatement(before)) continue;
        // Any other use of the name may declare it.
        const isBound = inScope(name) || mentions(source, "(?<!%)", name);
        const mistake = findMistake(before + text);
        if ((mistake && mistake.pos >= before.length) || (!isBound && !ENDS_OPERAND.test(rest)))
          addInline(false);
        continue;
      }
      for (const word of declaredNames(parsed.program.body)) declared.add(word);
      previous = before.slice(parsed.program.body.at(-1)?.start ?? 0);
    }
    // An arrow function that the line would continue may use its parameters, and later declarations.
    const isBound = (): boolean =>
      inScope(name) ||
      mentions(previous, "", name, "[^]*=>") ||
      (previous.includes("=>") && mentions(source.slice(end), DECLARED, name));
    if (percent === "%" && follows && isRemainder(before + text, name, isBound)) continue;
    if (!percent && !isCommand(rest, inScope)) continue;
    add(percent === "%%" ? "cell" : percent ? "line" : "shell");
  }
  return directives;
}

/** False inside an expression, a class, a string, a template or a comment. */
function canStartStatement(before: string): boolean {
  const parsed = parseTypeScript(`${before}for (;;);`);
  return "program" in parsed || (parsed.unfinished && !parsed.inText);
}

/** Whether one more value would end a statement. */
function canEndStatement(before: string): boolean {
  // A line comment would hide the first of these, and leave the second alone.
  return canStartStatement(`${before}true ? 0\n: 0;`);
}

/** After `const rest = 17` with no semicolon, `%size` is the remainder operator if `size` is in scope. */
function isRemainder(code: string, name: string, isBound: () => boolean): boolean {
  if (NAME.test(name) && !isBound()) return false;
  const parsed = parseTypeScript(code);
  return "program" in parsed || parsed.unfinished;
}

function isCommand(text: string, inScope: (word: string) => boolean): boolean {
  const command = text.trimStart();
  const word = NAME.exec(command)?.[0];
  if (word === undefined) {
    // A path. `!/a/.test(b)` is a regular expression, and `!/bin/ls` is not.
    return /^(\.{1,2}\/|~\/|\/[\w.-]+\/[\w.-]+(\/[\w.-]+)*(\s|$))/.test(command);
  }
  return !inScope(word);
}

function mentions(code: string, before: string, word: string, after = ""): boolean {
  const name = word.replaceAll("$", "\\$");
  return new RegExp(String.raw`${before}(?<![\w$]|[^.]\.)${name}(?![\w$])${after}`).test(code);
}

/** The cell as TypeScript alone, on the same lines, with `replace`'s text for each directive. */
export function replaceDirectives(
  source: string,
  directives: Directive[],
  replace: (directive: Directive, index: number) => string,
): string {
  const pieces = directives.map(
    (directive, index) =>
      source.slice(directives[index - 1]?.end ?? 0, directive.start) + replace(directive, index),
  );
  return pieces.join("") + source.slice(directives.at(-1)?.end ?? 0);
}
