// Other releases of TensorFlow than set-up's. CI tries the one that hosted notebooks have, and
// STAND_IN_RELEASES="2.19.1 2.22.0" tries others. Each is a download of 600 MB.
import { createRequire } from "node:module";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startKernel, type TestKernel } from "../support/kernel";
import { provideStandIn } from "./stand-in";

const KOFFI = JSON.stringify(createRequire(import.meta.url).resolve("koffi"));

describe.each((process.env.STAND_IN_RELEASES ?? "2.20.0").split(" "))("TensorFlow %s", (version) => {
  let kernel: TestKernel;

  async function lastLine(code: string) {
    const { status, text, error } = await kernel.run(code);
    expect(status, error?.evalue).toBe("ok");
    return text.trim().split("\n").at(-1)!;
  }

  beforeAll(async () => {
    kernel = await startKernel({ env: await provideStandIn(version) });
    const description = await lastLine(`
      import * as tf from "@tensorflow/tfjs";
      import { devices, profile, useDevice } from "devicelab";
      const setKernelMs = require(${KOFFI}).load("libcuda.so.1").func("void standInSetKernelMs(double)");
      console.log(devices()[0].description);`);
    expect(description).toContain(version);
  }, 900_000);

  afterAll(() => kernel?.stop());

  // Events on any other stream than the card's own would show no time at all.
  test.each(["cuda:0", "cuda:1"])("ops on %s are timed by the card, with no --ops", async (device) => {
    const ops = await lastLine(`
      useDevice("${device}");
      const work = () => tf.tidy(() => tf.ones([100]).neg().neg().neg().neg().dataSync());
      work();
      setKernelMs(200);
      const { ops } = await profile(work);
      setKernelMs(0.01);
      console.log(JSON.stringify(ops));`);
    const neg = JSON.parse(ops).find(({ name }) => name === "Neg");
    expect(neg.calls).toBe(4);
    expect(neg.ms).toBeGreaterThan(400);
  });

  test("a convolutional model trains on the card", async () => {
    const result = await lastLine(`
      useDevice("cuda");
      const model = tf.sequential({ layers: [
        tf.layers.conv2d({ inputShape: [6, 6, 1], filters: 2, kernelSize: 3, kernelInitializer: "ones" }),
        tf.layers.maxPooling2d({ poolSize: 2 }),
        tf.layers.flatten(),
        tf.layers.dense({ units: 1, kernelInitializer: "ones" }),
      ] });
      model.compile({ optimizer: "adam", loss: "meanSquaredError" });
      const { history } = await model.fit(tf.ones([4, 6, 6, 1]), tf.zeros([4, 1]), { epochs: 3, verbose: 0 });
      console.log(model.getWeights()[0].device, history.loss[0], history.loss[2] < history.loss[0]);`);
    expect(result).toBe(`cuda:0 ${72 ** 2} true`);
  });
});
