// Runs real code in JupyterLab, and photographs the results.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "playwright-core";
import { packageRoot } from "../kernel/paths";
import { startLab } from "../test/support/lab";
import { drawnTraces, NotebookPage, writeNotebook } from "../test/support/notebook-page";

const NOTEBOOK = "training.ipynb";
const MAX_TRIES = 5;

const readme = readFileSync(join(packageRoot, "README.md"), "utf8");
/** The README's picture is of its own example. */
const [WEIGHTS, SWEEP] = [...readme.matchAll(/^```ts\r?\n([^]*?)\r?\n```/gm)].map(([, code]) => code);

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

/** The browser and the type checker share the cores at first, which spoils the CPU's shortest times. */
async function runSweep(notebook: NotebookPage): Promise<Locator> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const cell = await notebook.run(SWEEP);
    await drawnTraces(cell.locator(".dl-chart"));
    const remarks = (await cell.locator(".dl-remark").allTextContents()).join("\n");
    console.log(remarks);
    if (tries > 0 && /^Crossover: sim:t4.* overtakes cpu.*$/.test(remarks)) return cell;
  }
  throw new Error("The sweep does not show what the README says. Try again on an idle machine.");
}

const lab = await startLab({ scale: 1.5 });
try {
  const { page } = lab;
  const notebook = new NotebookPage(page);
  await page.setViewportSize({ width: 1100, height: 1100 });
  writeNotebook(lab, NOTEBOOK, []);
  await notebook.load(`${lab.url}/lab`);
  await notebook.command("application:toggle-left-area");
  await notebook.open(NOTEBOOK);
  await notebook.run(WEIGHTS);
  const sweep = await runSweep(notebook);
  await sweep.locator(".dl-profile").screenshot({ path: imagePath("overtake.png") });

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
} finally {
  await lab.stop();
}
