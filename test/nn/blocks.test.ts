import * as tf from "@tensorflow/tfjs";
import { describe, expect, test } from "vitest";
import {
  attention,
  checkpoint,
  compile,
  crossEntropy,
  DeviceError,
  gelu,
  layerNorm,
  linear,
  quantize,
  rmsNorm,
  seed,
  withDevice,
  withPrecision,
} from "../../kernel/api";
import { findCost } from "../../kernel/costs/ops";
import { findOps } from "../../kernel/engines/modelled/plan";
import { programOf } from "../../kernel/lowering/blocks/block";
import { BLOCKS } from "../../kernel/lowering/blocks/table";
import pytorch from "../fixtures/blocks/pytorch.json";
import { ACCELERATORS, DEVICES, expectClose, isolate, shown, watch } from "../support/devices";
import { CALLS, differentiated, ENGINES, expectValues, labels, useEngine, wave } from "./calls";

const slopes =
  (f) =>
  (...inputs) =>
    tf
      .addN(
        tf
          .grads((...xs) =>
            f(...xs)
              .sin()
              .sum(),
          )(inputs)
          .map((slope) => slope.square().sum()),
      )
      .div(100);

const dropping = (q, k, v) => attention(q, k, v, { dropout: 0.25, causal: true });

describe.each(ENGINES)("on %s", (device) => {
  const ways = useEngine(device);

  test.each(Object.entries(pytorch.calls))(
    "%s is PyTorch's, eager, compiled and checkpointed",
    async (name, { shapes, values }) => {
      const inputs = shapes.map(wave);
      const { ops } = await watch(() => {
        for (const run of [...ways(differentiated(CALLS[name])), differentiated(checkpoint(CALLS[name]))])
          expectValues(run(...inputs), values);
      });
      expect(ops.filter(({ fallback }) => fallback)).toEqual([]);
      expect(shown).toEqual([]);
    },
  );

  test.each(Object.entries(pytorch.twice))(
    "%s has PyTorch's second derivative",
    (name, { shapes, values }) => {
      expectValues(differentiated(slopes(CALLS[name]))(...shapes.map(wave)), values);
    },
  );

  test.each([
    [
      "attention",
      dropping,
      [
        [2, 6, 4],
        [2, 6, 4],
        [2, 6, 3],
      ],
    ],
    ["dropout", (x) => tf.dropout(x.square(), 0.25, [5, 1, null]), [[5, 2, 3]]],
  ])("%s drops what it does on cpu, and anew at each call", async (_, f, shapes) => {
    const run = (step) => (
      seed(3),
      [1, 2, 3].map(() => step(...shapes.map(wave)).flatMap((x) => [...x.dataSync()]))
    );
    const [eager, compiled] = ways(differentiated(f));
    const actual = [eager, compiled ?? eager].map(run);
    const expected = await withDevice("cpu", () => run(eager));
    for (const runs of actual) expectClose(runs.flat(), expected.flat());
    expect(expected[1]).not.toEqual(expected[0]);
    if (compiled) expect(compiled.compilations).toBe(1);
  });

  test("empty tensors pass through", () => {
    const results = (f, ...shapes) =>
      differentiated(f)(...shapes.map(wave)).map((x) => [x.shape, x.abs().sum().item()]);
    expect(results(attention, [2, 3], [0, 3], [0, 4])).toEqual([
      [[2, 4], 0],
      [[2, 3], 0],
      [[0, 3], 0],
      [[0, 4], 0],
    ]);
    expect(results(attention, [0, 3], [2, 3], [2, 4])).toEqual([
      [[0, 4], 0],
      [[0, 3], 0],
      [[2, 3], 0],
      [[2, 4], 0],
    ]);
    expect(results(linear, [0, 3], [3, 2], [2])).toEqual([
      [[0, 2], 0],
      [[0, 3], 0],
      [[3, 2], 0],
      [[2], 0],
    ]);
    expect(results(layerNorm, [0, 3], [3])).toEqual([
      [[0, 3], 0],
      [[0, 3], 0],
      [[3], 0],
    ]);
    expect(results((x) => crossEntropy(x, labels([])), [0, 3])).toEqual([
      [[], NaN],
      [[0, 3], 0],
    ]);
  });

  test("crossEntropy with every row ignored is NaN, and has no slope", () => {
    const [loss, slope] = differentiated((x) => crossEntropy(x, labels([7, 7]), { ignore: 7 }))(
      wave([2, 2], 0),
    );
    expect([loss.item(), slope.abs().sum().item()]).toEqual([NaN, 0]);
  });
});

describe.each(DEVICES)("a label outside the classes on %s", (device) => {
  isolate(device);

  test.each([[3], [-100], [-1, -100], [4, 9]])("is an error if it is %s", (label, ignore) => {
    const logits = wave([40, 3], 0);
    const given = labels([...Array(39).fill(ignore ?? 0), label]);
    const step = () => tf.grad((x) => crossEntropy(x, given, { ignore }))(logits);
    const read = ACCELERATORS.includes(device)
      ? (
          (slopes) => () =>
            slopes.dataSync()
        )(step())
      : step;
    expect(read).toThrow(
      expect.objectContaining({
        constructor: DeviceError,
        message: expect.stringMatching(`label ${label} is outside 0..2.* in crossEntropy`),
      }),
    );
  });
});

describe("dropout", () => {
  isolate();

  test.each([6, 1500])("in attention over %i tokens has the same mask in both passes", (tokens) => {
    const [q, k, v, dy] = [0, 1, 2, 3].map((turn) => wave([2, tokens, 4], turn));
    const { value, grad } = tf.valueAndGrad((v) => dropping(q, k, v))(v, dy);
    // The result is linear in v.
    expectClose([value.mul(dy).sum().item()], [grad.mul(v).sum().item()], 1e-3);
  });

  test("in attention has the gradients of the plain formula with that mask", () => {
    const [q, k, v] = [0, 1, 2].map((turn) => wave([2, 6, 4], turn));
    const plain = (q, k, v) => tf.dropout(q.matMul(k, false, true).mul(0.5).softmax(), 0.25).matMul(v);
    const [fused, expected] = [(q, k, v) => attention(q, k, v, { dropout: 0.25 }), plain].map(
      (f) => (seed(1), differentiated(f)(q, k, v)),
    );
    fused.forEach((x, index) => expectClose(x.dataSync(), expected[index].dataSync()));
  });

  test("in attention draws another mask for each chunk of queries", () => {
    const zeros = tf.zeros([4096, 1]);
    const rows = attention(zeros, zeros, wave([4096, 1], 0).add(1), { dropout: 0.5 });
    expect(new Set(rows.dataSync()).size).toBeGreaterThan(3500);
    expect(rows.mean().item()).toBeCloseTo(1, 2);
  });

  test("keeps each value with the given chance, and with a seed follows tfjs's sequence", () => {
    const dropped = tf.dropout(tf.ones([100_000]), 0.2);
    expect([...new Set(dropped.dataSync())].sort()).toEqual([0, 1.25]);
    expect(dropped.mean().item()).toBeCloseTo(1, 1.5);
    const upstream = tf.randomUniform([50], 0, 1, "float32", 5).add(0.8).floor().div(0.8);
    expect(tf.dropout(tf.ones([50]), 0.2, undefined, 5).arraySync()).toEqual(upstream.arraySync());
  });
});

describe.each(["cpu", "sim:a100"])("sixteen bits on %s", (device) => {
  isolate(device);
  const MIXED = {
    layerNorm: "fp32",
    rmsNorm: "fp32",
    crossEntropy: "fp32",
    linear: "bf16",
    gelu: "bf16",
    "attention with a mask for each head": "bf16",
  };

  test.each(Object.entries(MIXED))("%s computes in float32 and rounds once", (name, mixed) => {
    const { shapes } = pytorch.calls[name];
    const f = name === "gelu" ? gelu : CALLS[name];
    const halves = shapes.map(wave).map((x) => x.to("bf16"));
    const step = (...inputs) => tf.valueAndGrads(f)(inputs, tf.onesLike(f(...inputs)));
    const listed = ({ value, grads }) => [value, ...grads];
    const expected = listed(step(...halves.map((x) => x.to("fp32"))));
    const compiled = compile(step);
    for (const run of [step, compiled, compiled]) {
      listed(run(...halves)).forEach((x, index) => {
        expect(x.precision).toBe("bf16");
        expectClose(x.dataSync(), expected[index].dataSync(), 2 ** -8);
      });
    }
    const [value, ...grads] = withPrecision("bf16", () =>
      listed(step(halves[0], ...shapes.map(wave).slice(1))),
    );
    expect([value, ...grads].map((x) => x.precision)).toEqual([
      mixed,
      "bf16",
      ...grads.slice(1).map(() => "fp32"),
    ]);
  });

  test("a large layer norm keeps its format through XLA", () => {
    const [x, gain] = [[1024, 64], [64]].map(wave).map((x) => x.to("bf16"));
    const [narrow, wide] = [
      [x, gain],
      [x.to("fp32"), gain.to("fp32")],
    ].map((inputs) => differentiated(layerNorm)(...inputs));
    expect(narrow.map((x) => x.precision)).toEqual(["bf16", "bf16", "bf16"]);
    for (const index of [0, 1]) expectClose(narrow[index].dataSync(), wide[index].dataSync(), 2 ** -6);
  });

  test.each(["int8", "int4"])("linear takes an %s weight, and passes a gradient through it", (format) => {
    const [x, weight, bias] = [[3, 8], [8, 6], [6]].map(wave);
    const packed = quantize(weight, format);
    const [actual, expected] = [packed, packed.to("fp32")].map((w) =>
      differentiated((x) => linear(x, w, bias))(x),
    );
    actual.forEach((x, index) => expectClose(x.dataSync(), expected[index].dataSync()));
  });
});

describe("on a modelled card", () => {
  isolate("meta:a100");

  test.each([
    [
      "Attention",
      (q, k, v) => attention(q, k, v, { causal: true, dropout: 0.1, tokensFirst: true }),
      [
        [2, 8, 4, 16],
        [2, 8, 2, 16],
        [2, 8, 2, 16],
      ],
      [18_432, 46_080],
    ],
    ["LayerNorm", layerNorm, [[8, 16], [16], [16]], [1024, 1536]],
    ["RmsNorm", rmsNorm, [[8, 16], [16]], [512, 1024]],
    ["Gelu", gelu, [[8, 16]], [1024, 1536]],
    ["Dropout", (x) => tf.dropout(x, 0.5), [[8, 16]], [256, 256]],
    ["Softmax", (x) => x.softmax(), [[8, 16]], [640, 512]],
    ["CrossEntropy", (x) => crossEntropy(x, labels(Array(8).fill(0))), [[8, 16]], [512, 512]],
    ["Linear", linear, [[2, 4, 16], [16, 5], [5]], [1320, 2600]],
  ])("%s is one op each way", async (name, f, shapes, flops) => {
    const inputs = shapes.map(wave);
    const dy = tf.onesLike(f(...inputs));
    const { ops } = await watch(() => tf.grads(f)(inputs, dy));
    expect(ops.map((op) => op.name)).toEqual([name, `${name}Grad`]);
    expect(ops.map((op) => findCost(op.name).flops(op))).toEqual(flops);
    const kernels = ops.map((op) => findOps(op.name, op.inputs, op.attrs).ops.map((kernel) => kernel.name));
    expect(kernels).toEqual(
      name === "Linear" ? [["MatMul"], ["MatMul", "MatMul", "BiasAddGrad"]] : [[name], [`${name}Grad`]],
    );
  });

  /** The largest tensor that the formula of attention makes on the way. */
  async function largestPart(work) {
    const { ops } = await watch(work);
    const programs = ops
      .filter(({ name }) => name in BLOCKS)
      .map((op) => programOf(BLOCKS[op.name], op.inputs, op.attrs));
    return Math.max(
      ...programs.flatMap(({ nodes }) => nodes.map(({ outputs }) => tf.util.sizeFromShape(outputs[0].shape))),
    );
  }

  test("no part of attention grows with the square of the length", async () => {
    const [short, long] = [8192, 32_768].map((tokens) => tf.zeros([1, 8, tokens, 16]));
    const largest = (x) => largestPart(() => tf.grad((q) => dropping(q, q, q).sum())(x));
    expect((await largest(long)) / (await largest(short))).toBe(4);
  });

  test.each([false, true])("decoding copies no cache (tokensFirst: %s)", async (tokensFirst) => {
    const made = (heads, tokens) => tf.zeros(tokensFirst ? [2, tokens, heads, 64] : [2, heads, tokens, 64]);
    const [q, cache] = [made(8, 1), made(2, 1000)];
    expect(await largestPart(() => attention(q, cache, cache, { causal: true, tokensFirst }))).toBe(
      2 * 8 * 1000,
    );
  });
});
