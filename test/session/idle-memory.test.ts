import { setTimeout as pause } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { startKernel } from "../support/kernel";

test("an idle kernel collects its garbage, and keeps every tensor", async () => {
  const kernel = await startKernel();
  onTestFinished(() => kernel.stop());
  await kernel.run(`import * as tf from "@tensorflow/tfjs";
const kept = tf.ones([1000]), garbage = new WeakRef({});
void tf.ones([1000]);`);
  await pause(3000);
  const { text } = await kernel.run(
    "console.log(garbage.deref(), tf.memory().numTensors, kept.dataSync()[999])",
  );
  expect(text).toContain("undefined 2 1");
});
