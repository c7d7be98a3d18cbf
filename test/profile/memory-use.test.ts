import { expect, test } from "vitest";
import { topOf } from "../../kernel/shared/charts/figure";
import { memoryFigure } from "../../kernel/shared/charts/figures";
import type { Profile } from "../../kernel/shared/profile";
import { readProfile } from "../../kernel/shared/profile/validate";
import { useProfilingKernel } from "../support/profile";

const { run, profileOf } = useProfilingKernel();

const WEIGHT_BYTES = 3 * 4 * 64 * 64;
const ROW_BYTES = 4 * 64;

async function makeModel(device: string, batch: number): Promise<void> {
  await run(`%device ${device}
const weights = [0, 1, 2].map(() => tf.tidy(() => tf.ones([64, 64]).variable())), x = tf.ones([${batch}, 64]);
const adam = tf.train.adam(), loss = () => weights.reduce((h, w) => h.matMul(w).tanh(), x).mean() as tf.Scalar;
const eager = () => void adam.minimize(loss, false, weights), compiled = lab.compile(eager);
for (let i = 0; i < 3; i++) compiled();`);
}

const freeModel = () => run("adam.dispose(); tf.dispose([weights, x]);");

function expectWhole({ memory, timeline }: Profile): void {
  const { weightBytes, optimizerBytes, otherBytes, gradientBytes, activationBytes, restBytes } =
    memory.split!;
  expect(weightBytes + optimizerBytes + otherBytes).toBe(memory.peakBytes);
  expect(gradientBytes! + activationBytes! + restBytes!).toBe(otherBytes);
  const [{ bytes, split }] = timeline!.memory;
  const parts = Object.values(split!);
  expect(Math.max(...bytes)).toBe(memory.peakBytes);
  expect(Math.min(...parts.flat())).toBeGreaterThanOrEqual(0);
  expect(bytes.filter((total, at) => parts.reduce((sum, part) => sum + part[at], 0) > total)).toEqual([]);
}

test.each(
  ["cpu", "sim", "meta:a100"].flatMap((device) => ["eager", "compiled"].map((step) => [device, step])),
)("on %s, the memory of a step that is %s is split by use", async (device, step) => {
  await makeModel(device, 2000);
  const profile = await profileOf(`for (let i = 0; i < 2; i++) ${step}();`);
  await freeModel();
  expectWhole(profile);
  const { split } = profile.timeline!.memory[0];
  expect(new Set(split!.weightBytes)).toEqual(new Set([WEIGHT_BYTES]));
  expect(new Set(split!.optimizerBytes)).toEqual(new Set([2 * WEIGHT_BYTES]));
  expect(Math.max(...split!.gradientBytes)).toBe(WEIGHT_BYTES);
  expect([split!.gradientBytes.at(-1), split!.activationBytes.at(-1)]).toEqual([0, 0]);
  expect(profile.memory.split!.activationBytes).toBeGreaterThanOrEqual(3 * 2000 * ROW_BYTES);
  expect(profile.memory.split!.restBytes! / (2000 * ROW_BYTES)).toBeCloseTo(1, 1);
});

test("a long run keeps its split, and gradients that the code keeps stay gradients", async () => {
  await makeModel("meta:t4", 8);
  const profile = await profileOf(
    "for (let i = 0; i < 700; i++) eager();\nconst kept = tf.variableGrads(loss, weights);",
  );
  await run("tf.dispose(kept)");
  await freeModel();
  expectWhole(profile);
  const { split } = profile.timeline!.memory[0];
  expect(new Set(split!.weightBytes)).toEqual(new Set([WEIGHT_BYTES]));
  expect(split!.gradientBytes.at(-1)).toBe(WEIGHT_BYTES);
});

test("a compiled step's accumulated gradients are the optimizer's state", async () => {
  await makeModel("meta:l4", 8);
  await run(`const slow = lab.adamW(0.1, { accumulate: 2 }), half = lab.compile(() => void slow.minimize(loss, false, weights));
for (let i = 0; i < 8; i++) half();`);
  const { timeline } = await profileOf("half(); half();");
  await run("slow.dispose()");
  await freeModel();
  const { optimizerBytes } = timeline!.memory[0].split!;
  expect(Math.max(...optimizerBytes) - optimizerBytes[0]).toBe(WEIGHT_BYTES);
});

test("16-bit weights count two bytes each", async () => {
  await run('%device meta:l4\nconst half = tf.tidy(() => tf.zeros([100, 100]).to("bf16").variable());');
  expect((await profileOf("half.neg().dispose()")).memory.split!.weightBytes).toBe(20_000);
});

test("the chart's stacks reach the total, and spread over the time that a card works", async () => {
  await makeModel("meta:t4", 1e6);
  const { profile, text, data } = await run("%%profile\nfor (let i = 0; i < 2; i++) eager();");
  await freeModel();
  expect(readProfile(profile)).toEqual({ profile });
  const figure = memoryFigure(profile)!;
  const [{ ms, bytes }] = profile.timeline!.memory;
  expect(figure.series.map(({ name }) => name)).toEqual([
    "weights",
    "optimizer state",
    "gradients",
    "activations",
    "other",
  ]);
  expect(topOf(figure, figure.series.at(-1)!)).toEqual(bytes);
  expect(ms[bytes.lastIndexOf(profile.memory.peakBytes)]).toBeGreaterThan(profile.wallMs / 2);
  expect(text).toMatch(/^at peak +weights 49\.2 kB +optimizer state 98\.3 kB .*activations/m);
  expect(data["text/html"]).toContain("It is stacked by weights");
});

test("gradients that cards average are gradients until the update, which waits for the links", async () => {
  await run(`%device meta:t4
const ws = Array.from({ length: 8 }, () => tf.tidy(() => tf.ones([5000, 5000]).variable())), shared = tf.train.adam();
const two = lab.dataParallel((x: tf.Tensor) => void shared.minimize(() => ws.reduce((h, w) => h.matMul(w).relu(), x).mean(), false, ws), { count: 2 });
const rows = tf.ones([20, 5000]);
for (let i = 0; i < 3; i++) two(rows);`);
  const profile = await profileOf("two(rows)");
  await run("shared.dispose(); tf.dispose([ws, rows]);");
  const { gradientBytes, activationBytes } = profile.memory.split!;
  expect(gradientBytes).toBeGreaterThanOrEqual(8 * 4 * 5000 * 5000);
  expect(activationBytes).toBeLessThan(10e6);
  const [{ ms, bytes }] = profile.timeline!.memory;
  const freedAt = ms[bytes.findLastIndex((live) => live > bytes.at(-1)! + 50e6) + 1];
  expect(freedAt).toBeGreaterThan(profile.communication!.exposedMs);
  // The backward pass ends long before the links do.
  const gradients = profile.timeline!.memory[0].split!.gradientBytes;
  const allMadeAt = ms[gradients.findIndex((live) => live >= 8 * 4 * 5000 * 5000)];
  expect(allMadeAt).toBeLessThanOrEqual(profile.wallMs - profile.communication!.exposedMs);
});
