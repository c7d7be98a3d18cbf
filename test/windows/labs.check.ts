// The quickest labs, with CRLF and no Python on PATH. Under Wine they lie on another drive than devicelab.
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { BARE_PATH, underWine } from "./support";

const course = mkdtempSync(join(underWine ? "Z:\\tmp" : tmpdir(), "mes leçons-"));

/** Rejects if the command fails. It goes by the working folder, which under Wine is a link with accents in its path. */
function devicelab(...args: string[]) {
  const env = { ...process.env, PATH: BARE_PATH };
  return promisify(execFile)(process.execPath, ["kernel/cli/devicelab.mjs", ...args], { env });
}

beforeAll(async () => {
  if (underWine) expect(process.cwd()).toMatch(/^C:.*Zoë Müller/);
  await devicelab("labs", course);
});
afterAll(() => rmSync(course, { recursive: true, force: true }));

test.each(["01", "05", "06", "08"])("lab %s runs to its end on native libraries", async (number) => {
  const lab = join(
    course,
    readdirSync(course).find((name) => name.startsWith(`${number}-`))!,
  );
  const notebook = JSON.parse(readFileSync(lab, "utf8"));
  for (const cell of notebook.cells) cell.source = [cell.source].flat().join("").replaceAll("\n", "\r\n");
  writeFileSync(lab, JSON.stringify(notebook, null, 1).replaceAll("\n", "\r\n"));

  const output = join(course, `résultat ${number}.ipynb`);
  const { stdout, stderr } = await devicelab("run", lab, "--output", output);
  expect(stdout + stderr).not.toContain("computed in plain JavaScript");
  const cells = JSON.parse(readFileSync(output, "utf8")).cells.filter(
    ({ cell_type }) => cell_type === "code",
  );
  expect(cells.at(-1).execution_count).toBe(cells.length);
});
