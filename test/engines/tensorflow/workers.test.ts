// On cpu, a worker may run one op while the calling thread runs another.
import * as tf from "@tensorflow/tfjs";
import { describe, expect, test, vi } from "vitest";
import { linear, profile, withPrecision } from "../../../kernel/api";
import { ints, literal } from "../../../kernel/core/ops";
import { HOST, hostContext } from "../../../kernel/engines/tensorflow/context";
import { readHandle } from "../../../kernel/engines/tensorflow/host-tensor";
import { Launcher } from "../../../kernel/engines/tensorflow/launcher";
import { Plans } from "../../../kernel/engines/tensorflow/plans";
import { waitForWorker } from "../../../kernel/engines/tensorflow/workers";
import { findTensorFlow } from "../../../kernel/hardware/tensorflow/locate";
import { isolate } from "../../support/devices";

vi.hoisted(() => (process.env.TF_NUM_INTRAOP_THREADS = "2"));
vi.mock("../../../kernel/engines/tensorflow/workers", { spy: true });

// Other builds may lack the symbol that gives a context its own threads.
describe.runIf(process.platform === "linux")("on cpu with two cores", () => {
  isolate();

  /** Small whole numbers, so that every order of adding gives the same sums. */
  const whole = (...shape) => tf.randomUniformInt(shape, -1, 2, shape[0]).toFloat();
  const operands = () => [whole(512, 128), whole(128, 256), whole(256)];

  test.each(["fp32", "bf16"])(
    "a dense layer's gradients in %s are those of its separate ops",
    async (precision) => {
      const [inputs, dy] = [operands(), whole(512, 256)];
      const separate = tf.grads((x, weight, bias) => x.matMul(weight).add(bias))(inputs, dy);
      vi.mocked(waitForWorker).mockClear();
      await withPrecision(precision, () => {
        const found = tf.grads((...given) => linear(...given).toFloat())(inputs, dy);
        expect(found.map((x) => x.dataSync().map((value) => value + 0))).toEqual(
          separate.map((x) => x.dataSync().map((value) => value + 0)),
        );
      });
      if (precision === "fp32") expect(waitForWorker).toHaveBeenCalledOnce();
    },
  );

  test("gradients that run at once are one op of a profile, and leak nothing", async () => {
    const inputs = operands();
    const { ops, memory } = await profile(() => tf.dispose(tf.grads(linear)(inputs)));
    expect(ops.find(({ name }) => name === "LinearGrad").calls).toBe(1);
    expect(memory.endBytes).toBe(memory.startBytes);
  });

  test.each([
    ["the worker's", [7, 0]],
    ["the calling thread's", [0, 7]],
  ])("%s error is thrown at once, and the next pair runs", (_, indices) => {
    const target = hostContext(findTensorFlow()).directly(HOST);
    const [launcher, plans] = [new Launcher(target), new Plans(target, () => {})];
    const gather = (index) => ({
      op: "GatherV2",
      inputs: [
        literal(Float32Array.of(1, 2), [2], "float32"),
        literal(Int32Array.of(index), [1], "int32"),
        ints(0),
      ],
    });
    const run = (pair) => {
      const paired = plans.forPair(pair);
      const launch = () => pair.flatMap(({ inputs }, at) => launcher.runStep({ plan: paired[at] }, inputs));
      return launcher.scoped(undefined, () => launcher.withWorkers([paired[0]], launch));
    };
    expect(() => run(indices.map(gather))).toThrow("7 is not in [0, 2)");
    const results = run([0, 1].map(gather));
    expect(results.map(({ buffer }) => readHandle(buffer.handle, "float32")[0])).toEqual([1, 2]);
    for (const { buffer } of results) launcher.release(buffer);
  });
});
