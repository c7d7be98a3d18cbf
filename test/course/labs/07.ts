import { expect } from "vitest";
import type { Answers } from "../course";
import { about, calls, numbers, type Shown } from "../shown";

// The bench takes as many ops at a time as its clock allows, and says how many. The others say what they freed.
export const varies = ["bench", "matrices", "small-network"];
export const onWebGpu = (code: string) => code;

export function claims({ text, profile }: Shown) {
  expect(numbers(text("bench"), /ridge +([\d.]+)/g)[0] / 16).toBeCloseTo(1, 1);

  const { ops, ceilings } = profile("sum-and-product");
  const [sum, product] = ["Add", "BatchMatMul"].map((name) => ops.find((op) => op.name === name)!);
  expect([product.flops / sum.flops, product.bytes, Math.round(sum.bytes / 1e6)]).toEqual([
    8192,
    sum.bytes,
    201,
  ]);
  expect(product.ms! / sum.ms!).toEqual(about(42.8));
  expect([sum.bound, product.bound, ceilings!.source]).toEqual(["memory", "compute", "modelled"]);

  const step = profile("one-step");
  expect(calls(step)).toBe(45);
  expect(step.ops.filter((op) => op.ms! / op.calls > 0.01)).toEqual([]);
  // One op updates all the weights, which is enough bytes to lie near the slope.
  expect(step.ops.filter((op) => op.flops > 0 && !op.launchBound)).toMatchObject([{ name: "AdamUpdate" }]);
  expect(step.time!.deviceMs! / step.wallMs).toEqual(about(0.203));

  const [plain, compiled, half] = ["plain", "compiled", "half"].map((id) => profile(id).comparison!.runs);
  expect(compiled.map((run, job) => plain[job].wallMs! / run.wallMs!)).toEqual([1, 1, 3, 5.85].map(about));
  expect(plain.map((run) => run.wallMs)).toEqual([362, 8.5, 25.4, 9].map(about));
  expect(compiled[2].wallMs).toEqual(about(plain[1].wallMs!));
  expect(plain[2].peakBytes! / compiled[2].peakBytes!).toEqual(about(4));
  // The third job is now `sum16`, which is compared with the plain sum.
  const halfGains = [0, 1, 1, 3].map((job, row) => plain[job].wallMs! / half[row].wallMs!);
  expect(halfGains).toEqual([8.72, 1, 2, 0.653].map(about));

  expect(half.map((run) => run.precision)).toEqual(["fp16", "fp32", "fp16", "fp16"]);

  const fused = profile("fused");
  const inside = fused.compiledSteps![0].ops;
  expect(inside.map(({ name }) => name)).toEqual([
    "BatchMatMul",
    "Fused(Add, Multiply)",
    "Fused(Add, Relu, Sqrt)",
  ]);
  expect(inside[0].ms! / fused.wallMs).toEqual(about(0.96));

  expect(text("count-graphs")).toContain("graphs built: 2\n");
  expect(text("formats")).toMatch(
    /^fp32: 0\.33333 +90000 +1\.0000e-8\nfp16: 0\.33325 +Infinity +0\.0000\nbf16: 0\.33398 +90112 +1\.00\d+e-8\n$/,
  );
  expect(numbers(text("loss-scaling"), /: (\S+)/g)).toEqual([0, 1e-8, 1e-8, 1e-8]);
}

const normalise = (input: string, result = '.to("fp16")') =>
  `function normalise(values: tf.Tensor) { const x = ${input}; return x.div(x.square().mean().sqrt())${result}; }`;
const row = (flops: string, bytes: string, limit: string) =>
  `const rowFlops = ${flops}, rowBytes = ${bytes}, rowLimit = "${limit}";`;
const transform = (body: string) =>
  `function transform(first: tf.Tensor, second: tf.Tensor, column: tf.Tensor) { return ${body}; }`;
const clip = (result: string) => `function clip(values: tf.Tensor) { return ${result}; }`;

export const answers: Answers = {
  "7.1": {
    wrong: [
      [row("1e6", "4008000", "memory-bound"), /additions as well/],
      [row("2e9", "12e6", "memory-bound"), /only one row[^]*single rows/],
      [row("2e6", "1002000", "memory-bound"), /Each one takes 4 bytes/],
      [row("2e6", "4008000", "compute"), /compare that with the ridge/],
    ],
    right: [row("2e6", "4008000", "memory"), row("1000 * 1999", "4e6", "Memory bound")],
  },
  "7.2": {
    wrong: [
      [transform("second.matMul(first.matMul(column)).flatten()"), /is a column/],
      [transform("first.matMul(second.matMul(column))"), /multiplied by first, and that result by second/],
      [transform("second.mul(first).matMul(column)"), /multiplied by first/],
      [transform("second.matMul(column.matMul(first))"), /on the right of a product/],
      [transform("tf.tidy(() => tf.matMul(tf.matMul(second, first), column))"), /Start with the column/],
    ],
    right: [transform("[first, second].reduce((x, matrix) => tf.dot(matrix, x), column)")],
  },
  "7.3": {
    wrong: [
      [clip("values.div(Math.max(1, values.norm().item()))"), /Let the device choose/],
      [clip("values.div(values.norm())"), /must stay as it is/],
      [clip("values.clipByValue(-1, 1)"), /by its length/],
      [clip("values.div(Math.max(1, values.norm().dataSync()[0]))"), /Let the device choose/],
      [clip('values.div(values.norm().to("cpu").maximum(1).to(values.device))'), /Let the device choose/],
      [clip("values.div(Math.max(1, values.norm()))"), /Neither if nor Math/],
      [clip("values.norm().greater(1) ? values.div(values.norm()) : values"), /Neither if nor Math/],
      [`async ${clip("values.div(Math.max(1, (await values.norm().data())[0]))")}`, /not make clip async/],
    ],
    right: [
      clip("tf.where(values.norm().greater(1), values.div(values.norm()), values)"),
      clip("values.mul(values.square().sum().rsqrt().minimum(1))"),
    ],
  },
  "7.4": {
    wrong: [
      [normalise('values.to("fp32")', ""), /Convert the result back/],
      [normalise("values.div(100)"), /fixed scale/],
      [normalise("values.clipByValue(-200, 200)"), /before you square/],
      [normalise('values.to("bf16")'), /no bf16/],
      [
        'const normalise = (x: tf.Tensor) => x.div(x.square().to("fp32").mean().sqrt());',
        /before you square/,
      ],
      ["const normalise = (x: tf.Tensor) => x.div(x.norm());", /mean of the squares/],
    ],
    right: [normalise("values.div(values.abs().max())")],
  },
};
