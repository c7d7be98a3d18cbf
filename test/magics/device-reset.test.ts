import { expect, onTestFinished, test } from "vitest";
import { startKernel } from "../support/kernel";

test("%device reset undoes every setting on every device, and keeps the device and the class's limit", async () => {
  const kernel = await startKernel({ env: { DEVICELAB_MEMORY_LIMIT: "64MB" } });
  onTestFinished(kernel.stop);
  const text = async (code: string) => (await kernel.run(code)).text;
  await kernel.run(`import * as tf from "@tensorflow/tfjs";
%device meta:t4
%device precision fp16
%device limit 1MB
%device sim:1
%device precision bf16
%device limit 1MB
%device sync on --nan
%device strict on
%device waits error
%memory auto on`);
  expect(await text("%device")).toContain("sync on --nan, strict on, waits error, precision bf16");

  expect(await text("%device reset")).toBe("Every device has its default settings.\n");
  const table = await text("%device");
  expect(table).toContain("sync off, strict off, waits allow, precision fp32");
  expect(table).toMatch(/^\* +sim:1 .* of 64 MB \(limit\)/m);
  expect(await text("%memory auto")).toMatch(/\boff\b/);
  expect(await text("%%device meta:t4\ntf.ones([1000, 1000]).matMul(tf.ones([1000, 1])).precision")).toBe(
    "'fp32'\n",
  );
  expect(await text("%device reset all")).toContain("takes nothing more");
});
