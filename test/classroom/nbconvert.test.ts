// Lab 1 as a handout: run and exported by real nbconvert, and read in a browser with no scripts.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { labs } from "../course/course";
import { scratchFolder } from "../support/folders";
import { findChromium } from "../support/lab";
import { notebookOf } from "../support/notebook";
import { testJupyter } from "../support/python";
import { run } from "./tools";

const PLOT = 'require("devicelab").plot({ type: "bar", x: ["<b>a", "b"], y: [1, 2] }, { title: "Two bars" })';

test.runIf(findChromium() || process.env.CI)(
  "nbconvert's HTML shows a profile's charts and a plot",
  async () => {
    const jupyter = testJupyter({ extension: false });
    onTestFinished(jupyter.remove);
    const cwd = scratchFolder();
    const { notebook } = labs[0];
    writeFileSync(
      join(cwd, "lab.ipynb"),
      JSON.stringify({ ...notebook, cells: [...notebook.cells, ...notebookOf(PLOT).cells] }),
    );
    await run(jupyter.python, ["-m", "nbconvert", "--execute", "--to", "html", "lab.ipynb"], {
      cwd,
      env: jupyter.env,
    });

    const browser = await chromium.launch({ executablePath: findChromium() });
    onTestFinished(() => browser.close());
    const page = await browser.newPage({ javaScriptEnabled: false, offline: true });
    await page.setContent(readFileSync(join(cwd, "lab.html"), "utf8"));
    const outputs = page.locator(".jp-OutputArea-output");
    for (const name of [/^Bytes copied/, /^Tensor memory/]) {
      const chart = outputs.getByRole("img", { name }).first();
      expect((await chart.boundingBox())!.height).toBeGreaterThan(100);
      expect(await chart.locator("path, polyline").count()).toBeGreaterThan(0);
    }
    expect(await outputs.locator("table", { hasText: "LinearGrad" }).isVisible()).toBe(true);
    expect((await outputs.last().locator("svg, img").boundingBox())!.height).toBeGreaterThan(100);
    expect(await outputs.locator("script").count()).toBe(0);
  },
);
