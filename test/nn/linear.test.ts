import * as tf from "@tensorflow/tfjs";
import { describe, expect, test } from "vitest";
import { linear, quantize, withPrecision } from "../../kernel/api";
import { BatchReader } from "../../kernel/costs/batches";
import { findOps } from "../../kernel/engines/modelled/plan";
import { expectClose, isolate, watch } from "../support/devices";
import { differentiated, wave } from "./calls";

const plain = (x, weight, bias) => x.matMul(weight).add(bias);

// Large enough for oneDNN's op that adds the bias itself.
describe.each(["cpu", "sim:0"])("a large linear on %s", (device) => {
  isolate(device);

  const operands = (shape = [4, 256, 24]) => [shape, [24, 67], [67]].map(wave);
  const expectSame = (inputs) => expectClose(linear(...inputs).dataSync(), plain(...inputs).dataSync(), 1e-5);

  test.each([[[1031, 24]], [[4, 256, 24]], [[2, 3, 200, 24]]])("of %j is a product and a sum", (shape) => {
    const [actual, expected] = [linear, plain].map((f) => differentiated(f)(...operands(shape)));
    expect(actual.map((x) => x.shape)).toEqual(expected.map((x) => x.shape));
    actual.forEach((x, index) => expectClose(x.dataSync(), expected[index].dataSync(), 1e-4));
  });

  test("uses the weights as they are now", () => {
    const [x, ...starts] = operands();
    const [weight, bias] = starts.map((start) => tf.variable(start));
    const adam = tf.train.adam(0.5);
    for (let step = 0; step < 3; step++) {
      adam.minimize(() => linear(x, weight, bias).square().mean());
      expectSame([x, weight, bias]);
    }
  });

  test.each([NaN, Infinity, -Infinity])("keeps %d in each input to the results that use it", (value) => {
    for (const index of [0, 1, 2]) {
      const inputs = operands();
      inputs[index] = tf.tensor(inputs[index].dataSync().slice().fill(value, 5, 6), inputs[index].shape);
      const [actual, expected] = [linear, plain].map((f) =>
        Array.from(f(...inputs).dataSync(), (x) => (Number.isFinite(x) ? 0 : x)),
      );
      expect(actual).toEqual(expected);
    }
  });

  test("takes 16 bits and quantised weights", () => {
    const [x, weight, bias] = operands();
    expectSame([x, quantize(weight, "int8"), bias]);
    const narrow = withPrecision("bf16", () => linear(x, weight, bias));
    expect(narrow.precision).toBe("bf16");
    const rounded = [x, weight, bias].map((input) => input.to("bf16").to("fp32"));
    expectClose(narrow.dataSync(), plain(...rounded).dataSync(), 2 ** -8);
  });
});

describe("a dense layer in training on a modelled card", () => {
  isolate("meta:a100");

  async function opsFor(shape) {
    const [layer, x] = [tf.layers.dense({ units: 5 }), tf.zeros(shape)];
    const dy = tf.onesLike(layer.apply(x));
    return (await watch(() => tf.grad((input) => layer.apply(input))(x, dy))).ops;
  }

  test.each([[[6, 16]], [[2, 3, 16]], [[1, 2, 3, 16]]])("takes %j as six rows", async (shape) => {
    const ops = await opsFor(shape);
    expect(ops.map(({ name }) => name)).toEqual(["Linear", "LinearGrad"]);
    const kernels = ops.flatMap((op) => findOps(op.name, op.inputs, op.attrs).ops);
    expect(kernels.map(({ name, outputs }) => `${name} ${outputs[0].shape}`)).toEqual([
      "MatMul 6,5",
      "MatMul 6,16",
    ]);
    expect(new BatchReader(() => false).read(ops[0])).toBe(6);
  });
});
