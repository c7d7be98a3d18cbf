import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../kernel/paths";
import { HOUR_MS, useProfilingKernel } from "../support/profile";

const { run, profileOf, restart } = useProfilingKernel();

const training = (rows: number) => `%device sim
const w = tf.variable(tf.zeros([256, 256])), data = tf.randomNormal([${rows}, 256]), sgd = tf.train.sgd(0.01);
const step = () => sgd.minimize(() => data.matMul(w).sub(data).square().mean(), true)!;
step().dispose();`;
const TRAINING = training(256);

/** An hour passes while the device is idle, so a share of the time does not depend on the machine. */
const BUSY = "lab.synchronize(), clock.work();";

/** Whether real work avoids these depends on the machine's speed. thresholds.test.ts has their limits. */
const BY_SHARE_OF_TIME = ["transfer-bound", "input-bound", "idle-gpu", "warm-up"];

/** The finding belongs on the last line of `faulty` but for a closing brace. */
const CASES = [
  {
    id: "sync-in-loop",
    given: TRAINING,
    faulty: "for (let i = 0; i < 60; i++) {\n  const loss = step();\n  loss.dataSync(), loss.dispose();\n}",
    repaired: `for (let epoch = 0; epoch < 12; epoch++) {
      const losses = Array.from({ length: 8 }, step);
      for (const loss of losses) loss.dataSync(), loss.dispose();
    }`,
  },
  {
    id: "sync-in-loop",
    given: TRAINING,
    faulty: "for (let i = 0; i < 30; i++) {\n  const y = data.matMul(w);\n  await y.data(), y.dispose();\n}",
    repaired: `for (let round = 0; round < 12; round++) {
      for (let i = 0; i < 8; i++) data.matMul(w).dispose();
      tf.tidy(() => void w.sum().dataSync());
    }`,
  },
  {
    id: "transfer-bound",
    // Each copy takes an hour, when it asks these values for their size.
    given: `%device sim
const values = new Float32Array(1e5).fill(1), resident = tf.tensor1d(values);
Object.defineProperty(values, "byteLength", { get: () => (clock.skip(), 4e5) });`,
    faulty: "for (let i = 0; i < 8; i++) {\n  tf.tidy(() => void tf.tensor1d(values).slice(0, 4).neg());\n}",
    repaired: "for (let i = 0; i < 8; i++) tf.tidy(() => void resident.slice(0, 4).neg());",
  },
  {
    id: "implicit-transfer",
    given: "const stray = tf.ones([99]), moved = tf.ones([99]);\n%device sim",
    faulty: "tf.ones([2]).neg();\nstray.neg();",
    repaired: 'moved.to("sim").neg();',
  },
  {
    id: "small-batch",
    given: `${TRAINING}\nconst row = tf.ones([1, 256]);`,
    faulty: "for (let i = 0; i < 256; i++) {\n  row.matMul(w).dispose();\n}",
    repaired: "for (let i = 0; i < 40; i++) data.matMul(w).dispose();",
  },
  {
    id: "tiny-ops",
    given: "const rows = tf.ones([1000, 8]), gain = tf.variable(tf.ones([8])), sgd = tf.train.sgd(0.1);",
    faulty: "for (let i = 0; i < 1000; i++) {\n  tf.tidy(() => void rows.slice(i, 1).mul(gain));\n}",
    // As many ops, but only a few in each step.
    repaired: "for (let i = 0; i < 400; i++) sgd.minimize(() => gain.square().sum());",
  },
  {
    id: "input-bound",
    given: TRAINING,
    faulty: `for (let i = 0; i < 5; i++) {\n  step().dispose();\n  ${BUSY}\n}`,
    repaired: "for (let i = 0; i < 60; i++) step().dispose();",
  },
  {
    id: "cpu-fallback",
    given: "%device sim\nconst six = tf.ones([2, 1, 2, 1, 2, 1]), other = tf.ones([1, 2, 1, 2, 1, 2]);",
    // TensorFlow broadcasts at most five axes.
    faulty: "six.neg();\nsix.add(other);",
    repaired: "six.reshape([8, 1]).add(other.reshape([1, 8]));",
  },
  {
    id: "leak",
    given: "const base = tf.ones([500, 500]), kept: tf.Tensor[] = [];",
    faulty: "for (let i = 0; i < 30; i++) {\n  base.add(i);\n}",
    repaired: "for (let i = 0; i < 30; i++) kept.push(tf.tidy(() => base.add(i).sum()));",
  },
  {
    id: "near-memory-limit",
    given: "%device sim:1\n%device limit 10MB",
    faulty: "tf.fill([10], 1).dispose();\ntf.fill([2_400_000], 1).dispose();",
    repaired: "for (let i = 0; i < 4; i++) tf.fill([600_000], 1).dispose();",
  },
  {
    id: "idle-gpu",
    given: TRAINING,
    faulty: `for (let i = 0; i < 5; i++) {\n  w.neg().dispose();\n  ${BUSY}\n}`,
  },
];

test.each(CASES)(
  "$id fires on its line, and not once it is repaired",
  async ({ id, given, faulty, repaired }) => {
    await run(given);
    const line = 1 + faulty.replace(/\n}$/, "").split("\n").length;
    const { profile, cell, text } = await run(`%%profile\n${faulty}`);
    expect(
      profile.findings.filter((finding) => finding.id === id),
      text,
    ).toMatchObject([{ cell, line }]);
    expect(text).toContain(`line ${line} [${id}]`);
    if (!repaired) return;
    expect((await profileOf(repaired)).findings.map((finding) => finding.id)).not.toContain(id);
  },
);

test("one stall in a loop, or work done once before it, is not taken for slow input", async () => {
  await run(TRAINING);
  const loop = (inside) => `for (let i = 0; i < 8; i++) {\n  step().dispose();\n  ${inside}\n}`;
  for (const code of [loop(`if (i === 3) ${BUSY}`), `${BUSY}\n${loop("")}`]) {
    const { findings, lines } = await profileOf(code);
    expect(Math.max(...lines.map(({ javascriptMs = 0 }) => javascriptMs))).toBeGreaterThan(0.9 * HOUR_MS);
    expect(findings.map(({ id }) => id)).not.toContain("input-bound");
  }
});

const complaints = ({ findings }) => findings.filter(({ id }) => !BY_SHARE_OF_TIME.includes(id));

test("a well-written loop gets no finding from its counts", async () => {
  await run(training(4096));
  expect(complaints(await profileOf("for (let i = 0; i < 60; i++) step().dispose();"))).toEqual([]);
});

test.each(["cpu", "sim"])("building and fitting a deep model on %s gets no such finding", async (device) => {
  await run(`%device ${device}\nconst xs = tf.randomNormal([8192, 256]), ys = tf.randomNormal([8192, 1]);`);
  const profile =
    await profileOf(`const layers = [256, 256, 256, 256, 1].map((units) => tf.layers.dense({ units, inputShape: [256] }));
const net = tf.sequential({ layers });
net.compile({ optimizer: "adam", loss: "meanSquaredError" });
await net.fit(xs, ys, { batchSize: 1024, epochs: 3 });`);
  expect(complaints(profile)).toEqual([]);
});

test("warm-up fires on the first op of a kernel, and not on the second run", async () => {
  await restart();
  // Loading TensorFlow's library now takes an hour.
  await run(`const koffi = require(${JSON.stringify(join(packageRoot, "node_modules/koffi"))}), { load } = koffi;
koffi.load = (path, ...rest) => (/tensorflow/.test(path) && clock.skip(), load(path, ...rest));`);
  const ids = async () => (await profileOf("tf.ones([4]).neg();")).findings.map(({ id, line }) => [id, line]);
  expect([await ids(), await ids()]).toEqual([[["warm-up", 2]], []]);
});
