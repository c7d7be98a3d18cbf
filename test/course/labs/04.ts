import { expect } from "vitest";
import { PLOT_MIME } from "../../../kernel/shared/charts/plot/spec";
import type { Answers, Expected } from "../course";
import { about, findings, numbers, runOf, type Shown } from "../shown";

const PICTURE_BYTES = 4e6;

export function claims({ text, profile, outputs, device, modelled }: Shown) {
  expect(runOf(profile("gain"), "cpu").h2dBytes).toBe(0);
  expect(runOf(profile("gain"), device)).toMatchObject({
    h2dBytes: PICTURE_BYTES,
    d2hBytes: 20 * 4,
    waits: 1,
  });

  expect([profile("reads").waits!.count, profile("reads").transfers.d2h.bytes]).toEqual([20, 20 * 4]);
  expect(findings(profile("reads"))).toContain("sync-in-loop");
  expect(text("warned")).toMatch(/line 2 waits for.*await tensor.data\(\)/);

  const { h2d, d2h } = profile("trips").transfers;
  expect([h2d.bytes, d2h.bytes]).toEqual([80e6, 80e6 + 20 * 4]);
  expect(text("bench")).toMatch(/^memory[^]*^copy to device[^]*^copy to host[^]*^pinned/m);
  const kind = modelled ? "modelled" : "measured";
  expect(text("race").match(/(?<=ms \()\w+/g)).toEqual(["measured", kind, kind, kind]);

  expect(findings(profile("starved"))).toContain("input-bound");

  expect(profile("implicit").transfers.h2d.bytes).toBe(PICTURE_BYTES);
  expect(findings(profile("implicit"))).toContain("implicit-transfer");
  const fallback = profile("fallback");
  expect(fallback.findings.find(({ id }) => id === "cpu-fallback")!.message).toContain("Add");
  expect(Math.min(fallback.transfers.h2d.count, fallback.transfers.d2h.count)).toBeGreaterThan(0);
  if (!modelled) return;

  // Which finding comes first follows from times, and only modelled ones repeat.
  expect(findings(profile("reads"))[0]).toBe("sync-in-loop");
  expect(profile("trips").time!.copyMs / profile("trips").time!.deviceMs!).toEqual(about(20));
  expect(findings(profile("trips"))).toContain("transfer-bound");
  const [memory, upload, read, pinned] = numbers(text("bench"), /([\d.]+) GB\/s/g);
  expect([memory / upload, memory / read, pinned / upload]).toEqual([30.6, 30.6, 1.66].map(about));
  const onCard = outputs("race").at(-1)!.data[PLOT_MIME].data[0].y;
  expect(onCard).toEqual([1.67, 2.56, 23.4].map(about));
  // The loader's sleeps are 10,000 times as long as the ops, and a busy machine makes them longer.
  expect(profile("starved").devices[0].utilisation).toBeLessThan(0.01);
}

export const asides: Expected["asides"] = [
  ["new Set([stayOnDevice, readEachStep, roundTrips].map((job) => String(job()))).size", /^1\n$/],
  // Only with prefetching is the second batch asked for during the first step.
  [
    `for (const prefetch of [0, 2]) {
      let asked = 0;
      async function* counted() {
        for (const loader = slowLoader(); ; ) yield (asked++, (await loader.next()).value!);
      }
      for await (const batch of batches(counted(), { prefetch })) {
        await sleep(20);
        console.log(prefetch, asked > 1);
        break;
      }
    }`,
    /^0 false\n2 true\n$/,
  ],
];

// Their figures are times and rates.
export const varies = ["bench", "race"];

const meanLoss = (before: string, each: string, after: string) => `async function meanLoss() {
  ${before}
  for (const { x, y } of batches(train, { batchSize: 128 })) { const loss = trainStep(x, y); ${each} }
  ${after}
}`;
const ZERO = "let total = tf.scalar(0);";
const ADD = "const sum = total.add<tf.Scalar>(loss); tf.dispose([total, loss]); total = sum;";
const VARIABLE = "const sum = tf.variable(tf.scalar(0));";
const ASSIGN = "tf.tidy(() => sum.assign(sum.add(loss))); loss.dispose();";
const READ = "const value = await total.array(); total.dispose();";

const threeEpochs = (each: string, after = "tf.dispose([x, y]);") => `function threeEpochs() {
  const { x, y } = train.toTensors();
  const rows = (start: number, count: number) => trainStep(x.slice(start, count), y.slice(start, count));
  for (let epoch = 0; epoch < 3; epoch++) { ${each} }
  ${after}
}`;
const FOUR = "for (let i = 0; i < 4; i++)";

export const answers: Answers = {
  "4.1": {
    wrong: [
      [
        meanLoss("let total: any = 0;", "total = total.add(loss);", "return total.item() / 16;"),
        /tf.scalar\(0\)/,
      ],
      [
        meanLoss("let total: any = 0;", "total += loss; loss.dispose();", "return total / 16;"),
        /do not work on tensors/,
      ],
      [
        meanLoss("let total = 0;", "total += await loss.array(); loss.dispose();", "return total / 16;"),
        /is a read/,
      ],
      [meanLoss(ZERO, "total = total.add(loss); loss.dispose();", "return total.item() / 16;"), /each sum/],
      [meanLoss(ZERO, ADD, `${READ} return value;`), /Divide it by 16/],
      [meanLoss(ZERO, ADD, "return total.div(16);"), /with item\(\)/],
      [
        meanLoss("const all = [];", "all.push(loss); loss.dispose();", "return tf.stack(all).mean().item();"),
        /last use/,
      ],
      [`${VARIABLE}\n${meanLoss("", ASSIGN, "return sum.item() / 16;")}`, /inside meanLoss/],
      [meanLoss(VARIABLE, "sum.assign(sum.add(loss));", "return sum.item() / 16;"), /each loss/],
      [meanLoss(ZERO, ADD, READ), /needs a return/],
    ],
    right: [
      meanLoss(ZERO, ADD, `${READ} return value / 16;`),
      // As Getting started teaches it.
      meanLoss(VARIABLE, ASSIGN, "return sum.item() / 16;"),
    ],
  },
  "4.2": {
    wrong: [
      [threeEpochs("tf.tidy(() => void trainStep(x.slice(0, 512), y));"), /same rows/],
      [
        "const threeEpochs = () => [...batches(train, { batchSize: 512 })].forEach(({ x, y }) => trainStep(x, y));",
        /Use train.toTensors/,
      ],
      [threeEpochs("trainStep(x, y).dispose();"), /4 steps of 512/],
      [threeEpochs(`${FOUR} tf.tidy(() => void rows(i, 512));`), /start at rows 0, 512/],
      [threeEpochs(`${FOUR} tf.tidy(() => void rows(i * 512, (i + 1) * 512));`), /count of rows/],
      [threeEpochs(`${FOUR} rows(i * 512, 512).dispose();`), /the slices/],
      [threeEpochs(`${FOUR} tf.tidy(() => void rows(i * 512, 512));`, ""), /Dispose of the data/],
    ],
    right: [
      `async ${threeEpochs("for await (const some of batches({ x, y }, { batchSize: 512 })) trainStep(some.x, some.y).dispose();")}`,
      `const threeEpochs = () => tf.tidy(() => {
        const { x, y } = train.toTensors();
        const [xs, ys] = [tf.split(x, 4), tf.split(y, 4)];
        for (let step = 0; step < 12; step++) trainStep(xs[step % 4], ys[step % 4]);
      });`,
    ],
  },
};
