import { expect, onTestFinished, test } from "vitest";
import { startKernel } from "../../support/kernel";
import { IMPORTS, useProfilingKernel } from "../../support/profile";

const { run, read } = useProfilingKernel();
const live = (): Promise<number> => read("lab.memoryAllocated()");

test("tensors are listed by variable and line, on their device, with views counted once", async () => {
  const { cell } = await run(`%device sim
const images = tf.ones([1000, 250]), parts = [0, 1, 2, 3, 4].map(() => tf.ones([100]));
const flat = images.reshape([-1]);
for (let i = 0; i < 3; i++) tf.ones([500]);
void 0;`);
  const { text } = await run("%memory");
  expect(text).toMatch(/sim:0 \(simulated\) +1\.01 MB in 10 tensors/);
  expect(text).toMatch(new RegExp(`images +float32 \\[1000, 250\\] +1 MB +cell ${cell}, line 2`));
  expect(text).toMatch(/parts\[…\] +5 × float32 \[100\] +2 kB/);
  expect(text).toMatch(/No variable reaches 3 tensors \(6 kB\)[^]*line 4/);
  expect((await run("%memory free")).text).toMatch(/^Freed 6 kB in 3 tensors/);
  expect((await run("%memory free")).text).toMatch(/^Nothing to free/);
});

test("the weights and optimizers of a rebuilt model are freed, and the last one still trains", async () => {
  await run("const xs = tf.ones([2, 1000]);\n%memory free");
  const before = await live();
  for (let build = 0; build < 3; build++) {
    await run(`const net = tf.sequential({ layers: [tf.layers.dense({ units: 1000, inputShape: [1000] })] });
net.compile({ optimizer: "adam", loss: "meanSquaredError" });
void (await net.fit(xs, xs, { verbose: 0 }));`);
  }
  expect((await run("%memory")).text).toMatch(
    /net\.weights\[0\] +float32 \[1000, 1000\][^]*orphaned tf\.variable/,
  );
  await run("%memory free");
  expect(((await live()) - before) / 4e6).toBeCloseTo(3, 1);
  const [first, second] = await read("(await net.fit(xs, xs, { epochs: 2, verbose: 0 })).history.loss");
  expect(second).not.toBe(first);
});

test("nothing that can be reached is freed, however it is held", async () => {
  await run(`const closure = (() => { const t = tf.fill([100], 2); return () => t; })();
class Box { #t = tf.fill([100], 2); get t() { return this.#t; } }
const box = new Box(), key = {}, weak = new WeakMap([[key, tf.fill([100], 2)]]);
const promised = Promise.resolve(tf.fill([100], 2)), view = tf.fill([10, 10], 2).reshape([100]);
const generator = (function* () { const t = tf.fill([100], 2); yield; yield t; })();
generator.next();
(globalThis as any).stashed = tf.fill([100], 2);
const train = (() => {
  const w = tf.variable(tf.scalar(4)), optimizer = tf.train.momentum(0.25, 0.5);
  return () => (optimizer.minimize(() => w.square()), w.arraySync());
})();
train();`);
  await run("%memory free");
  const held =
    "[closure(), box.t, weak.get(key), await promised, view, generator.next().value, (globalThis as any).stashed]";
  expect(await read(`${held}.map((t) => t.sum().arraySync())`)).toEqual(Array(7).fill(200));
  expect(await read("train()")).toBe(0);
});

test("what a profiled loop leaked is freed", async () => {
  await run("const base = tf.ones([500, 500]);\n%memory free");
  const before = await live();
  await run("%%profile\nfor (let i = 0; i < 30; i++) {\n  base.add(i);\n}");
  await run("%memory free");
  expect([await live(), await read("base.sum().arraySync()")]).toEqual([before, 250_000]);
});

test("another word is refused", async () => {
  expect((await run("%memory fre", "error")).text).toMatch(/UsageError.*%memory free/);
});

test("a large leak gets one note, and what is held or small gets none", async () => {
  await run("%memory free\n%device meta:t4");
  expect(
    (await run("const large = tf.zeros([5e7]);\nfor (let i = 0; i < 9; i++) tf.zeros([1e6]);")).text,
  ).not.toMatch(/Note/);
  const { text, cell } = await run("void 0;\nfor (let i = 0; i < 9; i++) large.neg();");
  expect(text).toMatch(
    new RegExp(
      `^Note: no variable reaches 1.84 GB.*cell ${cell}, line 2.*%memory free.*%memory auto on.*\n$`,
    ),
  );
  expect((await run("const another = large.neg();")).text).toBe("");
  await run("tf.dispose([large, another]);\n%memory free");
});

test("%memory auto frees what a cell leaves, spares prefetched batches, and can be turned off", async () => {
  expect((await run("%device sim\n%memory auto on")).text).toMatch(/%memory auto is on/);
  const before = await live();
  await run("for (let i = 0; i < 9; i++) tf.zeros([1e5]);");
  expect(await live()).toBe(before);
  const { text } = await run(`%device limit ${before + 1e6}B
const seen = [];
for await (const { x } of lab.batches({ x: Float32Array.of(1, 2, 3, 4) }, { batchSize: 1, prefetch: 2 })) {
  for (let i = 0; i < 2; i++) tf.zeros([7e4]);
  seen.push(x.dataSync()[0]);
}
console.log(seen.join());`);
  expect(text).toMatch(/1,2,3,4/);
  await run("%memory auto off");
  expect((await run("%memory auto")).text).toMatch(/%memory auto is off/);
  expect((await run("for (let i = 0; i < 9; i++) tf.zeros([7e4]);", "error")).text).toMatch(
    /OutOfMemoryError[^]*%memory free would release \d+ kB/,
  );
});

test("%memory auto outlives a crash, and works without TensorFlow", async () => {
  const kernel = await startKernel({ env: { DEVICELAB_LIBTENSORFLOW: "none" } });
  onTestFinished(kernel.stop);
  await kernel.run("%typecheck off\n%device limit 1MB\n%memory auto on");
  await kernel.run('process.kill(process.pid, "SIGKILL")');
  const { text } = await kernel.run(
    `${IMPORTS} for (let i = 0; i < 30; i++) tf.zeros([2e4]);\nconsole.log(lab.memoryAllocated() <= 1e6)`,
  );
  expect(text).toMatch(/plain JavaScript[^]*true/);
});
