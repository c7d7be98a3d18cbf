import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sourceOf } from "../../kernel/cli/notebook/format";
import { packageRoot } from "../../kernel/paths";
import { COURSE, expectedOf, labs } from "./course";

test("the labs are numbered from 01, and saved with their figures and without outputs", () => {
  expect(labs.map(({ number }) => number)).toEqual(labs.map((_, index) => index + 1));
  const { status, stderr } = spawnSync(process.execPath, [
    join(packageRoot, "scripts", "tidy-labs.mjs"),
    "--check",
  ]);
  expect([status, String(stderr)]).toEqual([0, ""]);
});

test("each lab leads on to the next", () => {
  for (const [index, { name }] of labs.slice(1).entries())
    expect(sourceOf(labs[index].notebook.cells.at(-1)!)).toContain(`](${name})`);
});

describe.each(labs)("$name", (lab) => {
  const { notebook, cells, solutions } = lab;
  const prose = notebook.cells
    .filter((cell) => cell.cell_type === "markdown")
    .map(sourceOf)
    .join("\n");

  test("has goals, predictions, and working links", () => {
    for (const part of [/you can:\n\n- /, /\*\*Predict/, /\*\*Explain/]) expect(prose).toMatch(part);
    for (const [, file] of prose.matchAll(/\]\((?!attachment:|https:)(.*?)\)/g))
      expect(existsSync(join(COURSE, file)), file).toBe(true);
  });

  test("undoes any earlier settings before it chooses a device", () => {
    expect(cells.find(({ code }) => /^%%?device \S/m.test(code))!.code).toMatch(
      /^%device reset\n%device \S/m,
    );
  });

  test("describes each figure for a reader who cannot see it", () => {
    for (const [, alt] of prose.matchAll(/!\[(.*?)\]\(/g)) expect(alt.length, alt).toBeGreaterThan(40);
  });

  test("has a quiz in which each question has one right choice, and each choice says why", () => {
    const questions = prose
      .split("## Quiz")[1]
      .split("\n## ")[0]
      .split(/^\*\*\d\.\*\* /m)
      .slice(1);
    expect(questions.length).toBeGreaterThanOrEqual(3);
    for (const question of questions) {
      const choices = question.match(/<details>[^]*?<\/details>/g) ?? [];
      const verdicts = choices.map((choice) => /<\/summary>\n\n\*\*(Right|No)\.\*\* .{20}/.exec(choice)?.[1]);
      expect(verdicts.sort().join(), question).toMatch(/^(No,){2,}Right$/);
    }
  });

  test("has a check and a solution for each exercise, and holds none of the solutions", () => {
    const ids = (kind: string) =>
      cells.filter(({ id }) => id.startsWith(kind)).map(({ id }) => id.replace("check", "exercise"));
    expect(solutions.size).toBeGreaterThanOrEqual(2);
    expect([ids("exercise-"), ids("check-")]).toEqual([[...solutions.keys()], [...solutions.keys()]]);
    for (const code of solutions.values()) expect(cells.some((cell) => cell.code.includes(code))).toBe(false);
    expect(new Set(notebook.cells.map(({ id }) => id)).size).toBe(notebook.cells.length);
  });

  test("is tested with three wrong answers to each exercise, and a second right one", async () => {
    const { answers } = await expectedOf(lab);
    expect(Object.keys(answers).map((name) => `exercise-${name.replace(".", "-")}`)).toEqual([
      ...solutions.keys(),
    ]);
    for (const [name, { wrong, right }] of Object.entries(answers)) {
      expect(wrong.length, name).toBeGreaterThanOrEqual(3);
      expect(right.length, name).toBeGreaterThanOrEqual(1);
    }
  });

  test("has code that fits a small screen beside the file browser", () => {
    const shown = cells.filter(({ id }) => !id.startsWith("check-")).flatMap(({ code }) => code.split("\n"));
    expect(shown.filter((line) => line.length > 88)).toEqual([]);
  });

  test("says of each cell that fails that it is meant to", () => {
    for (const { id, code, fails } of cells) expect(code.includes("// Fails on purpose."), id).toBe(fails);
  });
});
