import * as tf from "@tensorflow/tfjs";
import { describe, expect, test } from "vitest";
import { expectClose, isolate } from "../../support/devices";

describe.each(["cpu", "sim:0"])("the gradient of a large max pool on %s", (device) => {
  isolate(device);

  test.each([
    [2, 2, "valid"],
    [3, 2, "same"],
    [[2, 3], [1, 2], "valid"],
    [4, 3, "same"],
  ])("with window %j, strides %j and %s padding equals that of its small parts", (window, strides, pad) => {
    // Few distinct values, so that most windows have a tie.
    const x = tf.randomUniformInt([16, 21, 19, 6], -2, 2).toFloat();
    const dy = tf.randomNormal(tf.maxPool(x, window, strides, pad).shape);
    const gradient = tf.grad((input) => tf.maxPool(input, window, strides, pad));
    const [xs, dys] = [x, dy].map((tensor) => tf.split(tensor, 16));
    const parts = tf.concat(xs.map((part, index) => gradient(part, dys[index])));
    expect([xs[0].size < 2 ** 15, x.size >= 2 ** 15]).toEqual([true, true]);
    expectClose(gradient(x, dy).dataSync(), parts.dataSync(), 1e-6);
  });
});
