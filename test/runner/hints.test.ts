import { beforeAll, expect, test } from "vitest";
import { KNOWN_NAMES } from "../../kernel/runner/hints/layer-names";
import { shareKernel } from "../support/shared-kernel";

const kernel = shareKernel();

beforeAll(async () => {
  await kernel.run(`import * as tf from "@tensorflow/tfjs"; import * as lab from "devicelab";
const x = tf.ones([2, 3]), y = tf.ones([2, 1]), plain = tf.ones([3]), sgd = tf.train.sgd(0.1);
const make = () => {
  const model = tf.sequential({ layers: [tf.layers.dense({ units: 1, inputShape: [3] })] });
  model.compile({ optimizer: "sgd", loss: "meanSquaredError" });
  return model;
};
const net = make(), quiet = { verbose: 0 }, small = { train: 8, test: 8 };`);
});

test("with no variable at all, minimize says to make one", async () => {
  const { text } = await kernel.run(`net.trainable = false;
try { sgd.minimize(() => plain.sum()); } finally { net.trainable = true; }`);
  expect(text).toContain("There is nothing to train. Only a variable");
  await kernel.run("const w = tf.variable(tf.ones([3]));");
});

const AWAIT = "Put await before";

test.each([
  ["const step = () => sgd.minimize(() => w.sum());\nstep().dataSync()", "minimize(f, true)"],
  ["sgd.minimize(w.sum())", "minimize(() => computeLoss())"],
  ["tf.grad(w.sum())", "Give it a function"],
  ["sgd.minimize(() => { w.sum(); })", "it needs return"],
  ["sgd.minimize(() => w.square())", "loss.mean()"],
  ["sgd.minimize(() => plain.sum())", "tf.variable("],
  ["sgd.minimize(() => plain.sum(), true, [plain])", "tf.variable("],
  ["tf.losses.softmaxCrossEntropy(tf.tensor1d([0, 2], 'int32'), x)", "tf.oneHot(indices.toInt(), classes)"],
  ["plain.assign(plain)", "tf.variable("],
  ["const { train } = lab.datasets.fashionMnist(small);\ntrain.count", "line 1 reads .train of a promise"],
  ["lab.batches(lab.datasets.fashionMnist(small))", AWAIT],
  ["lab.batches({ x: x.array() })", "x.array() is a promise"],
  ["for (const value of x.data());", "uses a promise as a list"],
  ["x.add(x.array())", AWAIT],
  ["const values = x.data();\ntf.tensor(values)", "values is a promise"],
  ["await make().fit(x.array(), y)", "x.array() is a promise"],
  [
    "{ const m = make(), first = m.fit(x, y, quiet); await m.fit(x, y, quiet).finally(() => first); }",
    "await model.fit",
  ],
  ["datasets.mnist()", 'import { datasets } from "devicelab"'],
  ['make().compile({ optimizer: "sgd", loss: "mse" })', 'Did you mean "meanSquaredError"?'],
  ['make().compile({ optimizer: "sgd", loss: "categorical_crossentropy" })', '"categoricalCrossentropy"?'],
  ['make().compile({ optimizer: "sgd", loss: "CrossEntropyLoss" })', "tf.losses.softmaxCrossEntropy"],
  ['make().compile({ optimizer: "AdamW", loss: "hinge" })', "import { adamW }"],
  ['make().compile({ optimizer: "lion", loss: "hinge" })', "names are: sgd, adam,"],
  ['make().compile({ optimizer: "sgd", loss: "hinge", metrics: ["acuracy"] })', '"accuracy"?'],
  ['tf.layers.dense({ units: 1, activation: "Sigmoid" })', '"sigmoid"?'],
  ['tf.layers.dense({ units: 1, kernelInitializer: "he_normal" })', '"heNormal"?'],
  ['tf.layers.dense({ units: 1, kernelRegularizer: "l2" })', "tf.regularizers.l2()"],
  ["let kept; for (const batch of lab.batches({ x })) kept = batch.x;\nkept.sum()", "x.clone()"],
  ["let kept; for await (const batch of lab.batches({ x })) kept = batch.x;\nnet.predict(kept)", "x.clone()"],
  ["let inner; tf.tidy(() => void (inner = x.add(1)));\ninner.sum()", "return it from tidy"],
])("%j fails with a remedy", async (code, remedy) => {
  const { status, text } = await kernel.run(code);
  expect(text).toContain(remedy);
  expect(status).toBe("error");
});

test.each([
  ["for (const _ of [1, 2]) console.log(sgd.minimize(() => w.sum()));", "minimize(f, true)"],
  ["for (const _ of [1, 2])\n  x.sum().data()[0];", "line 2 reads [0] of a promise"],
  ...[
    "12 * 5000 ^ 2 * 40",
    "1.5 * 10^9",
    "10 ^ -3",
    "x.size ^ (1 / 2)",
    "2 ^ x.size",
    "const n: number = 3 ^ 2",
  ].map((power) => [`void 0;\n${power}`, "line 2, ^ is exclusive or"]),
  ["(async () => 1)() * 2", "as a number or a string"],
  [
    "const done = net.fit(x, y, quiet);\nnet.predict(x);\nawait done;",
    "line 1) had not finished when predict",
  ],
  [
    "make().fit(x, y, { ...quiet, callbacks: { onEpochEnd: () => new Promise(() => {}) } })",
    "when the cell ended",
  ],
  ["tf.losses.softmaxCrossEntropy(x, tf.oneHot([0, 1], 3))", "the logits are int32"],
  ...["softmaxCrossEntropy", "sigmoidCrossEntropy", "logLoss", "hingeLoss"].map((loss) => [
    `for (const _ of [1, 2]) sgd.minimize(() => tf.losses.${loss}(x.mul(w).sigmoid(), x.div(3)));`,
    `The labels go first: tf.losses.${loss}(labels, `,
  ]),
  [
    "lab.compile(() => void sgd.minimize(() => tf.losses.softmaxCrossEntropy(x.mul(w), x)))()",
    "look swapped",
  ],
])("%j runs, with one note", async (code, remedy) => {
  const { status, text } = await kernel.run(code);
  expect(text).toContain(remedy);
  expect([status, text.match(/Note:/g).length]).toEqual(["ok", 1]);
});

test.each([
  "sgd.minimize(() => w.sum()); tf.tidy(() => sgd.minimize(() => w.sum()));",
  "sgd.minimize(() => w.sum(), true).dataSync();",
  "x.size ^ 1; x.size ^ y.size;",
  "(x.size ^ 61) ^ (x.size >>> 16);",
  "const mask: number = x.size ^ 0xff;",
  "const size = { minimize: (a) => a }.minimize(3);",
  "await Promise.all([x.data().then((values) => values[0]), tf.tidy(() => x.sum()).array()]);",
  "const pending = x.data(); pending instanceof tf.Tensor; require('util').inspect(pending); [].concat(pending);",
  "await net.fit(x, y, { ...quiet, callbacks: { onEpochEnd: () => void net.predict(x) } }); net.predict(x);",
  "sgd.minimize(() => tf.losses.softmaxCrossEntropy(x.div(3), x.mul(w)));",
  "sgd.minimize(() => tf.losses.softmaxCrossEntropy(x.mul(w).softmax(), x.add(w)));",
  "tf.grad((labels) => tf.losses.softmaxCrossEntropy(labels, x))(x.div(3));",
  "let kept; for (const batch of lab.batches({ x })) kept = batch.x.clone();\nkept.sum().dataSync();",
])("%j is right, and gets no note", async (code) => {
  expect(await kernel.run(`${code}\nvoid 0`)).toMatchObject({ status: "ok", text: "" });
});

test("the check for swapped arguments reads nothing from the device", async () => {
  const { text } = await kernel.run(`%%device sim
%%profile
const v = tf.variable(tf.ones([2, 3]));
sgd.minimize(() => tf.losses.softmaxCrossEntropy(v, tf.ones([2, 3])));`);
  expect(text).toContain("look swapped");
  expect((await kernel.run("lab.lastProfile().waits.count")).value).toBe("0");
});

test("every export of devicelab gets its import line", async () => {
  const names = JSON.parse((await kernel.run("console.log(JSON.stringify(Object.keys(lab)))")).text);
  expect(names).toContain("check");
  // `display` needs no import.
  for (const name of names.filter((name) => name !== "display"))
    expect((await kernel.run(name)).text).toContain(`import { ${name} } from "devicelab";`);
});

test("tfjs takes every name that is offered", async () => {
  const { status, text } = await kernel.run(`const names = ${JSON.stringify(KNOWN_NAMES)};
for (const loss of names.loss) net.compile({ optimizer: "sgd", loss, metrics: names.metric });
for (const optimizer of names.optimizer) net.compile({ optimizer, loss: "hinge" });
for (const activation of names.activation) tf.layers.dense({ units: 1, activation });
for (const kernelInitializer of names.initializer) tf.layers.dense({ units: 1, kernelInitializer });
for (const kernelRegularizer of names.regularizer) tf.layers.dense({ units: 1, kernelRegularizer });
for (const kernelConstraint of names.constraint) tf.layers.dense({ units: 1, kernelConstraint });`);
  expect([status, text]).toEqual(["ok", ""]);
});
