import { afterAll, beforeAll, expect, test } from "vitest";
import { writeNotebook } from "../support/notebook-page";
import { backToMain, eventually, lab, notebook, page, textOf } from "./stage";

const FAILS = 'if (globalThis.ranBefore) throw new RangeError("second time");\nglobalThis.ranBefore = true;';

const counts = () =>
  page.evaluate(() =>
    jupyterapp.shell.currentWidget.model!.sharedModel.cells.map((cell) => cell.toJSON().execution_count),
  );
const badges = async () => (await notebook.panel()).locator(".dl-badge:visible").count();

/** WCAG's relative luminance. */
function luminance(colour: number[]) {
  const [r, g, b] = colour
    .map((value) => value / 255)
    .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
  return 0.2126 * r + 0.7152 * g + 0.0722 * b;
}

export function runAllSuite() {
  beforeAll(async () => {
    writeNotebook(lab, "all.ipynb", ["1", FAILS, "3", "4"]);
    await notebook.open("all.ipynb");
  });
  afterAll(async () => {
    await page.evaluate(() => jupyterapp.shell.currentWidget.sessionContext.shutdown());
    await backToMain();
  });

  test("cells that are skipped after an error have no number and no badge", async () => {
    await notebook.command("notebook:run-all-cells");
    await eventually(badges).toBe(4);
    await notebook.command("notebook:run-all-cells");
    await textOf((await notebook.panel()).locator(".jp-InputPrompt")).toBe("[5]:|[6]:|[ ]:|[ ]:");
    expect(await counts()).toEqual([5, 6, null, null]);
    await eventually(badges).toBe(2);
  });

  test("every word of an error has a contrast of 4.5 to 1, in both themes", async () => {
    const error = (await notebook.reveal(1)).locator('[data-mime-type="application/vnd.jupyter.stderr"]');
    await textOf(error).toMatch(/RangeError.*cell 6, line 1/s);
    for (const theme of ["Dark", "Light"] as const) {
      await notebook.setTheme(theme);
      const pairs = await error.evaluate((node) => {
        const canvas = document.createElement("canvas").getContext("2d")!;
        const paint = (...colours: string[]) => {
          for (const colour of colours) Object.assign(canvas, { fillStyle: colour }).fillRect(0, 0, 1, 1);
          return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
        };
        const ground = [node.closest(".jp-Notebook")!, node].map(
          (each) => getComputedStyle(each).backgroundColor,
        );
        return [...node.querySelectorAll("pre, span")].map((part) => [
          paint(...ground),
          paint(...ground, getComputedStyle(part).color),
        ]);
      });
      expect(pairs.length).toBeGreaterThan(2);
      for (const pair of pairs) {
        const [low, high] = pair.map(luminance).sort();
        expect((high + 0.05) / (low + 0.05)).toBeGreaterThan(4.5);
      }
    }
  });

  test("no badge outlives its kernel", async () => {
    await page.evaluate(() => jupyterapp.shell.currentWidget.sessionContext.restartKernel());
    await eventually(badges).toBe(0);
  });
}
