// The card's clock, in a real kernel. Modelled times are the same on every run, so they can be compared exactly.
import { describe, expect, test } from "vitest";
import type { Profile } from "../../kernel/shared/profile";
import { startKernel } from "../support/kernel";
import { denseModel } from "../support/onnx";
import { IMPORTS, useProfilingKernel } from "../support/profile";

const { run, read, profileOf } = useProfilingKernel();

/** All but the host's own JavaScript, which is measured. */
const modelledMs = ({ time }: Profile) => time.launchMs + time.copyMs + time.deviceMs!;
const opTimes = ({ ops }: Profile) => ops.map(({ name, ms }) => `${name} ${ms!.toFixed(3)}`).sort();

const STEP = `tf.tidy(() => {
  const w = tf.variable(tf.randomNormal([3, 3, 4, 8]));
  const images = tf.tensor4d(new Float32Array(8 * 16 * 16 * 4), [8, 16, 16, 4]);
  const loss = () => images.conv2d(w, 1, "same").relu().maxPool(2, 2, "valid").reshape([8, -1]).softmax().max();
  const sgd = tf.train.sgd(0.1);
  sgd.minimize(loss, false, [w]);
  sgd.dispose();
  w.dispose();
});`;

async function on(device: string, body: string, options = "") {
  await run(`%device ${device}`);
  return profileOf(body, options);
}

test("sim and meta give the same times and peak memory, run after run", async () => {
  const [first, ...others] = [await on("sim:t4", STEP), await on("sim:t4", STEP), await on("meta:t4", STEP)];
  expect(first).toMatchObject({ simulated: true, modelled: { card: "t4" } });
  for (const other of others) {
    expect(opTimes(other)).toEqual(opTimes(first));
    expect(other.time.launchMs).toBeCloseTo(first.time.launchMs, 3);
    expect(other.memory.peakBytes).toBe(first.memory.peakBytes);
  }
});

test("uploads that cost nothing add up to no time at all", async () => {
  const body = "for (let i = 0; i < 500; i++) tf.tidy(() => void tf.ones([64]).mul(i));";
  expect((await on("meta:a100", body)).time.copyMs).toBe(0);
});

test("the time that the CPU takes to compute values is left out", async () => {
  const { wallMs, modelled } = await on(
    "sim:h100",
    "tf.tidy(() => void tf.ones([2048, 2048]).matMul(tf.ones([2048, 2048])));",
  );
  expect(wallMs).toBeLessThan(modelled!.realMs);
});

describe("a change shows its gain", () => {
  const loop = (body: string, count = 32) =>
    `for (let i = 0; i < ${count}; i++) tf.tidy(() => { ${body}; });`;
  const ms = async (body: string) => modelledMs(await on("meta:t4", body));

  test("keeping data on the card", async () => {
    await run("%device meta:t4\nconst host = new Float32Array(1e6); const kept = tf.tensor1d(host);");
    expect(await ms(loop("tf.tensor1d(host).neg()"))).toBeGreaterThan(3 * (await ms(loop("kept.neg()"))));
  });

  test("removing a read", async () => {
    const [reading, queued] = [
      await ms(loop("tf.ones([999]).sum().dataSync()")),
      await ms(loop("tf.ones([999]).sum()")),
    ];
    expect(reading).toBeGreaterThan(1.2 * queued);
  });

  test("a larger batch", async () => {
    const layer = (batch: number) =>
      loop(`tf.ones([${batch}, 256]).matMul(tf.ones([256, 256])).relu()`, 256 / batch);
    expect(await ms(layer(4))).toBeGreaterThan(10 * (await ms(layer(256))));
  });

  test("compiling, which keeps the values", async () => {
    await run(`%device sim:t4
      const chain = (x) => { for (let i = 0; i < 50; i++) x = x.add(1); return x; };
      const fast = lab.compile(chain);
      const start = tf.zeros([64]);`);
    expect(await read("fast(start).max().arraySync()")).toBe(50);
    const [eager, compiled] = [await profileOf(loop("chain(start)")), await profileOf(loop("fast(start)"))];
    expect(modelledMs(eager)).toBeGreaterThan(2 * modelledMs(compiled));
    expect(compiled.memory.peakBytes).toBeLessThan(eager.memory.peakBytes);
  });

  test("half precision", async () => {
    const product = loop("tf.ones([4096, 4096]).matMul(tf.ones([4096, 4096]))", 1);
    const full = await ms(product);
    await run("%device precision fp16");
    const half = await ms(product);
    await run("%device precision fp32");
    expect(full).toBeGreaterThan(3 * half);
  });
});

test.each([
  "%time tf.ones([4]).neg();",
  "%timeit -n 2 -r 2 tf.ones([4]).neg().dispose()",
  "%device bench",
  "%%profile --price 1\ntf.ones([512, 512]).matMul(tf.ones([512, 512])).dispose();",
  "const net = tf.sequential({ layers: [tf.layers.dense({ units: 10, inputShape: [784] })] });\n%estimate net --examples 600k --card t4 --modelled",
])("%s says that it is modelled, and names the card", async (code) => {
  await run("%device sim:t4");
  const { text } = await run(code);
  expect(text).toMatch(/modelled/i);
  expect(text).toMatch(/t4/i);
});

test("an ONNX session has real values on the card's clock", async () => {
  await run(`%device sim:t4
    import * as ort from "onnxruntime-node";
    const session = await ort.InferenceSession.create(Buffer.from("${Buffer.from(denseModel).toString("base64")}", "base64"));
    const feed = { x: new ort.Tensor(new Float32Array(8 * 64).fill(1), [8, 64]) };`);
  const [first, second] = [
    await profileOf("await session.run(feed);"),
    await profileOf("await session.run(feed);"),
  ];
  expect(first.ops.map(({ name }) => name).sort()).toEqual(["MatMul", "Softmax"]);
  expect(opTimes(second)).toEqual(opTimes(first));
  expect(await read("Object.values(await session.run(feed))[0].data.reduce((a, b) => a + b)")).toBeCloseTo(8);
});

test("batches and fit train on a modelled card", async () => {
  await run(`%device sim:t4
    const line = tf.sequential({ layers: [tf.layers.dense({ units: 1, inputShape: [1] })] });
    line.compile({ optimizer: tf.train.sgd(0.3), loss: "meanSquaredError" });
    const xs = tf.linspace(-1, 1, 32).reshape([32, 1]);
    for (let epoch = 0; epoch < 10; epoch++)
      for await (const { x, y } of lab.batches({ x: xs, y: xs.mul(2) }, { batchSize: 8 })) await line.fit(x, y, { verbose: 0 });`);
  expect(await read("line.getWeights()[0].arraySync()[0][0]")).toBeCloseTo(2, 1);
});

describe("meta", () => {
  test("gives no values to a device that has them", async () => {
    await run("%device meta:t4\nconst blank = tf.ones([100]);");
    expect((await run('blank.to("cpu")', "error")).text).toMatch(/no values/);
    expect((await run("%device cpu\nblank.add(1)", "error")).text).toMatch(/no values/);
  });

  test("leaves a real model as it was", async () => {
    await run("const real = tf.variable(tf.tensor1d([1, 2]));\n%device meta:t4");
    await run("tf.train.adam().minimize(() => real.square().sum(), false, [real]);", "error");
    await run('real.to("meta:t4");', "error");
    await run("%device cpu");
    expect(await read("real.arraySync()")).toEqual([1, 2]);
  });

  test("refuses an op whose shape depends on its data", async () => {
    const { text } = await run("%device meta:t4\ntf.unique(tf.ones([100]));", "error");
    expect(text).toMatch(/sim:t4/);
  });
});

test("an unknown card is an error that lists the known ones", async () => {
  expect((await run("%device sim:t5", "error")).text).toMatch(/t4.*h100/s);
});

test("a modelled card needs no native TensorFlow", async () => {
  const kernel = await startKernel({ env: { DEVICELAB_LIBTENSORFLOW: "none" } });
  try {
    const { text } = await kernel.run(
      `${IMPORTS}\n%device sim:t4\nconsole.log(tf.ones([8, 8]).matMul(tf.ones([8, 8])).sum().arraySync(), lab.devices()[0].javascript);`,
    );
    expect(text).toContain("512 true");
    const { error } = await kernel.run('lab.quantize(tf.ones([8, 8]), "int8")');
    expect(error.evalue).toMatch(/need native TensorFlow, but DEVICELAB_LIBTENSORFLOW.*meta:a100/);
    const slopes = `${IMPORTS}\n%device sim:t4
      const loss = (x) => tf.losses.softmaxCrossEntropy([[0, 1, 1], [1, 0, 0]], x.relu()).mul(3);
      const { value, grad } = tf.valueAndGrad(loss)(tf.tensor([[1, -2, 3], [0.5, 2, 1]]));
      console.log([value, grad].map((x) => Array.from(x.dataSync(), (n) => n.toFixed(4))).join());`;
    expect((await kernel.run(slopes)).text).toContain((await run(slopes)).text.trim().split("\n").at(-1));
  } finally {
    await kernel.stop();
  }
});
