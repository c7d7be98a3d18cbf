// The quickest labs, as an editor that writes CRLF would leave them, on another drive than devicelab's under Wine.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { cli } from "../support/cli";
import { underWine } from "./support";

const course = mkdtempSync(join(underWine ? "Z:\\tmp" : tmpdir(), "mes leçons-"));

beforeAll(async () => expect(await cli(["labs", course])).toMatchObject({ status: 0 }));
afterAll(() => rmSync(course, { recursive: true, force: true }));

test.each(["01", "05", "06", "08"])("lab %s runs to its end on native libraries", async (number) => {
  const lab = join(course, readdirSync(course).find((name) => name.startsWith(`${number}-`))!);
  const notebook = JSON.parse(readFileSync(lab, "utf8"));
  for (const cell of notebook.cells) cell.source = [cell.source].flat().join("").replaceAll("\n", "\r\n");
  writeFileSync(lab, JSON.stringify(notebook, null, 1).replaceAll("\n", "\r\n"));

  const output = join(course, `résultat ${number}.ipynb`);
  const { status, stdout, stderr } = await cli(["run", lab, "--output", output]);
  expect(status, stdout + stderr).toBe(0);
  expect(stdout + stderr).not.toContain("computed in plain JavaScript");
  const cells = JSON.parse(readFileSync(output, "utf8")).cells.filter(({ cell_type }) => cell_type === "code");
  expect(cells.at(-1).execution_count).toBe(cells.length);
});
