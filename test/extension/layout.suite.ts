import type { LabShell } from "@jupyterlab/application";
import type { Locator } from "playwright-core";
import { afterEach, expect, test } from "vitest";
import { figureSvg } from "../../kernel/shared/svg";
import { comparisonFigure } from "../../kernel/shared/figures";
import { PLOT_MIME } from "../../kernel/shared/plot/spec";
import { PROFILE_MIME } from "../../kernel/shared/profile";
import { drawnTraces, writeNotebook } from "../support/notebook-page";
import { releasedProfiles } from "./released";
import { backToMain, eventually, lab, MAIN, notebook, page, picker } from "./stage";

const LONG =
  "Time of one training step for each size of batch, on the CPU and on a modelled card with its copies";

const boxOf = async (part: Locator) => {
  const { x, y, width, height } = (await part.boundingBox())!;
  return { left: x, right: x + width, top: y, bottom: y + height };
};

/** How far apart two curves are, in pixels, at the x of a rule. */
function gapAtRule([rule, ...curves]: SVGPathElement[]) {
  const onPage = (path: SVGPathElement, length: number) =>
    path.getPointAtLength(length).matrixTransform(path.getScreenCTM()!);
  const { x } = onPage(rule, 0);
  const [a, b] = curves.map((curve) => {
    let length = 0;
    while (onPage(curve, length).x < x && length < curve.getTotalLength()) length += 0.25;
    return onPage(curve, length).y;
  });
  return Math.abs(a - b);
}

export function layoutSuite() {
  const [training, sweep] = releasedProfiles();
  afterEach(async () => {
    await page.setViewportSize({ width: 1280, height: 900 });
    await backToMain();
  });

  test("side by side at 1400 px, the picker is in the toolbar", async () => {
    await page.setViewportSize({ width: 1400, height: 900 });
    await page.evaluate(() => (jupyterapp.shell as unknown as LabShell).expandLeft());
    await notebook.open(MAIN);
    await notebook.run("%device meta:t4");
    const main = await notebook.panel();
    writeNotebook(lab, "beside.ipynb", [""], "none");
    await notebook.command("docmanager:open", {
      path: "beside.ipynb",
      options: { mode: "split-right" },
      kernelPreference: { shouldStart: false, canStart: false },
    });
    await main.locator(".jp-Toolbar-responsive-opener").waitFor();
    await eventually(() => main.locator(picker()).count()).toBe(1);
    const [button, toolbar] = await Promise.all(
      [picker(), main.locator(".jp-NotebookPanel-toolbar")].map(boxOf),
    );
    expect(button.right).toBeLessThan(toolbar.right);
    expect(button.bottom).toBeLessThanOrEqual(toolbar.bottom);
  });

  test("at 800 px a title is whole, and no legend covers it", async () => {
    const ceilings = {
      ...training.ceilings!,
      name: "A card with a long name, 80 GB, PCIe",
      source: "datasheet",
    };
    const ops = training.ops.map((op, index) => ({
      ...op,
      bound: index % 2 ? "memory" : "compute",
      launchBound: index % 3 === 0 || undefined,
    }));
    const plot = { version: 1, data: [{ type: "scatter", y: [1, 2] }], layout: { title: { text: LONG } } };
    await page.setViewportSize({ width: 800, height: 900 });
    writeNotebook(lab, "titles.ipynb", [
      { source: "", shows: { [PLOT_MIME]: plot } },
      { source: "", shows: { [PROFILE_MIME]: { ...training, ceilings, ops } } },
    ]);
    await notebook.open("titles.ipynb", { kernel: false });
    const cases = [
      [0, ".dl-chart", ".gtitle", ".nsewdrag", LONG],
      [
        1,
        '[data-figures="roofline"]',
        ".annotation-text",
        ".legend",
        `Roofline: ${ceilings.name}, from its datasheet`,
      ],
    ] as const;
    for (const [index, selector, titlePart, below, text] of cases) {
      const chart = (await notebook.reveal(index)).locator(selector);
      await drawnTraces(chart);
      expect((await chart.locator(`${titlePart} .line`).allTextContents()).join(" ")).toBe(text);
      const [whole, title, next] = await Promise.all(
        [chart, chart.locator(titlePart), chart.locator(below)].map(boxOf),
      );
      expect(title.left).toBeGreaterThanOrEqual(whole.left);
      expect(title.right).toBeLessThanOrEqual(whole.right);
      expect(title.top).toBeGreaterThanOrEqual(whole.top);
      expect(title.bottom).toBeLessThanOrEqual(next.top);
    }
  });

  test("on log axes a sweep's lines cross at its rule, also in the static form", async () => {
    const runs = [1, 1000].flatMap((value) => [
      { device: "cpu", simulated: false, value, wallMs: value },
      { device: "sim:t4:0", simulated: true, value, wallMs: 18 + value / 10 },
    ]);
    const crossovers = [{ faster: "sim:t4:0", slower: "cpu", after: 1, before: 1000, at: 20 }];
    const comparison = { variable: "batch", runs, crossovers };
    writeNotebook(lab, "rule.ipynb", [{ source: "", shows: { [PROFILE_MIME]: { ...sweep, comparison } } }]);
    await notebook.open("rule.ipynb", { kernel: false });
    const chart = (await notebook.reveal(0)).locator(".dl-chart");
    await drawnTraces(chart);
    const paths = await chart.evaluateHandle((node) =>
      [".shapelayer path", ".js-line"].flatMap((part) => [...node.querySelectorAll<SVGPathElement>(part)]),
    );
    expect(await paths.evaluate((list) => list.length)).toBe(3);
    expect(await paths.evaluate(gapAtRule)).toBeLessThan(1);

    const tab = await lab.newPage();
    await tab.setContent(figureSvg(comparisonFigure(comparison)!));
    const drawn = await tab.evaluateHandle(() =>
      ['[stroke-dasharray="2 3"]', "[stroke-linejoin]"].flatMap((part) => [
        ...document.querySelectorAll<SVGPathElement>(part),
      ]),
    );
    expect(await drawn.evaluate(gapAtRule)).toBeLessThan(1);
    await tab.close();
  });
}
