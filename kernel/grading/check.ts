// Exercises that check their own answers. An unsolved one does not fail its cell, so Run All continues.
// Under nbgrader it does, since only an error costs marks.
import { inspect, isDeepStrictEqual, types } from "node:util";
import type { Tensor } from "@tensorflow/tfjs";
import { synchronize } from "../devices";
import { ExplainedError, UsageError } from "../session/errors";
import { isGraded, PartialCredit } from "../session/grading";
import { checkInterrupt, InterruptError } from "../session/interrupt";
import { onCell } from "../session/lifecycle";
import { show } from "../session/output";
import { isTensor } from "../tfjs/backend/inspect";
import { escapeHtml } from "../shared/format/escape";

/** What a solution must do. `what` names the figure, and `hint` is shown while the goal is not met. */
export interface Goals {
  equal(what: string, actual: unknown, wanted: unknown, hint?: string): void;
  atMost(what: string, actual: number | Tensor, max: number, hint?: string): void;
  /** For floats, which differ a little between devices: within 0.1% of the largest wanted value. */
  close(what: string, actual: Numbers, wanted: Numbers, hint?: string): void;
  /** For a prediction or a calculation: as `equal`, but the right answer is not given away. */
  answer(what: string, given: unknown, right: unknown, hint?: string, options?: AnswerOptions): void;
  /** For one of a few names, whatever its case, spaces and hyphens. `wrong` has a hint for each other name. */
  choice(what: string, given: unknown, right: string, wrong: Record<string, string>): void;
  /** For a goal with no figure to show. `what` states it, as in "every image is used once". */
  holds(what: string, isMet: boolean, hint?: string): void;
  /** Gives the hint to show if the test goes on to throw an error that matches. The first match wins. */
  hintOnError(error: RegExp, hint: string): void;
}

interface AnswerOptions {
  /** How far a number may be from the right one, as a share of it: 0.01 is 1%. */
  tolerance?: number;
  /** Likely wrong answers, each with the hint to show in place of the general one. */
  mistakes?: readonly (readonly [answer: unknown, hint: string])[];
}

type Numbers = number | ArrayLike<number> | readonly Numbers[] | Tensor;

interface GoalResult {
  met: boolean;
  text: string;
  hint?: string;
}

interface ErrorHint {
  error: RegExp;
  hint: string;
}

const TOLERANCE = 1e-3;

/** The error then comes from the check's own code, which the student does not see. */
const NO_RETURN: ErrorHint = {
  error: /^TypeError: Cannot read properties of undefined/,
  hint: "A value is missing. Does your function return its result?",
};

class CheckError extends ExplainedError {
  override name = "CheckError";
}

/** The checks that this cell started, and that have not ended. */
const running = new Set<{ title: string }>();

onCell({
  settle() {
    // A graded cell has waited for its work by now, so these wait for something that never comes.
    const [stuck] = running;
    if (stuck && isGraded()) throw new CheckError(`${stuck.title} did not finish. Put await before check.`);
  },
  end: () => running.clear(),
});

/** Runs `test`, then shows which of its goals are met. If it throws, the exercise is not solved. */
export async function check(title: string, test: (goals: Goals) => unknown): Promise<void> {
  if (typeof title !== "string" || typeof test !== "function") {
    throw new UsageError('check() takes a title and a function: await check("Exercise 1", (goals) => ...)');
  }
  const results: GoalResult[] = [];
  const errorHints: ErrorHint[] = [];
  const started = { title };
  running.add(started);
  // Synchronize even if the test throws. Otherwise a late device error would fail the cell.
  for (const work of [() => test(goalsFor(results, errorHints)), synchronize]) {
    try {
      await work();
    } catch (error) {
      if (error instanceof InterruptError) throw error;
      checkInterrupt();
      const message = error instanceof Error ? String(error) : describe(error);
      const hint = [...errorHints, NO_RETURN].find((known) => message.search(known.error) >= 0)?.hint;
      results.push({ met: false, text: `it stopped with ${message}`, hint });
    }
  }
  running.delete(started);
  if (results.length === 0) {
    throw new UsageError(`${title} has no goal. Set one, as in goals.equal("copies", count, 2).`);
  }
  showResults(title, results);
  const unmet = results.find(({ met }) => !met);
  if (unmet && isGraded()) throw new CheckError(`${title} is not solved: ${unmet.text}`);
}

/** As the last value of an nbgrader test, gives the cell this mark in place of its full points. */
check.partialCredit = (points: number): object => {
  if (Number.isFinite(points) && points >= 0) return new PartialCredit(points);
  throw new UsageError(
    `check.partialCredit takes a number of points, 0 or more, and got ${describe(points)}.`,
  );
};

function goalsFor(results: GoalResult[], errorHints: ErrorHint[]): Goals {
  const record = (met: boolean, what: string, actual: unknown, unmet: string, hint?: string): void =>
    void results.push({ met, text: `${what}: ${describe(actual)}${met ? "" : unmet}`, hint });
  const recordAnswer = (met: boolean, what: string, given: unknown, hint?: string): void => {
    if (given == null || Number.isNaN(given)) results.push({ met: false, text: `${what}: no answer yet` });
    else record(met, what, given, " is not right", hint);
  };
  return {
    equal: (what, actual, wanted, hint) =>
      record(isSame(actual, wanted), what, actual, `, and the goal is ${describe(wanted)}`, hint),
    atMost: (what, actual, max, hint) =>
      record(isAtMost(toPlain(actual), max), what, actual, `, and the goal is at most ${max}`, hint),
    close: (what, actual, wanted, hint) =>
      record(isClose(actual, wanted), what, actual, `, and the goal is ${describe(wanted)}`, hint),
    answer(what, given, right, hint, { tolerance = 0, mistakes = [] } = {}) {
      const matches = (answer: unknown): boolean => isSame(given, answer) || isNear(given, answer, tolerance);
      const mistake = mistakes.find(([answer]) => matches(answer))?.[1];
      recordAnswer(matches(right), what, given, mistake ?? findTypeHint(given, right) ?? hint);
    },
    choice(what, given, right, wrong) {
      const matches = (name: string): boolean =>
        typeof given === "string" && simplify(given) === simplify(name);
      // Sorted, so that the order does not give the answer away.
      const names = [right, ...Object.keys(wrong)].sort().map((name) => JSON.stringify(name));
      const hint = Object.entries(wrong).find(([name]) => matches(name))?.[1];
      recordAnswer(matches(right), what, given, hint ?? `Choose one of ${names.join(", ")}.`);
    },
    holds: (what, isMet, hint) => void results.push({ met: isMet === true, text: what, hint }),
    hintOnError: (error, hint) => void errorHints.push({ error, hint }),
  };
}

/** The exercise's own hint is about the calculation, which may be right. */
function findTypeHint(given: unknown, right: unknown): string | undefined {
  if (typeof right !== "number" || typeof toPlain(given) === "number") return undefined;
  if (given instanceof Promise) return "That is a promise. Put await before the call that gave it.";
  return typeof given === "string"
    ? "That is text. Give a number, with no quotes and no unit."
    : "Give one plain number.";
}

function simplify(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, "");
}

function isNear(actual: unknown, wanted: unknown, tolerance: number): boolean {
  const [got, want] = [toPlain(actual), toPlain(wanted)];
  if (typeof got !== "number" || typeof want !== "number" || !Number.isFinite(want)) return false;
  return Math.abs(got - want) <= tolerance * Math.abs(want);
}

/** A result is often a tensor or a typed array, and its goal a plain array. */
function toPlain(value: unknown): unknown {
  if (isTensor(value) && !value.isDisposed) return value.arraySync();
  return types.isTypedArray(value) ? [...value] : value;
}

function isSame(actual: unknown, wanted: unknown): boolean {
  // `isDeepStrictEqual` would call any two promises equal.
  if (wanted instanceof Promise) throw new UsageError("The wanted value is a promise. Put await before it.");
  const [got, want] = [toPlain(actual), toPlain(wanted)];
  // `===` comes first, because `isDeepStrictEqual` treats 0 and -0 as different.
  return got === want || isDeepStrictEqual(got, want);
}

function isAtMost(actual: unknown, max: number): boolean {
  return typeof actual === "number" && actual <= max;
}

function findNumbers(value: unknown): number[] | undefined {
  const list = [toPlain(value)].flat(Infinity);
  return list.every((item) => typeof item === "number") ? list : undefined;
}

function isClose(actual: Numbers, wanted: Numbers): boolean {
  const [got, want] = [findNumbers(actual), findNumbers(wanted)];
  if (!want) {
    throw new UsageError(
      "goals.close takes numbers or a tensor. If it was given a promise, put await before it.",
    );
  }
  const allowed =
    TOLERANCE * want.reduce((max, value) => Math.max(max, Number.isFinite(value) ? Math.abs(value) : 0), 0);
  return (
    got?.length === want.length &&
    want.every((value, i) => got[i] === value || Math.abs(got[i] - value) <= allowed)
  );
}

/** Only as deep as `inspect` shows, since an array may hold itself. */
function round(value: unknown, depth = 3): unknown {
  if (Array.isArray(value) && depth > 0) return value.map((item) => round(item, depth - 1));
  return typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(6)) : value;
}

function describe(value: unknown): string {
  const plain = round(toPlain(value));
  return inspect(plain, { maxArrayLength: 4, maxStringLength: 200, breakLength: Infinity, compact: true });
}

function showResults(title: string, results: GoalResult[]): void {
  const solved = results.every(({ met }) => met);
  const headline = `${title}: ${solved ? "solved" : "not solved yet"}`;
  const lines = results.flatMap(({ met, text, hint }) => [
    `${met ? "✓" : "✗"} ${text.replaceAll("\n", "\n  ")}`,
    ...(met || !hint ? [] : [`  Hint: ${hint}`]),
  ]);
  show({
    "text/plain": [headline, ...lines].join("\n"),
    "text/html":
      `<div style="border-left: 4px solid ${solved ? "#009e73" : "#e69f00"}; padding: 4px 12px">` +
      `<strong>${escapeHtml(headline)}</strong>` +
      // JupyterLab would break a hint in the middle of a word.
      `<pre style="margin: 4px 0 0; white-space: pre-wrap; word-break: normal">` +
      `${escapeHtml(lines.join("\n"))}</pre></div>`,
  });
}
