// The words after a magic's name, read as people type and paste them. General option parsers cannot
// stop where TypeScript begins, nor take "512 MB" or "cpu, sim" as one value.

import { UsageError } from "../session/errors";
import { findNearest } from "../session/nearest";
import { spellOption } from "./help";
import type { Magic, MagicCall, MagicOption } from "./magic";

export interface MagicArguments extends Pick<MagicCall, "words" | "options"> {
  /** Where the TypeScript begins, for a magic that takes some on its line. */
  codeStart?: number;
  /** Each `{expression}`, without its braces. Words and options hold a placeholder for `fillArguments`. */
  expressions?: { start: number; end: number }[];
}

/** It may hold one more level of braces. */
const EXPRESSION = String.raw`\{(?:[^{}]|\{[^{}]*\})+\}`;
const PLACEHOLDER = /\0(\d+)\0/g;
const PIECE = String.raw`(?:${EXPRESSION}|"[^"]*"|'[^']*'|://+|(?!//)[^\s"'])+`;
const WORD = new RegExp(PIECE, "y");
/** Spaces beside a comma or an equals sign do not end a word. */
const LIST = new RegExp(String.raw`${PIECE}(?:(?:(?<=[,=])\s+(?!--)|\s+(?=[,=]))${PIECE})*`, "y");
/** The parts of a word that do not stand for themselves. */
const SPECIAL = new RegExp(String.raw`(${EXPRESSION})|"([^"]*)"|'([^']*)'|\s+`, "g");
const UNIT = /\s+([kmgtp]i?b?|b|%)(?=[\s;]|$)/iy;
const OPTION = /--?([a-z][\w-]*)(\s*=\s*)?/iy;
const END = /;?\s*(\/\/.*|#(\s.*)?)?$/y;

/** Undoes what slides and word processors do to text. Every character keeps its offset. */
function plainTypography(text: string): string {
  return text
    .replace(/[^\S\n]|[\u200b\u2060]/g, " ")
    .replace(/[“”„«»]/g, '"')
    .replace(/[‘’‚]/g, "'")
    .replace(/[\u2010-\u2015\u2212]/g, "-");
}

export function parseArguments(magic: Magic, rest: string, cell: boolean): MagicArguments {
  const text = plainTypography(rest);
  const label = (cell ? "%%" : "%") + magic.name;
  const codeFollows = (cell ? magic.takesSetup : magic.takesCode) === true;
  const parsed: MagicArguments = { words: [], options: {} };
  let at = 0;

  const peek = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    return pattern.exec(text);
  };
  const take = (pattern: RegExp): RegExpExecArray | null => {
    const match = peek(pattern);
    at += match?.[0].length ?? 0;
    return match;
  };
  const atEnd = (): boolean => take(/\s*/y) !== null && peek(END) !== null;
  const takeWord = (): string => {
    const start = at;
    let word = take(magic.passesOptions ? WORD : LIST)?.[0];
    if (word === undefined || peek(/["']/y)) throw new UsageError(`A quote is not closed after ${label}.`);
    if (!codeFollows && !magic.passesOptions && /^[\d.,_]+$/.test(word)) word += take(UNIT)?.[1] ?? "";
    if (peek(END)) word = word.replace(/;$/, "");
    return word.replace(SPECIAL, (part, braced?: string, double?: string, single?: string, offset = 0) => {
      if (!braced || magic.passesOptions) return braced ?? double ?? single ?? "";
      const range = { start: start + offset + 1, end: start + offset + part.length - 1 };
      return `\0${(parsed.expressions ??= []).push(range) - 1}\0`;
    });
  };
  const takeOption = ([typed, name, equals]: RegExpExecArray): void => {
    // As in `-oq`.
    if (!equals && [...name].every((letter) => isFlag(magic, letter)) && name.length > 1) {
      for (const letter of name) parsed.options[letter] = true;
      return;
    }
    const option = findOption(magic, name, label, typed);
    const spelling = spellOption(option);
    // As in `-n100`.
    if (option.name.length < name.length) at -= typed.replace(/^-+./, "").length;
    if (option.name in parsed.options) throw new UsageError(`${spelling} is given twice to ${label}.`);
    if (!option.value && equals) throw new UsageError(`${spelling} takes no value. Write just ${spelling}.`);
    if (option.value && (atEnd() || peek(OPTION))) {
      throw new UsageError(`${spelling} needs a value: ${label} ${spelling} ${option.value}`);
    }
    parsed.options[option.name] = option.value ? takeWord() : true;
  };

  while (!atEnd()) {
    const option = magic.passesOptions ? null : take(OPTION);
    if (option) takeOption(option);
    else if (!codeFollows) parsed.words.push(takeWord());
    else return { ...parsed, codeStart: at + (peek(/--\s+/y)?.[0].length ?? 0) };
  }
  return parsed;
}

/** Puts in the value of each `{expression}`. An array becomes a list with commas. */
export function fillArguments(
  { words, options }: MagicArguments,
  values: readonly unknown[],
): Pick<MagicCall, "words" | "options"> {
  const fill = (text: string): string => text.replace(PLACEHOLDER, (_, index) => String(values[index]));
  const filled = Object.entries(options).map(([name, value]) => [
    name,
    typeof value === "string" ? fill(value) : value,
  ]);
  return { words: words.map(fill), options: Object.fromEntries(filled) };
}

function isFlag({ options = [] }: Magic, name: string): boolean {
  return options.some((option) => option.name === name && !option.value);
}

function findOption(magic: Magic, name: string, label: string, typed: string): MagicOption {
  const options = magic.options ?? [];
  const found =
    options.find((option) => option.name === name.toLowerCase()) ??
    options.find((option) => option.value && option.name === name[0] && /^.\d/.test(name));
  if (found) return found;
  const nearest = findNearest(
    name,
    options.map((option) => option.name),
  );
  const meant = options.find((option) => option.name === nearest);
  const known = options.length > 0 ? `It takes ${options.map(spellOption).join(", ")}.` : "It takes none.";
  const advice = meant ? `Did you mean ${spellOption(meant)}?` : known;
  throw new UsageError(
    `${label} has no option ${typed.replace(/[\s=]+$/, "")}. ${advice} See %${magic.name}?`,
  );
}
