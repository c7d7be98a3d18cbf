import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sourceOf } from "../../kernel/cli/notebook/format";
import { packageRoot } from "../../kernel/paths";
import { useLanguage } from "../language/support";
import { COURSE, labs } from "./course";

test("the labs are numbered from 01, and saved without outputs", () => {
  expect(labs.map(({ number }) => number)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
  const { status, stderr } = spawnSync(process.execPath, [
    join(packageRoot, "scripts", "tidy-labs.mjs"),
    "--check",
  ]);
  expect([status, String(stderr)]).toEqual([0, ""]);
});

describe.each(labs)("$name", ({ notebook, cells, key, solutions }) => {
  const { errors } = useLanguage();
  const prose = notebook.cells
    .filter((cell) => cell.cell_type === "markdown")
    .map(sourceOf)
    .join("\n");

  test("has goals, predictions, working links, and a quiz with its answers apart", () => {
    for (const part of [/you can:\n\n- /, /\*\*Predict/, /\*\*Explain/]) expect(prose).toMatch(part);
    for (const [, file] of prose.matchAll(/\]\((.*?)\)/g))
      expect(existsSync(join(COURSE, file)), file).toBe(true);
    const quiz = (page: string) => page.split("## Quiz")[1].match(/^\d\. /gm);
    expect(quiz(key)).toEqual(quiz(prose));
  });

  test("has a check and a solution for each exercise, and holds none of the solutions", () => {
    const ids = (kind: string) =>
      cells.filter(({ id }) => id.startsWith(kind)).map(({ id }) => id.replace("check", "exercise"));
    expect(solutions.size).toBeGreaterThanOrEqual(2);
    expect([ids("exercise-"), ids("check-")]).toEqual([[...solutions.keys()], [...solutions.keys()]]);
    for (const code of solutions.values()) expect(cells.some((cell) => cell.code.includes(code))).toBe(false);
    expect(new Set(notebook.cells.map(({ id }) => id)).size).toBe(notebook.cells.length);
  });

  test("has no type errors, solved or not", async () => {
    const sources = cells.flatMap(({ id, code }) => [code, solutions.get(id) ?? []].flat());
    expect(await errors(...sources)).toBe("");
  });

  test("has code that fits a small screen beside the file browser", () => {
    const shown = cells.filter(({ id }) => !id.startsWith("check-")).flatMap(({ code }) => code.split("\n"));
    expect(shown.filter((line) => line.length > 88)).toEqual([]);
  });

  test("says of each cell that fails that it is meant to", () => {
    for (const { id, code, fails } of cells) expect(code.includes("// Fails on purpose."), id).toBe(fails);
  });
});
