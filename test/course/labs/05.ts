import { expect } from "vitest";
import type { Answers, Expected } from "../course";
import { about, type Shown, timesAfter } from "../shown";

export function claims({ text, modelled }: Shown) {
  for (const id of ["cpu-error", "sync-error"]) {
    expect(text(id)).toMatch(/^DeviceError: index 10.*\n.*launched at.*line 4/);
  }
  expect(text("late-error")).toMatch(
    /^looked the words up\nworked out the score\nDeviceError.*\n.*launched at.*line 4.*\n.*noticed at.*line 8/,
  );
  expect(text("shape-error")).toMatch(/^Error.*inner shapes/);
  if (modelled)
    expect(timesAfter(text("sync-free") + text("sync-cost"), "total ")).toEqual([10, 13.5].map(about));
  expect(text("bad-label")).toMatch(
    /^DeviceError: label 10 .*\n.*launched at.*line 4.*\n.*noticed at.*line 5/,
  );
  expect(text("silent-label")).toBe("label 3: loss 2.30\nrow of zeros: loss 0.00\n");
  expect(text("bad-step")).toMatch(/updated after the fault.*embedding/);
  const rows = text("table").split("\n").slice(1);
  expect(rows.flatMap((row, index) => (row.includes("0.75") ? index : []))).toEqual([2, 7]);
  expect(text("entropy")).toBe("NaN\n");
  expect(text("first-nan")).toMatch(/^DeviceError: log made -Infinity.*\n.*line 2.*\n.*logarithm of 0/);
}

export const asides: Expected["asides"] = [
  [
    "%%device --sync --nan\n// Fails on purpose.\nsoftmax(tf.tensor1d([0, 1000]));",
    /exp made Infinity[^]*exp overflows/,
  ],
  ["tf.tidy(() => entropy(certain.add(1e-20)).item().toFixed(3))", /^'-?0\.000'/],
];

export const onWebGpu = (code: string) => code;

const brightness = (ids: string, index = "colourIds[name]") => `
const colourIds: Record<string, number> = { ${ids} };
const brightness = (names: string[]) => tf.tidy(() => {
  const palette = tf.tensor2d([255, 0, 0, 128, 128, 128, 255, 255, 255], [3, 3]);
  return palette.gather(tf.tensor1d(names.map((name) => ${index}), "int32")).mean().item();
});`;
const FROM_ONE = "red: 1, grey: 2, white: 3";

const softmax = (shifted: string) => `function softmax(scores: tf.Tensor): tf.Tensor {
  const powers = ${shifted}.exp();
  return powers.div(powers.sum());
}`;

const badRows = (isBad: string, kept = "row") =>
  `const badRows = (labels: number[], classes: number) => labels.flatMap((label, row) => (${isBad} ? ${kept} : []));`;

export const answers: Answers = {
  "5.1": {
    wrong: [
      [brightness(FROM_ONE, "Math.min(colourIds[name], 2)"), /in range and still be wrong/],
      [brightness("red: 1, grey: 2, white: 0"), /counted from 0/],
      [brightness(FROM_ONE, "colourIds[name] + 1"), /three rows/],
    ],
    right: [brightness(FROM_ONE, "colourIds[name] - 1")],
  },
  "5.2": {
    wrong: [
      [softmax("scores.div(scores.max())"), /^( {2}Hint: These are numbers, but the wrong ones.*\n?)+$/],
      [softmax("scores.sub(scores.min())"), /one score is still large/],
      [softmax("scores.sub(scores.mean())"), /one score is still large/],
      [softmax("scores.sub(1000)"), /depend on the scores/],
      [softmax("scores.clipByValue(-80, 80)"), /keep their differences/],
      ["const softmax = (scores: tf.Tensor) => tf.softmax(scores);", /Write it yourself/],
    ],
    right: ["const softmax = (scores: tf.Tensor) => scores.sub(scores.logSumExp()).exp();"],
  },
  "5.3": {
    wrong: [
      [badRows("label >= classes"), /too small/],
      [badRows("label < 0 || label >= classes"), /whole number[^]*NaN/],
      [badRows("label < 1 || label > classes"), /The first is 0[^]*the last one is 2/],
      [badRows("!Number.isInteger(label) || label < 0 || label >= classes", "label"), /not the label itself/],
    ],
    right: [badRows("!Array.from({ length: classes }, (_, i) => i).includes(label)")],
  },
};
