// For the tests that run inside Windows.
import { dirname, join } from "node:path";
import { notebookOf } from "../support/notebook";
import { scratchFolder } from "../support/folders";

/** Only `on:windows` provides the imitation driver, and a program that finds no Visual C++ runtime. */
export const underWine = process.env.STAND_IN_DRIVER !== undefined;

/** Node and Windows' own programs, and no Python. */
export const BARE_PATH = [dirname(process.execPath), join(process.env.SystemRoot!, "system32")].join(";");

export const PRODUCT = `import * as tf from "@tensorflow/tfjs";
console.log("product", String(tf.tensor2d([[1, 2], [3, 4]]).matMul(tf.tensor2d([[5], [6]])).dataSync()));`;

export function writeNotebook(...cells: string[]): string {
  return join(scratchFolder({ "mon café.ipynb": JSON.stringify(notebookOf(...cells)) }), "mon café.ipynb");
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
