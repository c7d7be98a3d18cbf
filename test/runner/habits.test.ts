import { beforeAll, expect, test } from "vitest";
import { shareKernel } from "../support/shared-kernel";

const kernel = shareKernel();

beforeAll(async () => {
  await kernel.run(`import * as tf from "@tensorflow/tfjs";
    const x = tf.ones([2, 3]), net = tf.sequential({ layers: [tf.layers.dense({ units: 1, inputShape: [3] })] });`);
});

test.each([
  ["x.tolist()", "x.arraySync()"],
  ["x.cuda()", 'x.to("cuda")'],
  ["x.sum().backward()", "optimizer.minimize"],
  ["net(x)", "net.apply(x)"],
  ["tf.ones(2, 3)", "tf.ones([2, 3])"],
  ["x.sum() > 3", "x.greater(0)"],
  ["for (const [a, b] of [{ a: 1, b: 2 }]) {}", "Use braces"],
  ["x * 2", "x.mul(2)"],
  ["Math.sqrt(x.sum())", "x.arraySync()"],
  ['import torch from "torch"; torch', "is a Python package"],
  ['await net.save("model.pt")', /^ValueError/],
])("%s is an error that says what to write", async (code, remedy) => {
  const { status, text } = await kernel.run(code);
  expect(status).toBe("error");
  expect(text).toMatch(remedy);
});

test("a tensor still joins a string", async () => {
  const { text } = await kernel.run('console.log("sum " + x.sum(), `${x.sum()}`)');
  expect(text).toMatch(/^sum Tensor\s+6 Tensor\s+6\n$/);
});

test("another missing function gets no hint", async () => {
  expect((await kernel.run("x.toString.nothing()")).text).not.toContain("TensorFlow.js");
});
