import * as tf from "@tensorflow/tfjs";
import { describe, expect, test } from "vitest";
import { adamW, compile } from "../../kernel/api";
import { optimizerState } from "../../kernel/tfjs/backend/inspect";
import { takeSnapshot } from "../../kernel/tfjs/backend/snapshot";
import pytorch from "../fixtures/blocks/pytorch.json";
import expected from "../fixtures/optimizers/expected.json";
import { DEVICES, expectClose, isolate, shown, watch } from "../support/devices";
import { OPTIMIZERS, startSchedule } from "../support/optimizers";

const OPTIONS = {
  defaults: {},
  options: { weightDecay: 0.3, beta1: 0.8, beta2: 0.9, epsilon: 0.01 },
  clipped: { clipNorm: 0.5, epsilon: 0.01 },
};
const WRAPS = {
  eager: (step) => step,
  compiled: compile,
  "compiled without XLA": (step) => compile(step, { xla: false }),
};
const WAYS = DEVICES.flatMap((device) =>
  (device === "webgpu" ? ["eager"] : Object.keys(WRAPS)).map((way) => [device, way]),
);

const wave = (turn) => tf.tensor([0, 1, 2].map((index) => 2 * Math.sin(index * (turn + 1.3) + turn)));

describe.each(WAYS)("on %s, %s", (device, way) => {
  isolate(device);

  test.each(Object.keys(OPTIONS))("adamW takes PyTorch's steps: %s", (name) => {
    const [a, b] = [0, 1].map((turn) => tf.variable(wave(turn)));
    const optimizer = adamW(0.1, OPTIONS[name]);
    const step = WRAPS[way](() => void optimizer.minimize(() => a.mul(b).sub(1).square().sum()));
    for (let count = 0; count < 8; count++) {
      if (count === 4) optimizer.setLearningRate(0.03);
      step();
    }
    expectClose(tf.concat([a, b]).dataSync(), pytorch.adamW[name]);
    expect(shown).toEqual([]);
  });

  test.each(Object.keys(OPTIMIZERS))(
    "%s is right as variables take turns, join late and are frozen",
    (name) => {
      expectClose(startSchedule(name, WRAPS[way]).train(), expected.ends[name], 1e-5);
      expect(shown).toEqual([]);
    },
  );

  test("an update changes no tensor that was taken from the weight before", () => {
    const w = tf.variable(tf.ones([40, 40]));
    const adam = tf.train.adam(0.25);
    const step = WRAPS[way]((old) => {
      const view = w.reshape([-1]);
      adam.minimize(() => w.sum());
      return [view, old.add(0), w.clone()];
    });
    const taken = [];
    for (let count = 0; count < 4; count++) {
      const copy = w.clone();
      taken.push([w.reshape([20, 80]), w.detach(), w.to("cpu").clone(), ...step(copy)]);
    }
    taken.forEach((tensors, count) => {
      const before = 1 - count / 4;
      const values = tensors.map((tensor) => tensor.dataSync()[1599]);
      expectClose(values, [before, before, before, before, before, before - 0.25]);
    });
  });
});

describe("on cpu", () => {
  isolate();

  test.each(Object.keys(OPTIMIZERS))("%s compiles once, in the second call, as its rate changes", (name) => {
    const [w, optimizer] = [tf.variable(wave(1)), OPTIMIZERS[name]()];
    const step = compile(() => void optimizer.minimize(() => w.square().sum()), { xla: false });
    const counts = [0.1, 0.2, 0.6, 0, 0.9].map(
      (rate) => (optimizer.setLearningRate(rate), step(), step.compilations),
    );
    expect(counts).toEqual([0, 1, 1, 1, 1]);
  });

  test.each(Object.keys(OPTIMIZERS))("%s is put back by a snapshot, counts of steps too", (name) => {
    const run = startSchedule(name);
    run.train(0, 5);
    const snapshot = takeSnapshot();
    for (let count = 0; count < 2; count++) {
      run.train(5);
      snapshot.restore();
    }
    snapshot.release();
    expect(run.train(5)).toEqual(startSchedule(name).train());
  });

  test.each(Object.keys(OPTIMIZERS))(
    "%s holds only its slots, which follow their variables",
    async (name) => {
      const run = startSchedule(name);
      const before = tf.memory().numTensors;
      run.train(0, 8);
      for (const variable of Object.values(run.variables)) variable.to("sim:0");
      expectClose(run.train(8), expected.ends[name], 1e-5);
      const [{ tensor: counts }, ...slots] = await run.optimizer.getWeights();
      counts.dispose();
      expect(
        slots.filter(({ tensor }) => tensor.device !== "sim:0" || !optimizerState().has(tensor)),
      ).toEqual([]);
      expect(tf.memory().numTensors).toBe(before + slots.length);
      run.optimizer.dispose();
      expect(tf.memory().numTensors).toBe(before);
    },
  );

  test.each(Object.keys(OPTIMIZERS))("%s gives the same on tfjs's own backend", async (name) => {
    const ours = tf.getBackend();
    await tf.setBackend("cpu");
    try {
      expectClose(startSchedule(name).train(), expected.ends[name], 1e-5);
    } finally {
      await tf.setBackend(ours);
    }
  });

  test.each(["sgd", "adagrad", "adadelta", "adam", "adamax", "rmsprop"])(
    "a model's %s is tfjs's class",
    (name) => {
      const model = tf.sequential({ layers: [tf.layers.dense({ units: 1, inputShape: [1] })] });
      model.compile({ optimizer: name, loss: "meanSquaredError" });
      const { optimizer } = model;
      const Class = tf[`${optimizer.getClassName()}Optimizer`];
      expect([optimizer.getClassName().toLowerCase(), optimizer.constructor]).toEqual([name, Class]);
      expect(Class.fromConfig(Class, optimizer.getConfig()).getConfig()).toEqual(optimizer.getConfig());
    },
  );

  test("centred RMSProp stays finite under a steady gradient", () => {
    const w = tf.variable(tf.zeros([200]));
    const [optimizer, gradient] = [OPTIMIZERS["centred rmsprop"](), tf.linspace(0, 50, 200)];
    for (let count = 0; count < 200; count++) optimizer.applyGradients({ [w.name]: gradient });
    expect([...w.dataSync()].every(Number.isFinite)).toBe(true);
  });

  test("adamW decays in place", async () => {
    const w = tf.variable(tf.ones([1000]));
    const [optimizer, gradients] = [adamW(0.5, { weightDecay: 1 }), { [w.name]: tf.zeros([1000]) }];
    optimizer.applyGradients(gradients);
    const { dataId } = w;
    const { ops } = await watch(() => optimizer.applyGradients(gradients));
    expect([ops.map(({ name }) => name), w.dataId === dataId, w.dataSync()[0]]).toEqual([
      ["AdamUpdate"],
      true,
      0.25,
    ]);
    optimizer.setLearningRate(3);
    optimizer.applyGradients(gradients);
    expect(w.dataSync()[0]).toBe(-0.5);
  });

  test("the state of a disposed variable is freed", async () => {
    const optimizer = tf.train.adam();
    const counts = [1, 2, 3].map(() => {
      const w = tf.tidy(() => tf.variable(wave(1)));
      optimizer.minimize(() => w.sum());
      w.dispose();
      return tf.memory().numTensors;
    });
    expect(counts[2]).toBe(counts[0]);
  });

  test("a bad gradient is refused before any update", () => {
    const [a, b] = [0, 1].map(() => tf.variable(tf.ones([2])));
    const apply = (more) => () => tf.train.sgd(1).applyGradients({ [a.name]: tf.ones([2]), ...more });
    expect(apply({ [b.name]: tf.ones([3]) })).toThrow("has the shape [3]. It must be [2]");
    expect(apply({ b: tf.ones([2]) })).toThrow("no variable has that name");
    expect(a.arraySync()).toEqual([1, 1]);
  });

  test("a model that was saved with adamW loads with its settings", async () => {
    const model = tf.sequential({ layers: [tf.layers.dense({ units: 1, inputShape: [1] })] });
    model.compile({ optimizer: adamW(0.02, { weightDecay: 0.3, clipNorm: 2 }), loss: "meanSquaredError" });
    await model.trainOnBatch(tf.ones([2, 1]), tf.ones([2, 1]));
    let saved;
    const handler = tf.io.withSaveHandler(
      async (artifacts) => ((saved = artifacts), { modelArtifactsInfo: {} }),
    );
    await model.save(handler, { includeOptimizer: true });
    const loaded = await tf.loadLayersModel(tf.io.fromMemory(saved));
    expect(loaded.optimizer.getConfig()).toEqual(model.optimizer.getConfig());
    expect(loaded.optimizer.getConfig()).toMatchObject({ weightDecay: 0.3, clipNorm: 2 });
  });

  test.each([
    [() => adamW({ weightDecay: 0.1 }), /learning rate first/],
    [() => adamW(0.1, { weight_decay: 0.1 }), /weight_decay.*Did you mean weightDecay/],
    [() => adamW(0.1, { beta1: 1 }), /beta1 must be .* below 1/],
    [() => tf.train.momentum(0.1), /momentum must be a number/],
    [() => adamW().setLearningRate("0.1"), /takes a number/],
  ])("explains %s", (call, message) => expect(call).toThrow(message));
});
