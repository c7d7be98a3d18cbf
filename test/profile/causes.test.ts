// The first finding names the cause, on its line, with a remedy that the line allows.
import { describe, expect, test } from "vitest";
import { HOUR_MS, useProfilingKernel } from "../support/profile";

const { run, profileOf } = useProfilingKernel();

/** The id and line of each finding, and the first one's message. Line 1 is the magic. */
async function diagnose(body: string): Promise<{ found: string[]; message: string }> {
  const findings = (await profileOf(body)).findings.filter(({ id }) => id !== "warm-up");
  return { found: findings.map(({ id, line }) => `${id} ${line}`), message: findings[0]?.message };
}

const model = (device: string, width = 24): string => `%device ${device}
const layers = [${width}, ${width}, 2].map((units) => tf.layers.dense({ units, inputShape: [${width}] }));
const net = tf.sequential({ layers }), adam = tf.train.adam();
net.compile({ optimizer: "adam", loss: "meanSquaredError" });
const xs = tf.ones([1024, ${width}]), ys = tf.ones([1024, 2]), x = tf.ones([32, ${width}]);
await net.fit(xs, ys, { batchSize: 1024 });`;
const STEP = "adam.minimize(() => net.apply(x).square().mean())";

describe.each(["sim:t4", "meta:h100", "cpu"])("a small model on %s", (device) => {
  test.each([
    ["await net.fit(xs, ys);", /fit works in batches of 32 unless.*batchSize: 512.*compile\(model\)/],
    ["net.predict(xs).dispose();", /^(?!.*compile).*predict works in batches of 32 unless.*batchSize/],
    ["net.evaluate(xs, ys, { batchSize: 16 });", /^(?!.*compile).*evaluate works in batches of 16\./],
    ["await net.fitDataset(lab.batches([xs, ys]), { epochs: 1 });", /where the data set is made/],
    [`for (let i = 0; i < 20; i++) ${STEP};`, /larger batch.*minimize in compile\(\)/],
  ])("%s is bound by launches", async (body, remedy) => {
    await run(model(device));
    expect(await diagnose(body)).toEqual({
      found: ["launch-bound 2"],
      message: expect.stringMatching(remedy),
    });
  });
});

test.each([
  ["net.predict(xs, { batchSize: 1 }).dispose();", ["small-batch 2"], /predict works in batches of 1\./],
  [
    "for (let i = 0; i < 40; i++) tf.tidy(() => void net.predict(xs.slice(i, 1)));",
    ["small-batch 2"],
    /all in one call/,
  ],
  [
    "await net.fit(xs, ys, { batchSize: 1024, epochs: 20 });",
    ["launch-bound 2"],
    /^(?!.*batchSize).*compile/,
  ],
  ["lab.compile(net);\nawait net.fit(xs, ys);", ["launch-bound 3"], /^(?!.*compile).*batchSize/],
  [
    "await net.fit(xs, ys, { callbacks: { onBatchEnd() {} } });",
    ["launch-bound 2", "sync-in-loop 2"],
    /batchSize/,
  ],
])("%s is told only what it has not done", async (body, found, remedy) => {
  await run(model("sim:t4"));
  expect(await diagnose(body)).toEqual({ found, message: expect.stringMatching(remedy) });
});

test.each([
  "await net.fit(xs, ys, { batchSize: 1024, epochs: 20 });",
  "net.predict(xs, { batchSize: 1024 }).dispose();",
  "for await (const [x] of lab.batches([xs], { batchSize: 512 })) " + STEP,
])("%s fills a card, and is told of nothing but its precision", async (body) => {
  await run(model("meta:t4", 2048));
  const { found } = await diagnose(body);
  expect(found.filter((each) => each !== "float32-products 2")).toEqual([]);
});

describe("a 7B model that decodes", () => {
  const llm = (device: string, format: string): string => `%device ${device}
const zeros = (shape: number[], format = "fp16") => tf.tidy(() => tf.zeros(shape).to(format));
const shapes = [[4096, 12288], [4096, 4096], [4096, 16384], [16384, 4096]];
const blocks = Array.from({ length: 32 }, () => shapes.map((shape) => zeros(shape, "${format}")));
const gain = zeros([4096]), cache = zeros([1, 32, 256, 128]);
const decode = (requests: number) => tf.tidy(() => blocks.reduce((h, [qkv, out, up, down]) => {
  const [q] = tf.split(lab.layerNorm(h, gain, gain).matMul(qkv), 3, 1);
  h = h.add(lab.attention(q.reshape([-1, 32, 1, 128]), cache, cache).reshape([-1, 4096]).matMul(out));
  return h.add(lab.gelu(lab.layerNorm(h, gain, gain).matMul(up)).matMul(down));
}, zeros([requests, 4096])));`;

  test.each([
    ["meta:v100", "fp16", /^(?!.*compile).*bound by memory, not arithmetic.*requests.*fewer bytes/],
    ["meta:a100-40gb", "int8", /bound by both memory and launches.*requests.*compile/],
    ["meta:h100", "fp16", /bound by launches, and then by memory.*requests.*compile/],
  ])("on %s in %s is told what bounds it, unless it batches its requests", async (device, format, cause) => {
    await run(llm(device, format));
    const tokens = (requests: number) =>
      diagnose(`for (let i = 0; i < 12; i++) tf.tidy(() => void decode(${requests}).dataSync());`);
    const [one, many] = [await tokens(1), await tokens(128)];
    await run("tf.dispose(blocks)");
    expect(one).toEqual({ found: ["small-batch 9"], message: expect.stringMatching(cause) });
    expect(many.found).toEqual([]);
  });
});

describe("eight cards", () => {
  const CARDS = `const ws = Array.from({ length: 8 }, (_, i) =>
    lab.withDevice("meta:h100:" + i, () => tf.ones([8192, 8192]).to("meta:h100:" + i)));`;
  const SPLIT = `tf.tidy(() => void ws.reduce((h, w) =>
    h.to(w.device)
      .matMul(w).matMul(w), ws[0]));`;

  test("that hold parts of one model take turns", async () => {
    await run(CARDS);
    const { found, message } = await diagnose(SPLIT);
    expect(found).toEqual(["taking-turns 3"]);
    expect(message).toMatch(/8 modelled cards take turns.*memory, not speed/);
  });

  test("take turns if each is read before the next has work, and not otherwise", async () => {
    await run(CARDS);
    const { found, message } = await diagnose(
      "for (const w of ws)\ntf.tidy(() => w.matMul(w).sum().item());",
    );
    expect([found, message]).toEqual([["taking-turns 3"], expect.stringContaining("before you read")]);
    const together = "tf.tidy(() => ws.map((w) => w.matMul(w).sum()).map((total) => total.item()));";
    expect((await diagnose(together)).found).toEqual([]);
  });

  test.each(["cpu", "meta:t4"])("fit one screen, which leaves out an unused %s", async (current) => {
    await run(`${CARDS}\n%device ${current}`);
    const { profile, data } = await run(`%%profile\n${SPLIT}`);
    const text = data!["text/plain"] as string;
    expect(profile.devices.map(({ name }) => name.slice(0, -2))).toEqual(Array(8).fill("meta:h100"));
    expect(profile.ops.map(({ bound }) => bound)).toEqual(Array(8).fill("compute"));
    expect(profile.notes).toEqual([expect.stringContaining("Times on meta:h100:0 to 7 are modelled")]);
    expect(/^device .*/m.exec(text)![0].length).toBeLessThan(110);
    expect(text.split("\n").length).toBeLessThan(30);
  });
});

test.each([
  ["tf.tensor1d(new Float32Array(1e5)).add(1).dataSync()", 12, /Upload data once/],
  ["tf.tensor1d(new Float32Array(100)).neg()", 200, /fixed cost/],
])("%s in a loop is bound by its copies", async (work, count, remedy) => {
  await run("%device sim:t4");
  const { found, message } = await diagnose(
    `for (let i = 0; i < ${count}; i++)\ntf.tidy(() => void ${work});`,
  );
  expect([found[0], message]).toEqual(["transfer-bound 3", expect.stringMatching(remedy)]);
});

describe("slow input", () => {
  const HEAVY = "Float32Array.from({ length: 1e6 }, (_, j) => Math.sqrt(j));";
  const SLEEP = "await new Promise((done) => setTimeout(done, 50));";

  test.each([
    [`for (let i = 0; i < 5; i++) {\n${HEAVY}\n${STEP};\n}`, "input-bound 3", /Your JavaScript.*measured/],
    [`for (let i = 0; i < 5; i++) {\n${SLEEP}\n${STEP};\n}`, "input-bound 3", /Awaits.*measured/],
    [
      `async function* load() { for (let i = 0; i < 5; i++) { ${SLEEP} yield [xs]; } }
      for await (const _ of lab.batches(load())) ${STEP};`,
      "input-bound 3",
      /for the next batch/,
    ],
    [`x.neg().dispose();\n${HEAVY}\n0`, "idle-gpu 3", /Your JavaScript took a measured/],
  ])("%s is named once", async (body, found, cause) => {
    await run(model("sim:t4"));
    expect(await diagnose(body)).toEqual({ found: [found], message: expect.stringMatching(cause) });
  });

  test.each([0, 1])("is not other work in the event loop, with prefetch %i", async (prefetch) => {
    await run(model("cpu"));
    const { findings, time } = await profileOf(
      `for await (const _ of lab.batches([xs], { batchSize: 256, prefetch: ${prefetch} })) {
        ${STEP}; process.nextTick(() => clock.skip());
      }`,
    );
    expect(findings.filter(({ message }) => message.includes("next batch"))).toEqual([]);
    expect(time.waitMs).toBeLessThan(HOUR_MS);
  });

  test.each(["for", "for await"])("counts a loader's ops once in a %s loop", async (loop) => {
    await run(model("sim:t4"));
    const { time, wallMs, findings } = await profileOf(
      `${loop} (const _ of lab.batches([xs, ys], { batchSize: 2 }));`,
    );
    expect(time.launchMs + time.copyMs + time.waitMs + time.javascriptMs).toBeCloseTo(wallMs, 2);
    expect(findings[0].message).toMatch(/for the next batch/);
  });
});
