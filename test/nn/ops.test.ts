import * as tf from "@tensorflow/tfjs";
import { describe, expect, test } from "vitest";
import { attention, checkpoint, crossEntropy, gelu, layerNorm, linear, rmsNorm } from "../../kernel/api";
import { activeDevice } from "../../kernel/devices/selection";
import { UsageError } from "../../kernel/session/errors";
import { expectClose, isolate, watch } from "../support/devices";
import { differentiated, wave } from "./calls";

describe.each(["cpu", "sim:0"])("a large tensor on %s", (device) => {
  isolate(device);

  test.each([
    ["layerNorm", layerNorm, 3],
    ["rmsNorm", rmsNorm, 2],
    ["gelu", (x) => gelu(x), 1],
    ["approximate gelu", (x) => gelu(x, { approximate: true }), 1],
    ["softmax", (x) => x.softmax(), 1],
    [
      "attention",
      (x) => attention(...Array(3).fill(x.reshape([-1, 32, 64])), { causal: true }).reshape(x.shape),
      1,
    ],
  ])("goes through %s in compiled kernels, with the values of its halves", async (_, f, count) => {
    const [x, ...weights] = [[1024, 64], [64], [64]].slice(0, count).map(wave);
    const inHalves = (x, ...weights) => tf.concat(x.split(2).map((half) => f(half, ...weights)));
    const runs = [];
    const compiles = [];
    for (const way of [inHalves, f, checkpoint(f)]) {
      const { setups } = await watch(() => runs.push(differentiated(way)(x, ...weights)));
      compiles.push(setups.includes("compiling"));
    }
    expect(compiles).toEqual([false, true, false]);
    for (const run of runs.slice(1))
      run.forEach((tensor, index) => expectClose(tensor.dataSync(), runs[0][index].dataSync(), 1e-3));
  });
});

describe("in fp16", () => {
  isolate("sim:t4");

  test("attention's scores may pass the largest number", () => {
    activeDevice().precision = "fp16";
    const x = tf.fill([2, 64], 100);
    expect(attention(x, x, tf.tensor2d([[1], [3]])).arraySync()).toEqual([[2], [2]]);
  });
});

describe("on cpu", () => {
  isolate();

  test("layerNorm keeps its digits when the mean is far above the spread", () => {
    expectClose(layerNorm(tf.tensor([10_001, 9_999]), null, null, 0).dataSync(), [1, -1]);
  });

  test("a mask of minus infinity hides a key, and a query with none gives zeros", () => {
    const mask = tf.tensor([0, -Infinity, -Infinity, -Infinity], [2, 2]);
    const result = attention(tf.ones([2, 1]), tf.ones([2, 1]), tf.tensor([[5], [7]]), { mask });
    expect(result.arraySync()).toEqual([[5], [0]]);
  });

  test("a frozen batch normalization keeps its statistics, also inside a frozen model", async () => {
    const [own, inner] = [false, true].map((trainable) =>
      tf.layers.batchNormalization({ inputShape: [1], trainable }),
    );
    const base = Object.assign(tf.sequential({ layers: [inner] }), { trainable: false });
    const model = tf.sequential({ layers: [own, base, tf.layers.dense({ units: 1 })] });
    model.compile({ optimizer: "sgd", loss: "meanSquaredError" });
    await model.trainOnBatch(tf.tensor2d([[10], [20]]), tf.zeros([2, 1]));
    for (const layer of [own, inner]) expect(tf.concat(layer.getWeights()).arraySync()).toEqual([1, 0, 0, 1]);
  });

  test("a seeded dropout layer gives a sequence of masks, which a checkpoint follows", () => {
    const x = tf.ones([1, 64]);
    const [plain, checkpointed] = [(f) => f, checkpoint].map((wrap) => {
      const layer = tf.layers.dropout({ rate: 0.5, seed: 7 });
      const mask = tf.grad(wrap((x) => layer.apply(x, { training: true })));
      return [mask(x).arraySync(), mask(x).arraySync()];
    });
    expect(plain[1]).not.toEqual(plain[0]);
    expect(checkpointed).toEqual(plain);
  });

  test("the upstream layers give what the functions give", () => {
    const x = wave([2, 3, 4], 0);
    expectClose(
      tf.layers.layerNormalization().apply(x).dataSync(),
      layerNorm(x, null, null, 1e-3).dataSync(),
    );
    const dense = tf.layers.dense({ units: 5, activation: "gelu", biasInitializer: "ones" });
    const plain = dense.apply(x).dataSync();
    expectClose(
      tf
        .valueAndGrad((x) => dense.apply(x))(x)
        .value.dataSync(),
      plain,
    );
    expectClose(plain, gelu(x.matMul(dense.getWeights()[0]).add(1)).dataSync());
  });

  test.each([
    [(x) => attention(x, x.transpose(), x), /same width/],
    [(x) => attention(x, x, x.transpose()), /same number of tokens/],
    [(x) => attention(x.flatten(), x, x), /\[\.\.\., tokens, width\]/],
    [(x) => attention(x, x.slice(0, 1), x.slice(0, 1), { causal: true }), /a key for each query/],
    [(x) => attention(x, x, x, { mask: x }), /mask has shape \[2,3\].*\[2,2\]/],
    [(x) => attention(x, x, x, { is_causal: true }), /The options are .*, not { is_causal: true }/],
    [(x) => attention(x, x, x, true), /The options are .*, not true/],
    [(x) => attention(x, x, x, { dropout: 1 }), /dropout must be a number from 0 to below 1/],
    [(x) => attention(x, x, x, { scale: "2" }), /scale must be a number/],
    [(x) => attention(x, x, x, { tokensFirst: true }), /tokens, heads, width/],
    [(x) => attention(tf.ones([1, 3, 2, 3]), tf.ones([1, 2, 2, 3]), x), /a multiple/],
    [(x) => attention(tf.ones([4, 2, 3]), tf.ones([2, 2, 3]), x), /equal, or 1. For fewer key heads/],
    [(x) => linear(x, x), /\[\.\.\., in\] and \[in, out\]/],
    [(x) => linear(x, x.transpose(), x), /bias has shape \[2,3\]. It must be \[2\]/],
    [(x) => crossEntropy(x, x), /one index for each row.*softmaxCrossEntropy/],
    [(x) => crossEntropy(x, tf.ones([2])), /must be an int32 tensor/],
    [(x) => crossEntropy(x, [0, 1]), /must be an int32 tensor/],
    [(x) => crossEntropy(x, tf.ones([2], "int32"), { ignore: 0.5 }), /whole number/],
    [(x) => rmsNorm(x, x), /rmsNorm's gain has shape/],
    [(x) => layerNorm(x, tf.ones([2])), /gain has shape \[2\]. It must be \[3\]/],
    [(x) => layerNorm(x, [3]), /gain must be a tensor/],
    [(x) => gelu(x, { approximate: "yes" }), /true, false/],
  ])("explains %s, and leaves nothing behind", (call, message) => {
    const x = tf.ones([2, 3]);
    const { numTensors } = tf.memory();
    expect(() => tf.tidy(() => call(x))).toThrow(UsageError);
    expect(() => tf.tidy(() => call(x))).toThrow(message);
    expect(tf.memory().numTensors).toBe(numTensors);
  });
});
