// On cpu, each core may take a part of the batch through a compiled step. That must change no result but for rounding.
import * as tf from "@tensorflow/tfjs";
import { describe, expect, test, vi } from "vitest";
import { adamW, attention, compile, layerNorm, profile, withPrecision } from "../../kernel/api";
import { planSplit } from "../../kernel/engines/tensorflow/split/plan";
import { isolate, seed, shown } from "../support/devices";

vi.hoisted(() => (process.env.TF_NUM_INTRAOP_THREADS = "3"));
vi.mock("../../kernel/engines/tensorflow/split/plan", { spy: true });

const BATCH = 12;
const STEM_OPS = 40;

let seeds = 0;
const random = (...shape) => tf.randomUniform(shape, 0.5, 1.5, "float32", ++seeds);
const weight = (...shape) => tf.randomNormal(shape, 0, 0.1, "float32", ++seeds);

/** Compiles `run` for these inputs, and gives the step with the split that it got. */
function build(run, inputs, options) {
  const step = compile(run, options);
  tf.tidy(() => void step(...inputs));
  vi.mocked(planSplit).mockClear();
  tf.tidy(() => void step(...inputs));
  expect(planSplit).toHaveBeenCalledOnce();
  return { step, split: vi.mocked(planSplit).mock.results[0].value };
}

/** The error is measured against the largest finite value, since sums may cancel. */
function expectSameButForRounding(found, expected, name, tolerance = 2e-5) {
  expect([found.shape, found.dtype], name).toEqual([expected.shape, expected.dtype]);
  const [values, wanted] = [found.dataSync(), expected.dataSync()];
  const scale = wanted.reduce((most, value) => (isFinite(value) ? Math.max(most, Math.abs(value)) : most), 0);
  const wrong = wanted.findIndex((value, at) =>
    isFinite(value) ? !(Math.abs(values[at] - value) <= tolerance * scale) : !Object.is(values[at], value),
  );
  expect(wrong, name).toBe(-1);
}

/** Enough work on `[batch, 16, 16, 16]` that a split pays, whatever else a test adds. Each value moves by 0.2 at most. */
function stem(x, filter) {
  let h = x;
  for (let layer = 0; layer < 10; layer++) h = tf.conv2d(h, filter, 1, "same").tanh().mul(0.02).add(h);
  return h;
}

const slope = (f) => (h) => tf.grad((x) => f(x).square())(h);

/** The op that each case takes into the parts, and the case. `w` holds weights. */
const IN_PARTS = [
  ["Conv2DBackpropInput", (h, w) => slope((x) => tf.conv2d(x, w.filter, 2, "valid"))(h)],
  ["Conv2DBackpropFilter", (h, w) => slope((f) => tf.conv2d(h, f, 1, "same"))(w.filter)],
  [
    "DepthwiseConv2dNativeBackpropInput",
    (h, w) => slope((x) => tf.depthwiseConv2d(x, w.depth, 1, "same"))(h),
  ],
  [
    "DepthwiseConv2dNativeBackpropFilter",
    (h, w) => slope((f) => tf.depthwiseConv2d(h, f, 1, "same"))(w.depth),
  ],
  ["MaxPoolGrad", (h, w) => slope((x) => tf.maxPool(x, 2, 2, "valid"))(h.mul(w.steps))],
  ["AvgPoolGrad", slope((x) => tf.avgPool(x, 3, 2, "same"))],
  ["MatMul", (h, w) => h.reshape([-1, 16]).matMul(w.square, false, true)],
  ["MatMul", (h) => h.reshape([-1, 16]).matMul(h.reshape([-1, 16]), true)],
  ["BatchMatMulV2", (h) => h.matMul(h, true)],
  ["Sum", (h) => h.sum([0, 2], true)],
  ["Sum", (h) => h.sum(-4)],
  ["Sum", (h) => h.sum(-1)],
  ["Mean", (h) => h.mean()],
  ["Mean", (h) => h.reshape([-1, 16]).mean(0)],
  ["Max", (h) => h.max([1, 3])],
  ["Min", (h) => h.min(1, true)],
  ["Softmax", (h) => h.softmax()],
  ["Transpose", (h) => h.transpose([0, 3, 1, 2])],
  ["Select", (h, w) => tf.where(w.limits.equal(0), h, h.neg())],
  ["Mul", (h, w) => h.mul(w.row)],
  ["Mul", (h, w) => h.reshape([BATCH, -1, 1]).max(1).mul(w.likeBatch)],
  ["Cast", (h, w) => h.greater(w.limits).toInt()],
  ["Greater", (h, w) => h.greater(w.limits)],
];

/** These mix the examples, or need all of a value that is in parts. */
const NOT_IN_PARTS = [
  ["a maximum over the batch", (h) => h.max(0)],
  ["a sum of integers", (h, w) => h.greater(w.limits).toInt().sum()],
  ["a softmax over the batch", (h) => h.mean([1, 2, 3]).softmax()],
  ["a product of each pair", (h) => h.mean([1, 2]).matMul(h.mean([1, 2]), false, true)],
  ["a sum of each pair", (h) => h.mean([1, 2, 3]).add(h.mean([1, 2]).mean(1, true))],
  ["a batch moved back", (h) => h.mean(1).transpose([1, 0, 2])],
  ["a view across examples", (h) => h.mean([1, 2]).reshape([16, BATCH]).sum(1)],
  ["a use of a total", (h) => h.mean(3).sub(h.mean())],
  ["a running sum", (h) => h.mean([1, 2]).cumsum()],
  [
    "a value that the parts and the rest both use",
    (h, w) => ((gain) => h.mul(gain).mean([0, 1, 2]).add(gain))(w.row.exp()),
  ],
];

// Other builds may lack the symbol that gives a context its own threads.
describe.runIf(process.platform === "linux")("on cpu with three cores", () => {
  isolate();

  const makeWeights = () => ({
    filter: weight(3, 3, 16, 16),
    depth: weight(3, 3, 16, 1),
    square: weight(16, 16),
    row: weight(16),
    likeBatch: weight(BATCH),
    limits: tf.tensor([0, 2, 2, 0, 0, 0, 2, 0, 2, 2, 2, 0], [BATCH, 1, 1, 1]),
    // So that rounding cannot move a window's maximum.
    steps: tf.tensor([1, 9, 81, 729], [1, 2, 2, 1]).tile([1, 8, 8, 1]),
  });

  function check(op, xla) {
    const w = makeWeights();
    const run = (x) => op(stem(x, w.filter), w);
    const x = random(BATCH, 16, 16, 16);
    const { step, split } = build(run, [x], { xla });
    expect(split?.parts).toBe(3);
    expectSameButForRounding(step(x), run(x));
    expect(shown).toEqual([]);
    return [...split.inParts.keys()].slice(STEM_OPS).map((traced) => traced.op);
  }

  describe.each([false, true])("with xla %s", (xla) => {
    test.each(IN_PARTS)("%s runs in parts, and gives eager's result (%#)", (name, op) => {
      expect(check(op, xla)).toContain(name);
    });

    test.each(NOT_IN_PARTS)("%s gives eager's result", (_, op) => void check(op, xla));

    test("NaN and infinity stay where eager has them, also in a softmax before the parts", () => {
      const { filter } = makeWeights();
      const run = (x, odd, logits) => {
        const h = stem(x, filter).mean([1, 2]).mul(odd);
        return [h.softmax(), h.sum(0), h.mean(0), h.max(1), h.add(logits.softmax().sum(0))];
      };
      const odd = tf.buffer([BATCH, 16]);
      odd.values.fill(1);
      [NaN, Infinity, -Infinity].forEach((value, at) => odd.set(value, 5 * at, at));
      const inputs = [random(BATCH, 16, 16, 16), odd.toTensor(), odd.toTensor().slice(0, 2)];
      const { step, split } = build(run, inputs, { xla });
      expect(split.before.map(({ op }) => op)).toContain("Softmax");
      const expected = run(...inputs);
      step(...inputs).forEach((found, at) => expectSameButForRounding(found, expected[at], `result ${at}`));
    });
  });

  const NETWORKS = {
    CNN: {
      input: [48, 20, 20, 1],
      weights: () => [weight(3, 3, 1, 16), weight(16), weight(3, 3, 16, 16), weight(144, 10)],
      logits(x, [first, bias, second, classes]) {
        const h = tf.maxPool(tf.conv2d(x, first, 1, "valid").add(bias).relu(), 2, 2, "valid");
        return tf
          .maxPool(tf.conv2d(h, second, 1, "valid").relu(), 2, 2, "valid")
          .reshape([-1, 144])
          .matMul(classes);
      },
    },
    "transformer block": {
      input: [24, 64, 64],
      weights: () => [random(64), weight(64, 64), weight(64, 128), weight(128, 10)],
      logits(x, [gain, mix, up, classes]) {
        const q = layerNorm(x, gain).matMul(mix).reshape([-1, 64, 4, 16]);
        const h = x.add(attention(q, q, q, { tokensFirst: true }).reshape(x.shape));
        return h.matMul(up).tanh().mean(1).matMul(classes);
      },
    },
  };

  test.each(Object.keys(NETWORKS))(
    "a %s trains as it does eagerly, repeats, and leaks nothing",
    async (name) => {
      const { input, weights, logits } = NETWORKS[name];
      const [x, start] = [random(...input), weights()];
      const y = tf.oneHot(tf.range(0, input[0], 1, "int32").mod(tf.scalar(10, "int32")), 10).toFloat();
      const train = async (wrap) => {
        const [variables, optimizer] = [start.map((each) => tf.variable(each)), tf.train.momentum(0.02, 0.5)];
        const step = wrap(() =>
          optimizer.minimize(() => tf.losses.softmaxCrossEntropy(y, logits(x, variables)), true, variables),
        );
        const losses = tf.stack(Array.from({ length: 4 }, step));
        const { memory } = await profile(() => step().dispose());
        expect(memory.endBytes).toBe(memory.startBytes);
        return [losses, ...variables];
      };
      const expected = await train((step) => step);
      vi.mocked(planSplit).mockClear();
      const [found, again] = [await train(compile), await train(compile)];
      const split = vi.mocked(planSplit).mock.results.at(-1).value;
      // Only the update is left, and no activation is joined for it.
      expect(Math.max(...split.handedOn.map(({ shape }) => tf.util.sizeFromShape(shape)))).toBeLessThan(
        10_000,
      );
      found.forEach((value, at) => expectSameButForRounding(value, expected[at], `value ${at}`, 1e-4));
      expect(again.map((value) => value.dataSync())).toEqual(found.map((value) => value.dataSync()));
    },
  );

  test.each([
    ["no mask", () => ({})],
    ["a causal mask", () => ({ causal: true })],
    ["a mask for each example", () => ({ mask: random(21, 1, 1, 64).greater(0.7) })],
    ["a shared float mask", () => ({ mask: random(64, 64) })],
    ["dropout", () => ({ dropout: 0.25 })],
    ["shared keys", () => ({}), 1],
  ])("eager attention with %s gives the gradients that it does op by op", (_, makeOptions, keyBatch = 21) => {
    const inputs = [21, keyBatch, keyBatch].map((batch) => random(batch, 4, 64, 16));
    const [dy, options] = [weight(21, 4, 64, 16), makeOptions()];
    const gradients = () => (seed(), tf.grads((q, k, v) => attention(q, k, v, options))(inputs, dy));
    vi.mocked(planSplit).mockClear();
    const found = gradients();
    expect(vi.mocked(planSplit).mock.results.map(({ value }) => value?.parts)).toContain(3);
    const step = compile(gradients, { xla: false });
    // A compiled step's first call runs op by op.
    step().forEach((expected, at) => expectSameButForRounding(found[at], expected, `gradient ${at}`, 1e-4));
  });

  test("a step in 16 bits gives eager's result", async () => {
    const { filter } = makeWeights();
    const [run, x] = [(x) => stem(x, filter).mean([1, 2]), random(BATCH, 16, 16, 16)];
    await withPrecision("bf16", () => {
      const { step, split } = build(run, [x]);
      expect(split.parts).toBe(3);
      expectSameButForRounding(step(x), run(x), undefined, 1e-3);
    });
  });

  test("the cores share each op where parts would not pay", () => {
    const { filter } = makeWeights();
    const [wide, optimizer] = [tf.variable(weight(784, 256)), adamW()];
    const splitOf = (run, x) => build(run, [x]).split;
    // A batch that does not divide.
    expect(splitOf((x) => stem(x, filter), random(13, 16, 16, 16))).toBeUndefined();
    // Large weights, and few ops.
    const dense = (x) => optimizer.minimize(() => x.matMul(wide).relu().mean(), true, [wide]);
    dense(random(384, 784));
    expect(splitOf(dense, random(384, 784))).toBeUndefined();
    // A norm over the batch, which most of the work follows.
    const normed = (h) => h.sub(h.mean([0, 1, 2]));
    expect(splitOf((x) => stem(normed(stem(x, filter)), filter), random(BATCH, 16, 16, 16))).toBeUndefined();
  });
});
