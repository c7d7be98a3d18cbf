import { expect } from "vitest";
import type { Answers, Timings } from "../course";
import { numbers, type Shown, timesAfter } from "../shown";

export function claims({ text, profile, modelled }: Shown) {
  const [products, read] = marksOf(profile("blame"));
  expect([products.ops, read.ops, read.d2hBytes]).toEqual([5, 0, 4]);
  expect(text("repeated")).toMatch(/±.*5 runs, 1 loop each/);
  expect(text("bench")).toMatch(/^arithmetic.*FLOP\/s[^]*^launch/m);
  const flopsAt = (n: number) => sizeRun(profile, n).flops!;
  expect([flopsAt(8), flopsAt(128) / flopsAt(8)]).toEqual([5 * 2 * 8 ** 3, 4096]);
  expect(profile("with-tensors").waits!.count).toBe(111);
  expect(text("with-tensors")).toMatch(/\n111\n$/);
  expect(text("without-tensors")).toMatch(/^111 steps/);
  if (!modelled) return;
  expect(text("blame")).toMatch(/a read gives NaN[^]*host time.*device time/);
  expect(products.deviceMs).toBeGreaterThan(10);
  const [teraflops] = numbers(text("bench"), /([\d.]+) TFLOP\/s/g);
  expect(teraflops * 1e9 * timesAfter(text("bench"), "^launch +")[0]).toBeGreaterThan(100e6);
  expect(sizeRun(profile, 128).utilisation).toBeLessThan(0.15);
}

const marksOf = ({ marks }) =>
  ["three products", "read one number"].map((name) => marks.find((row) => row.name === name));
const sizeRun = (profile: Shown["profile"], n: number) =>
  profile("sizes").comparison!.runs.find(({ value }) => value === n)!;
const launchShare = (text: string) => timesAfter(text, "launch ")[0] / timesAfter(text, "total ")[0];

export const timings: Timings = [
  [
    ["blame"],
    ({ profile }) => {
      const [products, read] = marksOf(profile("blame"));
      expect(read.ms / products.ms).toBeGreaterThan(2);
    },
  ],
  [["time-on-device"], ({ text }) => expect(launchShare(text("time-on-device"))).toBeLessThan(1 / 3)],
  [["time-on-cpu"], ({ text }) => expect(launchShare(text("time-on-cpu"))).toBeGreaterThan(0.9)],
  [
    ["first-runs"],
    ({ outputs }) => {
      const { data } = outputs("first-runs")[0];
      const [first, ...later] = data[Object.keys(data).find((type) => type.includes("plot"))!].data[0].y;
      expect(first / later.sort((a, b) => a - b)[5]).toBeGreaterThan(2);
    },
  ],
  [
    ["sizes"],
    ({ profile }) => {
      const [small, medium, large] = [8, 128, 2048].map((n) => sizeRun(profile, n));
      expect(medium.wallMs! / small.wallMs!).toBeLessThan(2);
      expect(large.utilisation).toBeGreaterThan(0.5);
    },
  ],
  [
    ["with-tensors", "without-tensors"],
    ({ text, profile }) =>
      expect(profile("with-tensors").wallMs / timesAfter(text("without-tensors"), "in ")[0]).toBeGreaterThan(
        10,
      ),
  ],
];

// Their figures are times and rates.
export const varies = ["first-runs", "bench"];

const stopwatch = (body: string) =>
  `function stopwatch(work: () => void, wait: () => void, now: () => number): number { ${body} }`;
const project = (result: string) =>
  `function project(rows: tf.Tensor, weights: tf.Tensor): tf.Tensor { return ${result}; }`;

export const answers: Answers = {
  "2.1": {
    wrong: [
      [
        stopwatch("work(); synchronize(); const t = now(); work(); synchronize(); return now() - t;"),
        /not synchronize/,
      ],
      [stopwatch("work(); wait(); const t = now(); work(); return now() - t;"), /still in the queue/],
      [stopwatch("wait(); const t = now(); work(); wait(); return now() - t;"), /Warm up first/],
      [stopwatch("work(); const t = now(); work(); wait(); return now() - t;"), /had not finished/],
      [
        stopwatch(
          "work(); wait(); const t = performance.now(); work(); wait(); return performance.now() - t;",
        ),
        /with now\(\)/,
      ],
    ],
    right: [
      stopwatch(
        "work(); wait(); const t = now(); for (let i = 0; i < 5; i++) work(); wait(); return (now() - t) / 5;",
      ),
    ],
  },
  "2.2": {
    wrong: [
      [project("weights.matMul(rows)"), /rows come first/],
      [project("rows.mul(weights)"), /number by number/],
      [project("rows.matMul(weights, false, true)"), /transpose nothing/],
      [project("tf.concat(tf.split(rows, 2).map((half) => half.matMul(weights)))"), /many rows/],
    ],
    right: [project("tf.dot(rows, weights)")],
  },
};
