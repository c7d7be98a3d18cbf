import * as tf from "@tensorflow/tfjs";
import { describe, expect, test } from "vitest";
import { memoryAllocated, setModes, synchronize, withDevice } from "../../kernel/devices";
import { ACCELERATORS, DEVICES, isolate, shown, watch } from "../support/devices";

const int = (values) => tf.tensor(values, undefined, "int32");

/** The result of an op, so that the host does not know the values. */
const computed = (values) => int(values).add(int(0));

const BAD_INDICES = {
  gather: [(make) => tf.ones([10, 4]).gather(make([3, 12])), "index 12 is outside 0..9"],
  "gather below zero": [(make) => tf.ones([10, 4]).gather(make([-1]), 1), "index -1 is outside 0..3"],
  gatherND: [(make) => tf.gatherND(tf.ones([3, 5]), make([[2, 5]])), "index 5 is outside 0..4 on axis 1"],
  scatterND: [(make) => tf.scatterND(make([[0], [4]]), [1, 2], [4]), "index 4 is outside 0..3"],
  tensorScatterUpdate: [
    (make) => tf.tensorScatterUpdate(tf.ones([4]), make([[9]]), [1]),
    "index 9 is outside 0..3",
  ],
  unsortedSegmentSum: [(make) => tf.unsortedSegmentSum([1, 2], make([0, 2]), 2), "index 2 is outside 0..1"],
  cropAndResize: [
    (make) => tf.image.cropAndResize(tf.ones([1, 2, 2, 1]), [[0, 0, 1, 1]], make([1]), [1, 1]),
    "index 1 is outside 0..0",
  ],
  bincount: [(make) => tf.bincount(make([1, -2]), tf.tensor1d([]), 4), "value -2 is negative"],
  embedding: [
    (make) => tf.layers.embedding({ inputDim: 5, outputDim: 2 }).apply(make([[1, 5]])),
    "index 5 is outside 0..4",
  ],
};

describe.each(DEVICES)("bad indices on %s", (device) => {
  isolate(device);

  test.each(Object.entries(BAD_INDICES))("%s", async (_, [launch, message]) => {
    for (const make of [int, computed]) {
      if (device === "cpu") expect(() => launch(make)).toThrow(message);
      else {
        const { waits, copies } = await watch(() => {
          launch(make);
          expect(synchronize).toThrow(message);
        });
        expect([waits.map(({ cause }) => cause), copies]).toEqual([["synchronize"], []]);
      }
      expect(tf.ones([3]).sum().arraySync()).toBe(3);
    }
  });

  test("shapes that do not fit are an error at once, in tfjs's words", () => {
    expect(() => tf.concat([tf.ones([2, 3]), tf.ones([2, 4])])).toThrow(
      "Shape of tensors[1] (2,4) does not match",
    );
    expect(() => tf.ones([4]).slice(2, 3)).toThrow("would overflow");
  });

  test("good indices give their rows, and a negative segment is skipped", () => {
    expect(
      tf
        .range(0, 5)
        .gather(computed([4, 0]))
        .arraySync(),
    ).toEqual([4, 0]);
    expect(tf.unsortedSegmentSum([1, 2, 4], computed([1, -1, 1]), 2).arraySync()).toEqual([0, 5]);
    expect(tf.scatterND(computed([2, 0]), [5, 6], [3]).arraySync()).toEqual([6, 0, 5]);
  });

  test("--nan stops at the op that makes it, and lets a mask of -Infinity through", () => {
    setModes({ sync: true, nan: true });
    expect(tf.softmax(tf.tensor1d([0, 0]).add(tf.tensor1d([0, -Infinity]))).arraySync()).toEqual([1, 0]);
    const zeros = tf.zeros([20]);
    const before = memoryAllocated();
    expect(() => zeros.log()).toThrow("log made -Infinity");
    expect(() => zeros.div(zeros)).toThrow("div made NaN");
    expect(memoryAllocated()).toBe(before);
  });
});

describe.each(ACCELERATORS)("late errors on %s", (device) => {
  isolate(device);

  test("invalidate exactly the tensors that were computed from the bad op", () => {
    const table = tf.range(0, 10);
    const [before, bad, after] = [1, 10, 2].map((id) => table.gather(computed([id])));
    const [good, derived] = [before.add(after), after.add(bad).reshape([1, 1])];
    expect(() => good.dataSync()).toThrow("index 10");
    expect(good.arraySync()).toEqual([3]);
    for (const use of [() => bad.dataSync(), () => derived.neg(), () => derived.to("cpu")]) {
      expect(use).toThrow(/invalid because of an earlier error \(index 10/);
    }
  });

  test("are raised by an awaited read and by a copy", async () => {
    const bad = () =>
      tf
        .ones([400, 400])
        .matMul(tf.ones([400, 400]))
        .gather(computed([400]));
    await expect(bad().data()).rejects.toThrow("index 400");
    expect(() => bad().to("cpu")).toThrow("index 400");
  });

  test("are thrown by the launch with sync on", () => {
    setModes({ sync: true });
    expect(() => tf.ones([3]).gather(computed([3]))).toThrow("index 3");
  });

  test("leave variables readable, and say that they were updated", () => {
    const table = tf.variable(tf.ones([10, 2]));
    const sgd = tf.train.sgd(0.5);
    for (const id of [2, 40]) sgd.minimize(() => table.gather(computed([id])).sum());
    expect(synchronize).toThrow(/updated after the fault/);
    expect(table.sum(1).arraySync()).toEqual([2, 2, 1, 2, 2, 2, 2, 2, 2, 2]);
  });

  test("do not speak of a variable that was updated only before the fault", () => {
    const w = tf.variable(tf.ones([10]));
    w.assign(w.add(w.gather(computed([1]))));
    w.gather(computed([10]));
    expect(synchronize).toThrow(expect.objectContaining({ message: expect.not.stringContaining("updated") }));
  });

  test("waits reports a blocking read, and not an awaited one", async () => {
    const x = tf.ones([2]);
    setModes({ waits: "error" });
    expect(() => x.dataSync()).toThrow(`waits for ${device}`);
    expect([...(await x.data())]).toEqual([1, 1]);
    expect(shown).toEqual([]);
  });
});

describe("an op that fails inside TensorFlow's queue", () => {
  isolate("sim:0");

  const divideByZero = () => tf.floorDiv(tf.fill([20], 1, "int32"), tf.zeros([20], "int32"));

  test("is named at the barrier, however many launches follow it", () => {
    const earlier = tf.fill([20], 2);
    divideByZero();
    let later = earlier;
    for (let index = 0; index < 2000; index++) later = later.reshape([4, 5]).add(earlier.reshape([4, 5]));
    const uploaded = tf.tensor1d(new Float32Array(20).fill(3));
    expect(synchronize).toThrow(/Integer division by zero in floorDiv on sim:0/);
    expect(() => later.dataSync()).toThrow("is invalid");
    expect(
      earlier
        .reshape([4, 5])
        .add(uploaded.reshape([4, 5]))
        .sum()
        .arraySync(),
    ).toBe(100);
  });

  test("leaves a model in training with its weights of the last barrier", () => {
    const w = tf.variable(tf.ones([20]));
    const adam = tf.train.adam(0.1);
    const step = () => adam.minimize(() => w.square().sum());
    step();
    const kept = w.arraySync();
    const bytes = memoryAllocated();
    tf.tidy(() => void divideByZero());
    step();
    step();
    expect(synchronize).toThrow(/as at the last barrier/);
    expect([w.arraySync(), memoryAllocated()]).toEqual([kept, bytes]);
    step();
    expect(w.dataSync()[0]).toBeCloseTo(0.8, 2);
  });

  test("stays in its own queue, whichever device or copy came before it", () => {
    const elsewhere = tf.ones([20]).to("sim:1").neg();
    const [ones, zeros] = [1, 0].map((value) => tf.tensor1d(new Int32Array(21).fill(value)));
    ones.floorDiv(zeros);
    expect([
      elsewhere.square().sum().arraySync(),
      withDevice("cpu", () => tf.ones([21]).sum().arraySync()),
    ]).toEqual([20, 21]);
    expect(synchronize).toThrow("floorDiv on sim:0");
  });

  test("is raised by an op that has to wait for its shape", () => {
    const x = tf.ones([20]);
    // Often, since a launch may or may not find the failure already there.
    for (let round = 0; round < 20; round++) {
      divideByZero();
      expect(() => tf.unique(x)).toThrow("floorDiv");
    }
    expect(tf.unique(x).values.arraySync()).toEqual([1]);
  });
});
