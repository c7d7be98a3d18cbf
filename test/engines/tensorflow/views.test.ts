// A reshape moves no data, so an op that reads one needs a second handle of the same buffer.
import * as tf from "@tensorflow/tfjs";
import { describe, expect, test } from "vitest";
import { quantize } from "../../../kernel/api";
import { isolate } from "../../support/devices";

const numbers = () => tf.range(0, 24).reshape([4, 6]).add(0);

const MAKERS: Record<string, () => tf.Tensor> = {
  float32: numbers,
  int32: () => numbers().toInt(),
  bool: () => numbers().mod(5).greater(1),
  complex64: () => tf.complex(numbers(), numbers().neg()),
  bf16: () => numbers().to("bf16"),
  fp16: () => numbers().to("fp16"),
};

describe.each(["cpu", "sim:0"])("on %s", (device) => {
  isolate(device);

  test.each(Object.keys(MAKERS))("an op reads %s in a new shape, and then in the old one", (type) => {
    const x = MAKERS[type]();
    const values = [...x.dataSync()];
    const [third, quarter] = [values.length / 3, values.length / 4];
    expect([...x.reshape([3, 8]).slice([1, 0], [1, 8]).dataSync()]).toEqual(values.slice(third, 2 * third));
    expect([...x.slice([1, 0], [1, 6]).dataSync()]).toEqual(values.slice(quarter, 2 * quarter));
  });

  test.each(["int8", "int4"])("a product reads %s weights in a new shape", (format) => {
    const weight = quantize(tf.randomNormal([64, 32], 0, 1, "float32", 1), format);
    const product = tf.matMul(tf.eye(64).reshape([1, 64, 64]), weight.reshape([1, 64, 32]));
    expect(product.dataSync()).toEqual(weight.dataSync());
  });

  test("an op reads a scalar and an empty tensor in new shapes", () => {
    expect(numbers().sum().reshape([1, 1]).sum(0).arraySync()).toEqual([276]);
    expect(tf.zeros([0, 6]).add(1).reshape([3, 0]).sum(1).arraySync()).toEqual([0, 0, 0]);
  });

  test("a view keeps its values when an optimizer writes over the variable", () => {
    const w = tf.variable(numbers());
    const adam = tf.train.adam(1);
    const step = () => adam.minimize(() => w.reshape([24]).sum());
    step();
    const view = w.reshape([24]);
    const before = view.add(0).dataSync();
    step();
    expect(view.add(0).dataSync()).toEqual(before);
    expect(w.reshape([24]).add(0).dataSync()[5]).toBeCloseTo(3, 3);
  });

  test("more axes than TensorFlow can hold are refused", () => {
    const withAxes = (count) =>
      tf
        .ones([2])
        .add(1)
        .reshape([2, ...Array(count - 1).fill(1)]);
    expect([...withAxes(253).neg().dataSync()]).toEqual([-2, -2]);
    expect(() => withAxes(254).neg().dataSync()).toThrow(/253 axes, not 254|must be < 254/);
  });
});
