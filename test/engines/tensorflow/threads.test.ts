import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { isSmallWhenFused, workOf } from "../../../kernel/engines/tensorflow/threads";
import { withLoaderPath } from "../../../kernel/hardware/tensorflow/loader-path";
import { packageRoot } from "../../../kernel/paths";

const RUNS = 40;

// Linux counts how often each thread has gone to sleep. TensorFlow's threads are those that start after the program.
const START = `
const fs = require("fs");
const { tf, useDevice, attention, compile, layerNorm, linear } = require(${JSON.stringify(join(packageRoot, "dist", "standalone.cjs"))});
const earlier = fs.readdirSync("/proc/self/task");
useDevice("cpu");
const sleepsOf = (id) => +/^voluntary_ctxt_switches:\\s*(\\d+)/m.exec(fs.readFileSync("/proc/self/task/" + id + "/status"))[1];
const threads = () => fs.readdirSync("/proc/self/task").filter((id) => !earlier.includes(id));
const sleeps = () => threads().reduce((sum, id) => sum + sleepsOf(id), 0);
function repeat(work, times) {
  for (let run = 0; run < times; run++) {
    tf.tidy(() => void work());
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
  }
}`;

const SIZES = `
function countWakes(rows) {
  const [x, weight] = [tf.ones([rows, 64]), tf.ones([64, 64])];
  const [variable, adam, fused] = [tf.variable(x.neg()), tf.train.adam(), compile((x) => x.exp().add(x))];
  const works = {
    compiled: () => fused(x),
    norm: () => tf.grad((x) => layerNorm(x).sum())(x),
    add: () => x.add(x),
    product: () => x.matMul(weight),
    adam: () => adam.applyGradients({ [variable.name]: x }),
  };
  return Object.entries(works).map(([name, work]) => {
    repeat(work, 4);
    const before = sleeps();
    repeat(work, ${RUNS});
    return [name, sleeps() - before];
  });
}
// The small ones come first, so that XLA first runs on one thread.
console.log(JSON.stringify({ small: countWakes(1024), large: countWakes(32768) }));`;

const WAKING = `
function findWakingIds(work) {
  repeat(work, 4);
  const before = new Map(threads().map((id) => [id, sleepsOf(id)]));
  repeat(work, ${RUNS});
  return [...before].filter(([id, count]) => sleepsOf(id) - count >= ${RUNS / 4}).map(([id]) => id);
}
// The pool that shares a large op has the same name as a worker.
const large = tf.ones([2 ** 22]);
const pool = findWakingIds(() => large.exp());
const nameOf = (id) => fs.readFileSync("/proc/self/task/" + id + "/comm", "utf8").trim();
const roleOf = (id) => (pool.includes(id) ? "pool" : nameOf(id) === "tf_Compute" ? "function" : "worker");
const findWaking = (work) => findWakingIds(work).map(roleOf);`;

const SPLIT = `${WAKING}
const [x, weight] = [tf.ones([4096, 64]), tf.ones([64, 64])];
const layers = (x) => Array.from({ length: 8 }).reduce((h) => h.matMul(weight).tanh(), x).sum(1);
const [plain, fused] = [false, true].map((xla) => compile(layers, { xla }));
const q = tf.ones([32, 4, 64, 16]);
const works = [() => plain(x), () => fused(x), () => tf.grad((q) => attention(q, q, q))(q)];
console.log(JSON.stringify(works.map(findWaking)));`;

const PAIRS = `${WAKING}
console.log(JSON.stringify([64, 256, 2048].map((width) => {
  const [x, weight] = [tf.ones([2048, 64]), tf.ones([64, width])];
  const gradients = tf.grads((x, weight) => linear(x, weight));
  return findWaking(() => gradients([x, weight])).filter((role) => role === "worker").length;
})));`;

async function runOnTwoCores(program) {
  const env = withLoaderPath({ ...process.env, TF_NUM_INTRAOP_THREADS: "2" });
  return JSON.parse((await promisify(execFile)(process.execPath, ["-e", START + program], { env })).stdout);
}

test.runIf(process.platform === "linux")("the parts of a batch hand no work to a pool's worker", async () => {
  const [plain, fused, eager] = await runOnTwoCores(SPLIT);
  // Without XLA, two threads run the parts, and a third the rest of the graph.
  expect(plain).toEqual(Array(3).fill("function"));
  // With it, the calling thread runs one part, also of an eager op.
  expect(fused).toEqual(["worker"]);
  expect(eager).toEqual(["worker"]);
});

test.runIf(process.platform === "linux")(
  "only a dense layer of middling size gives a worker one gradient",
  async () => {
    expect(await runOnTwoCores(PAIRS)).toEqual([0, 1, 0]);
  },
);

test.runIf(process.platform === "linux")("only large ops on cpu wake TensorFlow's threads", async () => {
  const { small, large } = await runOnTwoCores(SIZES);
  // A few of the threads wake on timers.
  const waking = (counts) => counts.filter(([, wakes]) => wakes >= RUNS / 4).map(([name]) => name);
  expect(waking(small)).toEqual([]);
  expect(waking(large)).toEqual(["compiled", "norm", "add", "product", "adam"]);
});

describe("the multiply-adds of an op", () => {
  test.each([
    ["MatMul", [3, 5], [5, 7], [3, 7], 105],
    ["MatMul", [5, 3], [5, 7], [3, 7], 105],
    ["BatchMatMulV2", [1, 3, 5], [2, 5, 7], [2, 3, 7], 210],
    ["XlaDotV2", [2, 4, 3, 5], [2, 4, 7, 5], [2, 4, 3, 7], 840],
    ["MatMul", [0, 5], [5, 7], [0, 7], 0],
    ["Mul", [3, 5], [3, 5], [3, 5], 0],
  ])("%s of %j and %j to %j are %i", (op, a, b, result, expected) => {
    expect(workOf(op, [{ shape: a }, { shape: b }], [{ shape: result }]).multiplyAdds).toBe(expected);
  });
});

test("a compiled function is small if each of its ops is, and none has an unknown cost", () => {
  const op = (name, size) => workOf(name, [{ shape: [size] }], [{ shape: [size] }]);
  const many = Array(100).fill(op("Exp", 2 ** 18));
  expect(isSmallWhenFused(many)).toBe(true);
  expect(isSmallWhenFused([...many, op("Reshape", 2 ** 22)])).toBe(true);
  expect(isSmallWhenFused([...many, op("Exp", 2 ** 22)])).toBe(false);
  expect(isSmallWhenFused([...many, op("TopKV2", 8)])).toBe(false);
});
