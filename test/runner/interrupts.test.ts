import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { shareKernel } from "../support/shared-kernel";
import { posixTest } from "../support/posix";

const kernel = shareKernel();
const WAIT = `node -e "console.log('go'); setInterval(Date.now, 1000)"`;
const interrupt = (code: string) => kernel.run(code, { interruptAfter: /go/ });

beforeAll(async () => {
  writeFileSync(
    join(kernel.cwd, "spin.js"),
    "exports.spin = () => { for (;;); }; exports.chatter = () => { for (;;) console.error('go'); }; exports.spinAsync = async () => { for (;;) await 0; }",
  );
  await kernel.run(`const kept = 5, go = () => console.log("go"), { spin, spinAsync } = require("./spin");
    const sleep = (ms) => new Promise((done) => setTimeout(done, ms));`);
});

test.each([
  ["a busy loop", "go(); while (true) {}"],
  ["a loop after an await", "await 0; go(); for (;;);"],
  ["an inner loop", "go(); for (const n of [1]) for (;;);"],
  ["a loop that awaits", "go(); while (true) await 0"],
  ["a loop that sleeps", "go(); while (true) await sleep(1e6)"],
  ["a loop that catches everything", "go(); while (true) try { await sleep(1) } catch {}"],
  ["a loop that prints", "while (true) go()"],
  ["a loop in a finally block", "try { go() } finally { while (true) {} }"],
  ["a promise that never settles", "go(); await new Promise(() => {})"],
  ["recursion", "const fib = (n) => n < 2 ? n : fib(n - 1) + fib(n - 2); go(); fib(99)"],
  ["a loop in a file", "go(); spin()"],
  ["a loop in a file, from a timer", "await new Promise(() => setTimeout(() => { go(); spin() }))"],
  ["a loop in a file that prints", "require('./spin').chatter()"],
  ["a loop in a file that awaits", "go(); await spinAsync()"],
  ["a regular expression that backtracks", "go(); /(a+)+$/.test('a'.repeat(60) + '!')"],
  ["a blocking wait", "go(); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)"],
  ["a shell command", `!${WAIT}`],
  [
    "a child process that blocks",
    `require('child_process').execSync(${JSON.stringify(WAIT)}, { stdio: 'inherit' })`,
  ],
])("an interrupt stops %s, and keeps variables", async (_, code) => {
  expect((await interrupt(code)).error).toMatchObject({ ename: "Interrupted" });
  expect((await kernel.run("await sleep(1); kept as number")).text).toBe("5\n");
});

test("an awaiting loop in a file is stopped also once it has been optimised", async () => {
  for (let round = 0; round < 4; round++) {
    expect((await interrupt("go(); await spinAsync()")).error.ename).toBe("Interrupted");
  }
});

test("it names the line, and runs finally blocks", async () => {
  const { text } = await interrupt(
    "try {\n  go();\n  while (true) {}\n} finally {\n  await 0;\n  console.log('cleaned');\n}",
  );
  expect(text).toMatch(/^go\ncleaned\nInterrupted.*\n.*line 3\n/);
});

test("code that was waiting does not go on when it wakes", async () => {
  await interrupt(
    "let wake, steps = 0; async function train() { go(); await new Promise((done) => (wake = done)); steps++ }\nawait train(); steps++",
  );
  expect((await kernel.run("wake(); await sleep(1); steps")).text).toBe("0\n");
});

test("an open prompt is dropped, and the next one works", async () => {
  const onInput = () => (void kernel.interrupt(), new Promise<string>(() => {}));
  expect((await kernel.run("await prompt()", { onInput })).error.ename).toBe("Interrupted");
  expect((await kernel.run("await prompt()", { onInput: () => "again" })).value).toBe("'again'");
});

posixTest(
  "an interrupt's signal that comes late does not strand the cell that is being compiled",
  async () => {
    await kernel.run('const late = setInterval(() => process.kill(process.pid, "SIGINT"), 1)');
    for (let round = 0; round < 5; round++) expect((await kernel.run("kept as number")).text).toBe("5\n");
    await kernel.run("clearInterval(late)");
  },
);

test("an interrupt between cells does nothing", async () => {
  await kernel.interrupt();
  expect((await kernel.run("for (let i = 0; i < 3; i++) await sleep(1); kept")).text).toBe("5\n");
});

posixTest("a timer that an earlier cell left spinning can be interrupted", async () => {
  // Straight after another interrupt, whose watch has not ended yet.
  await interrupt("go(); while (true) {}");
  await kernel.run("process.once('SIGUSR2', () => { go(); spin() }); undefined");
  const pid = Number((await kernel.run("process.pid")).value);
  const seen = kernel.messages.length;
  process.kill(pid, "SIGUSR2");
  await expect
    .poll(() => kernel.messages.slice(seen).some(({ content }) => content.text === "go\n"), {
      timeout: 60_000,
    })
    .toBe(true);
  expect((await kernel.run("while (true) {}", { interruptAfter: 0 })).error.ename).toBe("Interrupted");
  expect((await kernel.run("kept")).text).toBe("5\n");
});

test("model.fit stops, and can be called again", async () => {
  await kernel.run(`import * as tf from "@tensorflow/tfjs";
    const net = tf.sequential({ layers: [tf.layers.dense({ units: 1, inputShape: [8] })] });
    net.compile({ optimizer: "adam", loss: "meanSquaredError" });
    const xs = tf.randomNormal([64, 8]), ys = xs.sum(1, true);
    let batches = 0;`);
  const fit =
    "await net.fit(xs, ys, { epochs: 1e6, verbose: 0, callbacks: { onBatchEnd: async () => { if (++batches === 3) go() } } })";
  expect((await interrupt(fit)).error.ename).toBe("Interrupted");
  expect(
    (
      await kernel.run(
        "const before = batches; await net.fit(xs, ys, { epochs: 3, verbose: 0 }); batches - before",
      )
    ).text,
  ).toBe("0\n");
});

posixTest("a native call that never returns is ended by a second interrupt, after a warning", async () => {
  const code =
    "require('child_process').execSync('mkfifo pipe'); go(); require('child_process').execSync('trap \"\" INT; echo blocked; cat pipe', { stdio: 'inherit' })";
  const seen = kernel.messages.length;
  const running = kernel.run(code, { interruptAfter: /blocked/ });
  await expect
    .poll(() => JSON.stringify(kernel.messages.slice(seen)), { timeout: 60_000 })
    .toContain("Interrupt again");
  await kernel.interrupt();
  expect((await running).text).toMatch(/you ended it[^]*variables are gone/);
  expect((await kernel.run("typeof kept")).value).toBe("'undefined'");
});
