// Runs real code in JupyterLab, and photographs the results.
import { join } from "node:path";
import type { Locator } from "playwright-core";
import { packageRoot } from "../kernel/paths";
import { readBlocks } from "../test/docs/blocks";
import { startLab } from "../test/support/lab";
import { drawnTraces, NotebookPage, writeNotebook } from "../test/support/notebook-page";

const NOTEBOOK = "training.ipynb";
const MAX_TRIES = 5;

/** The README's pictures are of its own examples. */
const [WEIGHTS, SWEEP, GPT2] = readBlocks("README.md").map(({ code }) => code);

const SET_UP = `import * as tf from "@tensorflow/tfjs";
%device sim:t4
const model = tf.sequential({ layers: [
  tf.layers.dense({ units: 256, activation: "relu", inputShape: [784] }),
  tf.layers.dense({ units: 10 }),
] });
const optimizer = tf.train.adam();
const pixels = Float32Array.from({ length: 256 * 784 }, Math.random);
const labels = tf.oneHot(tf.randomUniformInt([256], 0, 10), 10);
const lossOf = (x: tf.Tensor) => tf.losses.softmaxCrossEntropy(labels, model.apply(x) as tf.Tensor) as tf.Scalar;
tf.tidy(() => void optimizer.minimize(() => lossOf(tf.tensor2d(pixels, [256, 784]))));`;

const TRAIN = `%%profile
for (let step = 0; step < 100; step++) {
  const batch = tf.tensor2d(pixels, [256, 784]);
  optimizer.minimize(() => lossOf(batch), true)!.dataSync();
}`;

const imagePath = (name: string): string => join(packageRoot, "docs", "images", name);

/** Photographs a cell's profile, from its top to the end of `last`. */
async function photograph(cell: Locator, last: Locator, name: string): Promise<void> {
  await cell.evaluate((node) => node.scrollIntoView());
  const [whole, end] = [(await cell.locator(".dl-profile").boundingBox())!, (await last.boundingBox())!];
  const clip = { ...whole, height: end.y + end.height - whole.y };
  await cell.page().screenshot({ path: imagePath(name), clip });
}

const SCENES: Record<string, (notebook: NotebookPage) => Promise<void>> = {
  async gpt2(notebook) {
    await notebook.run(WEIGHTS);
    const cell = await notebook.run(GPT2);
    await photograph(cell, cell.locator(".dl-finding").last(), "gpt2.png");
  },

  async profile(notebook) {
    const { page } = notebook;
    await page.setViewportSize({ width: 1320, height: 1270 });
    await notebook.command("devicelab:show-panel");
    await notebook.run(SET_UP);
    const cell = await notebook.run(TRAIN);
    for (const chart of await cell.locator(".dl-chart").all()) await drawnTraces(chart);
    await notebook.command("docmanager:save");
    await page.getByText("Saving completed").waitFor({ state: "hidden" });
    await cell.evaluate((node) => node.scrollIntoView());
    await page.screenshot({ path: imagePath("profile.png") });

    await page.locator(".dl-picker-button").click();
    await page.locator('.dl-menu-item[data-key="cpu"]').waitFor();
    await page.locator(".dl-menu").screenshot({ path: imagePath("picker.png") });
  },

  async sweep(notebook) {
    await notebook.run(WEIGHTS);
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const cell = await notebook.run(SWEEP);
      const chart = cell.locator(".dl-chart");
      await drawnTraces(chart);
      const remarks = (await cell.locator(".dl-remark").allTextContents()).join("\n");
      console.log(remarks);
      // The browser and the type checker share the cores at first, which spoils the CPU's shortest times.
      if (tries > 0 && /^Crossover: sim:t4.* overtakes cpu.*$/.test(remarks))
        return photograph(cell, chart, "overtake.png");
    }
    throw new Error("The sweep does not show what the README says. Try again on an idle machine.");
  },
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SCENES);
const unknown = names.find((name) => !Object.hasOwn(SCENES, name));
if (unknown)
  throw new Error(`There is no scene "${unknown}". Choose from ${Object.keys(SCENES).join(", ")}.`);

for (const name of names) {
  const lab = await startLab({ scale: 1.5 });
  try {
    const notebook = new NotebookPage(lab.page);
    await lab.page.setViewportSize({ width: 1100, height: 1400 });
    writeNotebook(lab, NOTEBOOK, []);
    await notebook.load(`${lab.url}/lab`);
    await notebook.command("application:toggle-left-area");
    await notebook.open(NOTEBOOK);
    await SCENES[name](notebook);
  } finally {
    await lab.stop();
  }
}
