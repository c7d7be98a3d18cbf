// Compiled ops give eager's numbers, NaN and infinities included, alone and in the chains that compilers rewrite.
import * as tf from "@tensorflow/tfjs";
import { describe, expect, test } from "vitest";
import { compile } from "../../kernel/api";
import { isolate, shown } from "../support/devices";

const VALUES = [
  NaN,
  Infinity,
  -Infinity,
  0,
  -0,
  1,
  -1,
  0.5,
  -2.5,
  3,
  41,
  123,
  95,
  -104,
  1e-8,
  1e-30,
  3e38,
  -3e38,
  1e10,
];
const INTEGERS = [0, 1, -1, 2, -7, 41, 123, 2 ** 31 - 1, -(2 ** 31) + 1];

const named = (names: string, make) =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, make(name)]));

/** Each takes two square matrices, which between them pair every value with every other. */
const FLOAT_OPS: Record<string, (a: tf.Tensor, b: tf.Tensor) => tf.Tensor> = {
  ...named(
    `abs acos acosh asin asinh atan atanh ceil cos cosh elu erf exp expm1 floor isFinite isInf isNaN leakyRelu log log1p
    logSigmoid neg reciprocal relu relu6 round rsqrt selu sigmoid sign sin sinh softplus sqrt square step tan tanh`,
    (name) => (a) => tf[name](a),
  ),
  ...named(
    `add sub mul div divNoNan floorDiv mod pow atan2 maximum minimum squaredDifference prelu equal notEqual less
    lessEqual greater greaterEqual`,
    (name) => (a, b) => tf[name](a, b),
  ),
  ...named(
    "sum mean prod max min argMax argMin logSumExp softmax logSoftmax cumsum cumprod",
    (name) => (a, b) => {
      const pairs = tf.stack([a, b], -1);
      return tf[name](pairs, 2);
    },
  ),
  "topk's indices": (a, b) => tf.topk(tf.stack([a, b], -1), 1).indices,
  "topk's values": (a, b) => tf.topk(tf.stack([a, b], -1), 2).values,
  clip: (a) => a.clipByValue(-1, 1),
  toInt: (a) => a.toInt(),
  toBool: (a) => a.toBool(),
  where: (a, b) => tf.where(a.greater(0), a, b),
  matMul: (a, b) => tf.matMul(a.reshape([-1, 1, 1]), b.reshape([-1, 1, 1])),
  "1 - p + epsilon": (a) => tf.sub(1, a).add(1e-8).log(),
  "log of exp": (a) => a.exp().log(),
  "exp times exp": (a, b) => a.exp().mul(b.exp()),
  "divided twice": (a, b) => a.div(b).div(b),
  "divided by a number": (a) => a.floorDiv(41),
  "divided by a fill": (a) => a.div(tf.fill(a.shape, 41)).floor(),
  "times zeros": (a) => a.mul(tf.zerosLike(a)),
  "less itself": (a) => a.sub(a),
  "the root of a square": (a) => a.square().sqrt(),
  "log of softmax": (a, b) => tf.stack([a, b], -1).softmax().log(),
  "a product less the same product": (a, b) => a.mul(b).sub(b.mul(a)),
  "a product plus a number": (a, b) => a.mul(b).add(b),
  "a gradient": (a, b) => tf.grad((x) => x.mul(b).sin().relu().sum())(a),
};

const INTEGER_OPS = {
  ...named(
    "add sub mul maximum minimum equal less div",
    (name) => (a, b) => tf[name](a, name === "div" ? 41 : b),
  ),
  ...named("floorDiv mod pow", (name) => (a) => tf[name](a, tf.scalar(3, "int32"))),
  ...named("abs neg sign square sum max argMax", (name) => (a) => tf[name](a)),
};

/** To within rounding. A zero's sign is no number of its own, and the tiniest values may be flushed. */
function isSame(found: number, expected: number): boolean {
  if (!Number.isFinite(expected) || !Number.isFinite(found)) return Object.is(found, expected);
  return Math.abs(found - expected) <= 1e-5 * Math.abs(expected) + 1e-7;
}

describe("on cpu", () => {
  isolate();

  test.each([
    ["float32", FLOAT_OPS, VALUES],
    ["int32", INTEGER_OPS, INTEGERS],
  ] as const)("%s ops give eager's results at awkward values", (dtype, ops, values) => {
    const a = tf.tensor2d(
      values.map((value) => values.map(() => value)),
      undefined,
      dtype,
    );
    const b = a.transpose();
    const run = () => Object.values(ops).map((op) => op(a, b));
    const step = compile(run);
    step();
    const [found, expected] = [step(), run()].map((tensors) => tensors.map((tensor) => tensor.dataSync()));
    const differences = Object.keys(ops).flatMap((name, op) => {
      const each = expected[op].length / values.length ** 2;
      const describe = (at: number) =>
        `${name}(${values[Math.floor(at / each / values.length)]}, ${values[Math.floor(at / each) % values.length]}): ${found[op][at]}, not ${expected[op][at]}`;
      return [...expected[op].keys()]
        .filter((at) => !isSame(found[op][at], expected[op][at]))
        .slice(0, 3)
        .map(describe);
    });
    expect([differences, shown]).toEqual([[], []]);
    expect(step.compilations).toBeGreaterThan(0);
  });

  test.each([false, true])(
    "relu stops an infinite slope that is the step's own argument (xla: %s)",
    (xla) => {
      const step = compile((x, dy) => tf.grad(tf.relu)(x, dy), { xla });
      const run = () => step(tf.tensor([-1, 0, 2, 3]), tf.tensor([Infinity, NaN, -Infinity, 5])).arraySync();
      run();
      expect([run(), step.compilations, shown]).toEqual([[0, 0, -Infinity, 5], 1, []]);
    },
  );
});
