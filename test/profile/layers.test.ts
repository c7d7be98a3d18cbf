import { writeFileSync } from "node:fs";
import { sum } from "d3-array";
import { describe, expect, test } from "vitest";
import type { OpRow } from "../../kernel/shared/profile";
import { readProfile } from "../../kernel/shared/profile/validate";
import { useProfilingKernel } from "../support/profile";

const { run, profileOf, path, read } = useProfilingKernel();

/** Products of [8, 16] by [16, 32], and of [8, 32] by [32, 4]. */
const [UP, DOWN] = [2 * 8 * 16 * 32, 2 * 8 * 32 * 4];
const [INPUT_BYTES, HIDDEN_BYTES] = [4 * 8 * 16, 4 * 8 * 32];
const MODEL = `const dense = (name: string, units: number, width: number) =>
  tf.layers.dense({ name, units, useBias: false, inputShape: [width] });
const net = tf.sequential({ layers: [dense("up", 32, 16), dense("down", 4, 32)] });
const x = tf.ones([8, 16]), adam = tf.train.adam();
const train = (forward: () => unknown) => void adam.minimize(() => (forward() as tf.Tensor).sum());`;

const flopsOf = (row) => row.forwardFlops + row.backwardFlops;
const msOf = (row) => (row.forwardMs ?? 0) + (row.backwardMs ?? 0);
const counts = (rows) =>
  rows.map((row) => [row.name, row.calls, row.parameters, row.forwardFlops, row.backwardFlops]);
const byName = (rows) => rows.toSorted((a, b) => a.name.localeCompare(b.name));

/** Layers add up to the profile's ops, and so do the outermost marks. */
function expectSumsAgree({ ops, layers = [], marks, breakdown }) {
  const { optimizer, outsideLayers, outsideMarks, total, unsplitMs = 0 } = breakdown;
  const outermost = marks.filter(({ parent }) => !parent);
  for (const rows of [[...layers, optimizer, outsideLayers], [...outermost, outsideMarks], [total]]) {
    expect(sum(rows, flopsOf)).toBe(sum(ops, (op: OpRow) => op.flops));
    // Each figure was rounded.
    expect(sum(rows, msOf) + unsplitMs).toBeCloseTo(
      sum(ops, (op: OpRow) => op.ms),
      2,
    );
  }
}

describe.each(["cpu", "sim", "sim:t4", "meta:t4"])("on %s", (device) => {
  const modelled = device.endsWith("t4");
  const setUp = (code = "") => run(`%device ${device}\n${MODEL}\n${code}`);

  test("each layer has its own forward and backward pass, weights and activations", async () => {
    await setUp();
    const { profile, text, data } = await run(
      "%%profile\nfor (let i = 0; i < 3; i++) train(() => net.apply(x));",
    );
    // The input needs no gradient, so the first layer has one product in its backward pass.
    expect(counts(profile.layers)).toEqual([
      ["up", 3, 512, 3 * UP, 3 * UP],
      ["down", 3, 128, 3 * DOWN, 6 * DOWN],
    ]);
    expect(profile.layers!.map((row) => row.activationBytes)).toEqual([INPUT_BYTES, HIDDEN_BYTES]);
    expect(profile.layers!.every((row) => row.forwardMs! > 0 && row.backwardMs! > 0)).toBe(true);
    expect(profile.breakdown!.optimizer.forwardFlops).toBeGreaterThanOrEqual(3 * 12 * 640);
    expectSumsAgree(profile);
    const title = `Time in ops by layer${modelled ? ", modelled for t4" : ""}`;
    expect(text).toMatch(new RegExp(`${title}\n.*\nup +3 +512[^]*\\(optimizer\\).*\ntotal +640`));
    expect(data["text/html"]).toContain(`aria-label="${title}.`);
    expect(readProfile(profile)).toEqual({ profile });
  });

  test("fit gives the same rows, eager or compiled", async () => {
    await setUp('net.compile({ optimizer: "adam", loss: "meanSquaredError" }); const y = tf.ones([8, 4]);');
    const fit = "await net.fit(x, y, { epochs: 3, verbose: 0 });";
    const eager = await profileOf(fit);
    await run(`lab.compile(net);\n${fit}`);
    const compiled = await profileOf(fit);
    for (const profile of [eager, compiled]) {
      expect(counts(profile.layers)).toEqual([
        ["up", 3, 512, 3 * UP, 3 * UP],
        ["down", 3, 128, 3 * DOWN, 6 * DOWN],
      ]);
      expect(profile.layers![1].activationBytes).toBe(HIDDEN_BYTES);
      expect(profile.breakdown!.outsideLayers.backwardFlops).toBeGreaterThan(0);
      expectSumsAgree(profile);
    }
    if (modelled) expect(compiled.layers![0].backwardMs).toBeCloseTo(eager.layers![0].backwardMs!, 4);
    else
      expect([compiled.layers![0].backwardMs, compiled.breakdown!.unsplitMs! > 0]).toEqual([undefined, true]);
  });

  test("a compiled step lists its ops, and its marks go into the mark around each call", async () => {
    await setUp(`const step = lab.compile(() => train(() => lab.mark("net", () => net.apply(x))));`);
    // The trace is taken under one mark, and used under another.
    await profileOf('lab.mark("first", step);');
    const { profile, text, data } = await run(
      '%%profile\nfor (let i = 0; i < 2; i++) lab.mark("later", step);',
    );
    expect(byName(profile.marks)).toMatchObject([
      { name: "later", calls: 2, parameters: 640 },
      {
        name: "net",
        parent: "later",
        calls: 2,
        forwardFlops: 2 * (UP + DOWN),
        backwardFlops: 2 * UP + 4 * DOWN,
      },
    ]);
    expectSumsAgree(profile);
    const [{ calls, line, ops }] = profile.compiledSteps!;
    const whole = profile.ops.find(({ name }) => name === "CompiledStep")!;
    expect([calls, line, sum(ops, (op) => op.flops)]).toEqual([2, 2, whole.flops]);
    const callsOf = (kernel) => ops.find(({ name }) => name === kernel)!.calls;
    expect([callsOf("Linear"), callsOf("LinearGrad")]).toEqual([4, 4]);
    expect(sum(ops, (op) => op.ms)).toBeCloseTo(modelled ? whole.ms! : 0, 2);
    expect(text).toContain("Inside the compiled step at line 2: 2 calls");
    expect(data["text/html"]).toContain("<details><summary>Inside the compiled step");
  });

  test("checkpoint's second run is backward work, and less is kept at once", async () => {
    await setUp(`const deep = ["a", "b", "c"].map((name) =>
  tf.sequential({ layers: [dense(name + "1", 32, 16), dense(name + "2", 16, 32)] }));
const plain = deep.map((block) => (h: tf.Tensor) => block.apply(h) as tf.Tensor), saving = plain.map((f) => lab.checkpoint(f));`);
    const step = (blocks) =>
      profileOf(`train(() => lab.mark("all", () => ${blocks}.reduce((h, f) => f(h), x)));`);
    const [plain, saving] = [await step("plain"), await step("saving")];
    expect(counts(plain.layers)[3]).toEqual(["b2", 1, 512, UP, 2 * UP]);
    expect(counts(saving.layers)[3]).toEqual(["b2", 2, 512, UP, 3 * UP]);
    expect(plain.marks[0].activationBytes).toBe(3 * (INPUT_BYTES + HIDDEN_BYTES));
    expect(saving.marks[0].activationBytes).toBe(3 * INPUT_BYTES + HIDDEN_BYTES);
    expect(saving.marks[0].backwardFlops).toBe(sum(saving.layers!, (row) => row.backwardFlops));
    expectSumsAgree(saving);
  });
});

test("nested models, shared layers and layers of one name are each counted once", async () => {
  await run(`${MODEL}
const shared = dense("shared", 16, 16), input = tf.input({ shape: [16] });
const block = (name: string) => tf.sequential({ name, layers: [dense("same", 16, 16)] });
const layers = [shared, block("one"), block("two"), shared];
const outer = tf.model({ inputs: input, outputs: layers.reduce((h, layer) => layer.apply(h) as typeof h, input) });`);
  const profile = await profileOf("train(() => outer.apply(x));");
  const product = 2 * 8 * 16 * 16;
  expect(counts(profile.layers).map((row) => row.slice(0, 4))).toEqual([
    ["shared", 2, 256, 2 * product],
    ["same", 1, 256, product],
    ["same", 1, 256, product],
  ]);
  expect(counts(profile.breakdown!.blocks)).toEqual(
    ["one", "two"].map((name) => [name, 1, 256, product, 2 * product]),
  );
  expect(sum(profile.layers!, (row) => row.parameters)).toBe(await read("outer.countParams()"));
  expectSumsAgree(profile);
});

test("a layer of one's own keeps only its own work, and making its weights is no forward pass", async () => {
  await run(`${MODEL}
class Block extends tf.layers.Layer {
  inner = tf.layers.dense({ name: "inner", units: 32, useBias: false });
  get trainableWeights() { return this.inner.trainableWeights; }
  call(h: tf.Tensor) { return (this.inner.apply(h) as tf.Tensor).neg(); }
}`);
  const profile = await profileOf('new Block({ name: "block" }).apply(x);');
  expect(counts(profile.layers)).toEqual([
    ["block", 1, 0, 8 * 32, 0],
    ["inner", 1, 512, UP, 0],
  ]);
  expect(profile.layers![1]).toMatchObject({ activationBytes: 0 });
  expect(profile.layers![1]).not.toHaveProperty("backwardMs");
});

test("marks in a loop get the backward pass of their ops, and an outer mark gets it once", async () => {
  await run(`${MODEL}\nconst w = tf.variable(tf.ones([16, 16]));`);
  const { profile, data } = await run(`%%profile
for (let i = 0; i < 2; i++) lab.mark("step", () => train(() => {
  let h = x;
  for (let j = 0; j < 3; j++) h = lab.mark("<img>", () => h.matMul(w));
  return h;
}));
x.neg();`);
  const product = 2 * 8 * 16 * 16;
  const [inner, step] = byName(profile.marks);
  // Five products, and two sums of the weight's gradients.
  expect(counts([inner])).toEqual([["<img>", 6, 256, 6 * product, 2 * (5 * product + 2 * 256)]]);
  expect(inner).toMatchObject({ parent: "step", ops: 6, activationBytes: 3 * INPUT_BYTES });
  expect(step).toMatchObject({ parameters: 256, backwardFlops: profile.breakdown!.total.backwardFlops });
  expect([profile.layers, profile.breakdown!.outsideMarks.forwardFlops]).toEqual([undefined, 8 * 16]);
  expectSumsAgree(profile);
  expect(data["text/html"]).not.toContain("<img");
});

test("thousands of marks and layers share rows past the limits, and still add up", async () => {
  await run(`${MODEL}\nconst w = tf.variable(tf.ones([4]));`);
  const { profile, data } = await run(`%%profile
train(() => Array.from({ length: 2000 }).reduce((h: tf.Tensor, _, i) =>
  lab.mark("mark " + i, () => tf.layers.activation({ activation: "tanh" }).apply(h) as tf.Tensor), w));`);
  expect([profile.marks.length, profile.layers!.length]).toEqual([101, 301]);
  expect(profile.layers!.at(-1)).toMatchObject({ name: "(further layers)", calls: 1700 });
  expect(sum(profile.layers!, flopsOf)).toBe(sum(profile.marks, flopsOf));
  expect(sum(profile.layers!, (row) => row.forwardFlops)).toBe(2000 * 4);
  expect(JSON.stringify(data).length).toBeLessThan(500_000);
});

test("adamW's work is the optimizer's, and a default name is shown short", async () => {
  await run(
    `${MODEL}\nconst norm = tf.layers.layerNormalization(), adamW = lab.adamW(0.1, { clipNorm: 1 });\nnorm.apply(x);`,
  );
  const { profile, text } = await run("%%profile\nadamW.minimize(() => (norm.apply(x) as tf.Tensor).sum());");
  expect(profile.breakdown!.outsideLayers.forwardFlops).toBe(8 * 16);
  expect(profile.layers![0].name).toMatch(/^layer_normalization_/);
  expect(text).toMatch(/\nLayerNormalization\d+ +1 +32 /);
  expectSumsAgree(profile);
});

test("a layer that throws is not charged for what runs after it", async () => {
  await run(MODEL);
  const profile = await profileOf("try { train(() => net.apply(tf.ones([8, 5]))); } catch {}\nx.neg();");
  expect(sum(profile.layers!, flopsOf)).toBe(0);
  expect(profile.breakdown!.outsideLayers.forwardFlops).toBe(8 * 16);
});

test.each([
  ["model.ts", ""],
  ["waits.ts", "await 0;"],
])("the lines of %s get rows, and the caller's line gets its own ops", async (file, extra) => {
  const source = `import type { Tensor } from "@tensorflow/tfjs"; ${extra}
export async function twice(x: Tensor): Promise<Tensor> {
  const h = x.matMul(x);
  await null;
  return h
    .abs()
    .neg();
}`;
  writeFileSync(path(file), source);
  await run(`import { twice } from "./${file}";\nconst x = tf.ones([4, 4]);`);
  const { profile, text } = await run("%%profile\n(await twice(x)).exp();");
  expect(
    profile.lines.filter(({ ops }) => ops).map((row) => [row.file, row.line, row.ops, row.source]),
  ).toEqual([
    [file, 3, 1, "  const h = x.matMul(x);"],
    [file, 6, 1, "    .abs()"],
    [file, 7, 1, "    .neg();"],
    [undefined, 2, 1, "(await twice(x)).exp();"],
  ]);
  expect(text).toContain(`${file}, line 3`);
  expect(await read("String(twice)")).not.toContain("$dl");
});

test("an imported file keeps its strictness, and a module cell keeps its number", async () => {
  writeFileSync(path("strict.js"), 'exports.self = function () { "use strict"; String(1); return this; };');
  expect(await read('typeof (0, require("./strict.js").self)()')).toBe("undefined");
  const { cell } = await run("/** @module flip */\nexport const flip = (x: any) => x.neg();");
  await run('import { flip } from "./flip";\nconst x = tf.ones([4]);');
  expect((await profileOf("flip(x);")).lines.filter(({ ops }) => ops)).toMatchObject([{ cell, line: 2 }]);
});
