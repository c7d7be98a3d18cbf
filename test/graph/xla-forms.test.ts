// XLA is given reductions, softmax and products in forms of our own, which must change no result.
import * as tf from "@tensorflow/tfjs";
import { describe, expect, test } from "vitest";
import { compile } from "../../kernel/api";
import { isolate, shown } from "../support/devices";

const SHAPE = [4, 20, 64];

const OPS: Record<string, (x: tf.Tensor) => tf.Tensor> = {
  ...Object.fromEntries(
    ["sum", "mean", "max"].flatMap((name) =>
      [-1, [1, 0], [0, 2]].flatMap((axes) =>
        [false, true].map((keeps) => [`${name} ${axes} ${keeps}`, (x) => x.mul(0.5)[name](axes, keeps)]),
      ),
    ),
  ),
  softmax: (x) => x.softmax(),
  "scaled softmax": (x) => x.mul(0.3).softmax(),
  "a small scaled softmax": (x) => x.slice([0, 0, 0], [1, 8, 4]).mul(0.7).softmax(),
  "scaled logSoftmax": (x) => x.mul(0.9).logSoftmax(),
  "scaled logSumExp": (x) => x.mul(1.1).logSumExp(-1),
  "scaled cross-entropy": (x) =>
    tf.losses.softmaxCrossEntropy(tf.onesLike(x), x.mul(1.3), undefined, 0, tf.Reduction.NONE),
  "a weight's gradient": (x) => tf.matMul(x.reshape([80, 64]), tf.ones([80, 3]).cumsum(1), true),
  "a gradient over many rows": (x) => tf.matMul(x.reshape([640, 8]), tf.ones([640, 12]).cumsum(1), true),
  "many rows with both transposed": (x) =>
    tf.matMul(x.reshape([640, 8]), tf.ones([3, 640]).cumsum(0), true, true),
  "a batch's gradient": (x) => tf.matMul(x, tf.ones([4, 20, 3]).cumsum(2), true),
  "a batch with both transposed": (x) => tf.matMul(x, tf.ones([4, 3, 20]).cumsum(1), true, true),
  "a batch's larger gradient": (x) => tf.matMul(x, tf.ones([4, 20, 80]).cumsum(2), true),
  "a broadcast gradient": (x) => tf.matMul(x, tf.ones([2, 1, 20, 3]).cumsum(3), true),
};

/** Positive, so that no sum cancels. The first rows hold what is awkward. */
function awkward(): tf.Tensor {
  const values = tf.randomUniform(SHAPE, 1, 3, "float32", 1).dataSync().slice();
  [NaN, Infinity, -Infinity].forEach((value, row) => (values[64 * row + row] = value));
  for (let at = 3 * 64; at < 12 * 64; at++) values[at] *= 1e12;
  return tf.tensor(values, SHAPE);
}

function isSame(found: number, expected: number): boolean {
  if (!Number.isFinite(expected) || !Number.isFinite(found)) return Object.is(found, expected);
  return Math.abs(found - expected) <= 1e-5 * Math.abs(expected) + 1e-7;
}

describe("on cpu", () => {
  isolate();

  test("large reductions, softmax and products give eager's results", () => {
    const run = (x) => Object.values(OPS).map((op) => op(x));
    const step = compile(run, { xla: true });
    const inputs = [awkward(), tf.randomUniform(SHAPE, 1, 3, "float32", 2)];
    step(inputs[0]);
    for (const x of inputs) {
      const [found, expected] = [step(x), run(x)];
      expect(found.map(({ shape }) => shape)).toEqual(expected.map(({ shape }) => shape));
      const differing = Object.keys(OPS).filter((_, op) => {
        const wanted = expected[op].dataSync();
        return found[op].dataSync().some((value, at) => !isSame(value, wanted[at]));
      });
      expect(differing).toEqual([]);
    }
    expect([step.compilations > 0, shown]).toEqual([true, []]);
  });

  // XLA treats these apart: they read the step's own argument, which is large.
  test.each([NaN, Infinity, -Infinity])(
    "a reduction of an argument that holds %d gives eager's result",
    (value) => {
      const cases = ["max", "min", "sum", "mean", "prod", "logSumExp"].flatMap((name) =>
        [-1, 0, undefined].map((axis) => [name, axis]),
      );
      cases.push(["argMax", -1], ["argMin", 0], ["softmax", -1], ["logSoftmax", -1]);
      const run = (x) => cases.map(([name, axis]) => x[name](axis));
      const step = compile(run, { xla: true });
      // Alone in its row and column, and then in a whole row and a whole column.
      for (const isThere of [(at) => at === 77, (at) => at < 64 || at % 64 === 3]) {
        const values = Float32Array.from({ length: 512 * 64 }, (_, at) =>
          isThere(at) ? value : 1 + (at % 5 === 0) / 1024,
        );
        const x = tf.tensor(values, [512, 64]);
        step(x);
        const [found, expected] = [step(x), run(x)].map((results) =>
          results.map((result) => result.dataSync()),
        );
        expect(cases.filter((_, op) => found[op].some((own, at) => !isSame(own, expected[op][at])))).toEqual(
          [],
        );
      }
      expect([step.compilations, shown]).toEqual([1, []]);
    },
  );
});
