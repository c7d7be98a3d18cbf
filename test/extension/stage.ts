// What the browser suites share.
import type { Locator, Page } from "playwright-core";
import { expect } from "vitest";
import { type Lab, startLab } from "../support/lab";
import { NotebookPage, writeNotebook } from "../support/notebook-page";
import { canStandIn, nvidiaEnv, T4 } from "../support/nvidia";

export const MAIN = "main.ipynb";
export const IMPORTS = 'import * as tf from "@tensorflow/tfjs";\nimport { plot } from "devicelab";';

export let lab: Lab;
export let page: Page;
export let notebook: NotebookPage;
/** The extension's files that JupyterLab fetched before the first chart. */
export let startFiles: { name: string; bytes: number }[];

export async function start() {
  lab = await startLab({ env: canStandIn ? nvidiaEnv({ cards: [T4] }) : {} });
  page = lab.page;
  notebook = new NotebookPage(page);
  await page.addInitScript(() => performance.setResourceTimingBufferSize(5000));
  writeNotebook(lab, MAIN, [""]);
  await notebook.load(`${lab.url}/lab`);
  await notebook.open(MAIN);
  await notebook.run(IMPORTS);
  startFiles = await fetchedFiles();
}

export function fetchedFiles() {
  return page.evaluate(() =>
    (performance.getEntriesByType("resource") as PerformanceResourceTiming[])
      .filter(({ name }) => name.includes("/extensions/devicelab/"))
      .map(({ name, decodedBodySize }) => ({ name, bytes: decodedBodySize })),
  );
}

export function eventually<T>(read: () => Promise<T> | T) {
  return expect.poll(read, { timeout: 60_000, interval: 50 });
}

export function textOf(locator: Locator) {
  return eventually(async () => (await locator.allTextContents()).join("|"));
}

export const picker = (on = page) => on.locator(".dl-picker-button:visible");

export async function pick(device: string, on = page) {
  await picker(on).click();
  await on.locator(`.dl-menu-item[data-key="${device}"]`).click();
}

/** A loop that never yields, until a file of this name is in the notebook's folder. */
export function busyUntil(file: string, body: string) {
  return `while (!require("node:fs").existsSync("${file}")) {\n  ${body}\n  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);\n}`;
}

export async function reload() {
  await notebook.command("docmanager:save");
  // The server would keep the path of a /lab/tree address, and hand it to Notebook 7's pages.
  await notebook.load(`${lab.url}/lab`);
  await notebook.open(MAIN);
}

/** Closes the notebook or console in front, which leaves its kernel running. */
export async function backToMain() {
  await page.evaluate(() => jupyterapp.shell.currentWidget.dispose());
  await notebook.open(MAIN);
}

export async function printed(expression: string, on = notebook) {
  await on.run(`console.log(${expression})`);
  return (await on.outputs())
    .map(({ text }) => text ?? "")
    .join("")
    .trim();
}
