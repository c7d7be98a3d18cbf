import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { MAX_IN_WINDOW, SpanWindow } from "../../../kernel/profile/record/span-window";
import { findStepStarts } from "../../../kernel/profile/record/steps";
import { overlaps } from "../../../kernel/shared/charts/lanes";
import { useProfilingKernel } from "../../support/profile";

/** Each launch takes 1 ms, and the card reports its ops only every `barrierEvery` steps. */
function runLoop(steps: number, ops: number, barrierEvery: number) {
  const log = new SpanWindow();
  const events: object[] = [];
  const add = (name, track, start, ms) => {
    events.push({ name, track, start, ms });
    log.add({ name, track, sourceLine: 1, start, ms });
  };
  add("loading", "host", 0, 50);
  const queued: [string, number][] = [];
  let time = 50;
  for (let step = 1; step <= steps; step++) {
    for (let op = 0; op < ops; op++) {
      add(`launch op${op}`, "host", time++, 1);
      queued.push([`op${op}`, time]);
    }
    if (step % barrierEvery > 0 && step < steps) continue;
    for (const [name, start] of queued.splice(0)) add(name, "card", start, 0.5);
    add("wait: read", "host", time++, 1);
  }
  return { events, ...log.finish(time, () => false) };
}

test("every lane is complete in the window, however late a device reports", () => {
  const size = (max) => fc.integer({ min: 1, max });
  const property = fc.property(size(40), size(600), size(50), (steps, ops, barrierEvery) => {
    const { events, spans, omittedSpans, window } = runLoop(steps, ops, barrierEvery);
    const inside = (list) => list.filter((span) => overlaps(span, window)).length;
    expect(inside(spans)).toBe(inside(events));
    expect(inside(spans)).toBeGreaterThan(0);
    expect(spans.length).toBeLessThanOrEqual(MAX_IN_WINDOW + 100);
    expect(spans.length + omittedSpans).toBe(events.length);
  });
  fc.assert(property, { seed: 1, numRuns: 10, examples: [[30, 500, 50]] });
});

test("a long run keeps whole steps after the first, and its longest events", () => {
  const { spans, window } = runLoop(2000, 30, 1);
  expect([window.steps, window.end - window.start, (window.start - 50) % 31]).toEqual([4, 4 * 31, 0]);
  expect(window.start).toBeGreaterThan(50);
  expect(window.stepStarts).toEqual([0, 1, 2, 3].map((step) => window.start + 31 * step));
  expect(spans[0].name).toBe("loading");
});

test("a step that is too long is cut, and not called whole", () => {
  const start = 50 + 3 * 901;
  expect(runLoop(5, 900, 1).window).toEqual({ start, end: expect.any(Number), stepStarts: [start] });
});

test("steps start where the loop does, despite set-up, a longer first step and inner loops", () => {
  expect(findStepStarts([..."xy", ..."abbbZc", ..."abbbc".repeat(4), "z"])).toEqual([8, 13, 18, 23]);
  expect(findStepStarts([..."abcdefgh"])).toEqual([]);
  expect(findStepStarts([])).toEqual([]);
});

test("a short run is shown whole, with its steps marked", () => {
  expect(runLoop(3, 2, 1).window).toEqual({ start: 0, end: 59, stepStarts: [50, 53, 56] });
});

test("with an optimizer, a step has one update, whatever lies between steps", () => {
  // A step is "abcUd", where U is the update, and validation is "abv".
  const sequence = [..."x", ...`${"abcUd".repeat(2)}abv`.repeat(3)];
  const updates = sequence.flatMap((key, index) => (key === "U" ? index + 1 : []));
  expect(findStepStarts(sequence, updates)).toEqual([1, 6, 14, 19, 27, 32]);
  expect(findStepStarts([..."abU".repeat(3)], [3, 6])).toEqual([0, 3, 6]);
});

describe("in a kernel", () => {
  const { run, profileOf } = useProfilingKernel();

  test.each([
    ["cpu", ""],
    ["sim:t4", ""],
    ["sim:t4", "lab.compile(model);"],
  ])("the steps of fit with validation are its batches, on %s %s", async (device, compile) => {
    await run(`%device ${device}
const model = tf.sequential({ layers: [tf.layers.dense({ units: 1, inputShape: [8] })] });
model.compile({ optimizer: "adam", loss: "meanSquaredError" });
${compile}
const [xs, ys] = [tf.ones([100, 8]), tf.ones([100, 1])];`);
    const { timeline } = await profileOf(`await model.fit(xs, ys, {
  epochs: 20, batchSize: 32, validationSplit: 0.2, verbose: 0,
  callbacks: { onBatchBegin: async () => lab.mark("batch", () => {}) },
});`);
    const { start, end, steps, stepStarts } = timeline!.window!;
    const batches = timeline!.spans.filter((span) => span.name === "batch" && overlaps(span, { start, end }));
    expect([steps, stepStarts!.length, batches.length]).toEqual([4, 4, 4]);
  });
});
