// Each page's ```ts blocks are the cells of a notebook, and each ```js block is a Node program.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { packageRoot } from "../../kernel/paths";
import { useLanguage } from "../language/support";
import { startKernel } from "../support/kernel";
import { isCell, isProgram, PAGES, readBlocks } from "./blocks";

const notebooks = PAGES.map((page) => ({ page, cells: readBlocks(page).filter(isCell) })).filter(
  ({ cells }) => cells.length > 0,
);

const { errors } = useLanguage();

describe.each(notebooks)("the examples of $page", ({ cells }) => {
  test("run in order", async () => {
    const kernel = await startKernel({ env: { DEVICELAB_OFFLINE: "1" } });
    onTestFinished(kernel.stop);
    for (const { place, code, mark } of cells) {
      const { status, text } = await kernel.run(code);
      expect(status, `${place}\n${text}`).toBe(mark === "throws" ? "error" : "ok");
    }
  });

  test("have no type errors", async () => {
    for (const { place, code, mark } of cells) {
      const said = await errors(code);
      if (mark !== "throws") expect.soft(said, place).toBe("");
    }
  });
});

test.each(PAGES.flatMap(readBlocks).filter(isProgram))(
  "the program at $place prints what its comments say",
  async ({ code }) => {
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", code], {
      cwd: packageRoot,
    });
    const promised = [...code.matchAll(/console\.log\(.*\/\/ (.*)/g)].map(([, text]) => `${text}\n`);
    expect(stdout).toBe(promised.join(""));
  },
);
