import { expect } from "vitest";
import type { Answers, Expected } from "../course";
import { about, numbers, type Shown } from "../shown";

// The first lists every device used so far. The second counts tensors, and a failed step leaves one scalar.
export const varies = ["leak", "out-of-memory"];

export function claims({ text, profile }: Shown) {
  expect(text("leak")).toMatch(/^20 MB more\n[^]*\(orphaned\) +20 × [^]*Freed 20 MB/);

  const { peakBytes, split } = profile("one-example").memory;
  expect([split!.weightBytes, split!.optimizerBytes].map((bytes) => Math.round(bytes / 1e6))).toEqual([
    400, 800,
  ]);
  expect(peakBytes).toBeGreaterThan(1.6e9);
  expect(peakBytes).toBeLessThan(1.61e9);
  expect(text("seven-billion")).toMatch(
    /112 GB[^]*126 GB[^]*half +14 GB[^]*cards +2 +to train, and 1 to infer/,
  );

  const { runs } = profile("batch-sweep").comparison!;
  expect(runs.map((run) => run.error !== undefined)).toEqual([false, false, false, false, true]);
  expect((runs[3].peakBytes! - runs[2].peakBytes!) / 20_000).toBeCloseTo(330_000, -3);
  expect(runs[3].peakBytes! / 1e9).toBeCloseTo(14.4, 1);
  expect(runs[1].wallMs! / runs[0].wallMs!).toEqual(about(1.71));
  expect(text("out-of-memory")).toMatch(
    /OutOfMemoryError: .*allocate 100 MB.*limit is 4 GB[^]*The largest of[^]*%memory free/,
  );

  expect(numbers(text("half-cost"), /peak ([\d.]+)/g)).toEqual([1.6, 1.6, 14.4, 8.4].map(about));
  expect(numbers(text("half-cost"), /activations ([\d.]+)/g)).toEqual([0, 0, about(13.2), about(7.2)]);
  expect(text("lost-updates")).toBe("fp32: 0.9900\nfp16: 1.0000\n");

  const [whole, four, ten] = profile("accumulation-cost").comparison!.runs;
  expect([whole, four, ten].map((run) => run.peakBytes! / 1e9)).toEqual([14.4, 4.9, 2.92].map(about));
  expect([ten.wallMs, ten.wallMs! / whole.wallMs!]).toEqual([13_200, 1.01].map(about));
  expect(text("accumulation-values").match(/weights .*/g)).toEqual(Array(3).fill("weights 0.0470, -0.0267"));

  const [plain, blocks] = profile("checkpoint-cost").comparison!.runs;
  expect([blocks.peakBytes! / plain.peakBytes!, blocks.wallMs! / plain.wallMs!]).toEqual(
    [0.444, 1.36].map(about),
  );

  expect(numbers(text("quantised"), /([\d.]+) MB/g)).toEqual([2, 1.06, 0.58]);
  expect(numbers(text("quantised"), /([\d.]+)%/g)).toEqual([0.02, 0.6, 10.1].map(about));
}

export const asides: Expected["asides"] = [
  // The next fp16 number below 1.
  ['%%device sim:t4\ntf.tidy(() => tf.tensor1d([0.9997]).to("fp16").item().toFixed(4))', /0\.9995/],
];

const less = (run: string, format = "fp16") =>
  `const trainInLess = () => withPrecision("${format}", () => ${run});`;
const fade = (pass: string, start = "picture.clone()") =>
  `function fade(picture: tf.Tensor) { let result = ${start}; for (let i = 0; i < 20; i++) { ${pass} } return result; }`;
const sizes = (training: string, inference: string) =>
  `const trainingGB = ${training}, inferenceGB = ${inference};`;
const combine = (body: string) =>
  `function combine(gradients: tf.Tensor[], sizes: number[]) {
    const count = sizes.reduce((a, b) => a + b);
    return ${body};
  }`;
const SUMS = "tf.addN(gradients.map((gradient, i) => gradient.mul(sizes[i])))";
const TIDY_PASS = "const old = result; result = tf.tidy(() => old.mul(0.9).add(1)); old.dispose();";

export const answers: Answers = {
  "6.1": {
    wrong: [
      [fade(TIDY_PASS).replace("return result;", ""), /return its result/],
      [
        `function fade(x: tf.Tensor) { return tf.tidy(() => { for (let i = 0; i < 20; i++) x = x.mul(0.9).add(1); return x; }); }`,
        /^ {2}Hint: Free tensors in each pass, and not at the end\.$/,
      ],
      [fade("result = tf.tidy(() => result.mul(0.9).add(1));"), /the result before/],
      [fade("const old = result; result = old.mul(0.9).add(1); old.dispose();"), /Free the product/],
      [fade(TIDY_PASS, "picture"), /belongs to the caller/],
      [fade("tf.tidy(() => { result = result.mul(0.9).add(1); });"), /used after it was freed/],
      [fade("result.dispose(); result = tf.tidy(() => picture.mul(0.9).add(1));"), /all 20 passes/],
    ],
    right: [
      fade("const product = result.mul(0.9); result.dispose(); result = product.add(1); product.dispose();"),
    ],
  },
  "6.2": {
    wrong: [
      [sizes("6", "3"), /only the weights/],
      [sizes("27", "3"), /mixed precision/],
      [sizes("24", "6"), /That is float32/],
      [sizes("1.5e9 * 16", "1.5e9 * 2"), /in bytes/],
      [sizes('"24 GB"', '"3"'), /^( {2}Hint: That is text.*\n?){2}$/],
    ],
    right: [sizes("(1.5e9 * (4 + 4 + 8)) / 1e9", "3")],
  },
  "6.3": {
    wrong: [
      [combine("gradients.map((gradient, i) => gradient.mul(sizes[i] / count))"), /Give one tensor/],
      [combine("tf.stack(gradients).mean(0)"), /small piece should count less/],
      [combine(SUMS), /Divide by the number of examples/],
      [combine(`${SUMS}.div(sizes.length)`), /Divide by the number of examples/],
      [combine("tf.addN(gradients).div(count)"), /Multiply it by its piece's size/],
      [combine(`${SUMS}.div(count).mean()`), /shape of one gradient/],
    ],
    right: [combine(`${SUMS}.div(count)`), combine("tf.tensor1d(sizes).dot(tf.stack(gradients)).div(count)")],
  },
  "6.4": {
    wrong: [
      [less("{ for (let i = 0; i < 10; i++) train(4000); }"), /train\(40000\) once/],
      [less("train(4000)"), /train\(40000\) once/],
      [less("train(40000)"), /more pieces/],
      [less("train(40000, { pieces: 10 })", "fp32"), /makes the products faster/],
      [less("train(40000, { pieces: 4, pass: inBlocks })"), /Do without it/],
      [less("train(40000, { pieces: 7 })"), /must divide/],
      [less("train(40000, { pieces: 50 })"), /Take fewer/],
      [less("train(40000, { pieces: 10 })", "bf16"), /no bf16/],
    ],
    right: [less("train(40000, { pieces: 8 })")],
  },
};
