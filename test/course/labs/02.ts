import { expect } from "vitest";
import { PLOT_MIME } from "../../../kernel/shared/charts/plot/spec";
import type { Answers, Expected } from "../course";
import { about, numbers, type Shown, timesAfter } from "../shown";

export function claims({ text, profile, outputs, modelled }: Shown) {
  const [products, read] = marksOf(profile("blame"));
  expect([products.ops, read.ops, read.d2hBytes]).toEqual([5, 0, 4]);
  expect(outputs("first-runs")[0].data[PLOT_MIME].data[0].y).toHaveLength(12);
  expect(text("repeated")).toMatch(/±.*5 runs, 1 loop each\)\ncpu: /);
  expect(text("bench")).toMatch(/^arithmetic.*FLOP\/s[^]*^launch/m);
  const flopsAt = (n: number) => sizeRun(profile, n).flops!;
  expect([flopsAt(8), flopsAt(128) / flopsAt(8)]).toEqual([5 * 2 * 8 ** 3, 4096]);
  expect(profile("with-tensors").waits!.count).toBe(111);
  expect(text("with-tensors")).toMatch(/\n111\n$/);
  expect(text("without-tensors")).toMatch(/^111 steps/);
  if (!modelled) return;
  expect(text("blame")).toMatch(/a read gives NaN[^]*host time.*device time/);
  expect([products.ms, products.deviceMs, read.ms]).toEqual([0.1, 13.7, 13.7].map(about));
  const [launch, total] = ["launch ", "total "].map((label) => timesAfter(text("time-on-device"), label)[0]);
  expect([launch, total]).toEqual([0.1, 13.8].map(about));

  const [teraflops] = numbers(text("bench"), /([\d.]+) TFLOP\/s/g);
  const [launchMs] = timesAfter(text("bench"), "^launch +");
  expect([launchMs, teraflops * 1e9 * launchMs]).toEqual([0.02, 75e6].map(about));
  const [small, medium, large] = [8, 128, 2048].map((n) => sizeRun(profile, n));
  expect([medium.wallMs! / small.wallMs!, medium.utilisation, large.utilisation]).toEqual(
    [1.05, 0.4, 1].map(about),
  );
  expect(profile("with-tensors").wallMs).toEqual(about(6.26));
}

const marksOf = ({ marks }) =>
  ["three products", "read one number"].map((name) => marks.find((row) => row.name === name));
const sizeRun = (profile: Shown["profile"], n: number) =>
  profile("sizes").comparison!.runs.find(({ value }) => value === n)!;

export const asides: Expected["asides"] = [
  // `cpu` has no queue, so nothing is left to wait for after a launch.
  [
    "%%device cpu\n(await profile(() => tf.tidy(() => tf.ones([4]).sum().item()))).waits?.count ?? 0",
    /^0\n$/,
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
      [stopwatch("return 10;"), /Read the clock/],
      [stopwatch("work(); wait(); const t = now(); work(); wait(); now() - t;"), /needs a return/],
      [stopwatch("const t = now(); work; wait; return now() - t;"), /its brackets/],
      [stopwatch("const t = now(); work(); work(); wait(); return (now() - t) / 2;"), /had not finished/],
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
      [project("rows.matMul(weights).flatten()"), /one row for each/],
      [project("void rows.matMul(weights)"), /return its result/],
      [project("weights.matMul(rows)"), /rows come first/],
      [project("rows.mul(weights)"), /number by number/],
      [project("rows.matMul(weights, false, true)"), /transpose nothing/],
      [project("tf.concat(tf.split(rows, 2).map((half) => half.matMul(weights)))"), /many rows/],
    ],
    right: [project("tf.dot(rows, weights)")],
  },
};
