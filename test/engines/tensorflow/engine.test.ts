// What only a card would show, tried on the processor wherever the same code can be reached.
import * as tf from "@tensorflow/tfjs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { synchronize } from "../../../kernel/devices";
import { activeDevice, withDeviceSync } from "../../../kernel/devices/selection";
import { AllocationError, NoKernelError } from "../../../kernel/core/engine";
import { randomValues } from "../../../kernel/engines/javascript/random";
import { c } from "../../../kernel/engines/tensorflow/c-api";
import { cardConfig, hostContext } from "../../../kernel/engines/tensorflow/context";
import { openOnProcessor } from "../../../kernel/engines/tensorflow/engine";
import { findTensorFlow } from "../../../kernel/hardware/tensorflow/locate";
import { errorFrom } from "../../../kernel/engines/tensorflow/status";
import { cardLike } from "../../support/card";
import { expectClose, isolate, watch } from "../../support/devices";

describe("the native engine", () => {
  isolate();

  test("asks for memory growth and no retries on a card", () => {
    expect(Buffer.from(cardConfig()).toString("hex")).toBe("320620014a026001");
  });

  test("takes both of TensorFlow's ways of running out of memory for that", () => {
    expect(errorFrom(8, "OOM when allocating tensor with shape[9]")).toBeInstanceOf(AllocationError);
    expect(errorFrom(13, "Failed copying input tensor: Dst tensor is not initialized.")).toBeInstanceOf(
      AllocationError,
    );
  });

  test("does not blame a call for an earlier call's error", () => {
    expect(() => tf.ones([20], "int32").floorDiv(tf.zeros([20], "int32"))).toThrow("division by zero");
    expect(hostContext(findTensorFlow()).cardCapacities()).toEqual([]);
  });

  test("takes an absent GPU for a missing kernel, and never runs elsewhere in silence", () => {
    const engine = openOnProcessor(hostContext(findTensorFlow()), "/device:GPU:0");
    const fill = () => engine.launcher.scoped(undefined, () => engine.launcher.all("Timestamp", []));
    expect(fill).toThrow(NoKernelError);
  });

  test("raises a refusal that the ledger did not foresee at the launch, and works again", () => {
    const card = cardLike();
    expect(() => withDeviceSync(card, () => tf.zeros([2 ** 24, 2 ** 23]))).toThrow(
      expect.objectContaining({
        name: "OutOfMemoryError",
        message: expect.stringContaining("The device itself refused"),
      }),
    );
    expect([card.liveBytes, withDeviceSync(card, () => tf.ones([3]).sum()).arraySync()]).toEqual([0, 3]);
  });

  test("keeps a variable without a second copy, by asking the queue before it assigns", () => {
    const card = cardLike();
    const w = withDeviceSync(card, () => tf.variable(tf.ones([20], "int32")));
    const zeros = withDeviceSync(card, () => tf.tidy(() => tf.zeros([200], "int32").slice(0, 20)));
    expect(() => withDeviceSync(card, () => w.assign(w.floorDiv(zeros)))).toThrow("division by zero");
    expect(w.dataSync()[0]).toBe(1);
  });

  test("runs an op that a card lacks on cpu, and records it with its copies", async () => {
    const card = cardLike();
    const x = tf.range(0, 20);
    const onCard = withDeviceSync(card, () => x.clone());
    vi.spyOn(card.engine, "run").mockImplementationOnce(() => {
      throw new NoKernelError();
    });
    let result;
    const { ops, copies } = await watch(() => (result = withDeviceSync(card, () => onCard.square())));
    expect([ops[0].fallback, copies, result.device, result.dataSync()[19]]).toEqual([
      "cpu",
      ["d2h 80", "h2d 80"],
      "cuda:0",
      361,
    ]);
  });

  test.each(["uniform", "normal", "truncated"])("draws the same %s numbers as JavaScript", (distribution) => {
    const attrs = { shape: [1001], distribution, seed: [-123456789, 987654321], scale: 2, offset: 1 };
    expectClose(tf.engine().runKernel("Random", {}, attrs).dataSync(), randomValues(attrs));
  });
});

describe.each(["cpu", "sim:0"])("on %s", (device) => {
  isolate(device);

  test("10,000 training steps leave the count of handles and resident memory flat", () => {
    // Plain wrappers: a spy would keep every call's arguments.
    let handles = 0;
    activeDevice().open();
    const upstream = { ...c };
    onTestFinished(() => void Object.assign(c, upstream));
    const made = new Int32Array(1);
    const counting = (execute) => (op, outputs, count, status) => {
      execute(op, outputs, count, status);
      c.memmove(made, count, made.byteLength);
      handles += made[0];
    };
    Object.assign(c, {
      TFE_Execute: counting(upstream.TFE_Execute),
      executeUnshielded: counting(upstream.executeUnshielded),
      TFE_NewTensorHandle: (...args) => (handles++, upstream.TFE_NewTensorHandle(...args)),
      TFE_TensorHandleCopyToDevice: (...args) => (handles++, upstream.TFE_TensorHandleCopyToDevice(...args)),
      TFE_DeleteTensorHandle: (handle) => (handles--, upstream.TFE_DeleteTensorHandle(handle)),
    });
    const [w, sgd, batch] = [tf.variable(tf.ones([32, 32])), tf.train.sgd(0.01), new Float32Array(32)];
    const train = (steps) => {
      for (let step = 0; step < steps; step++) {
        tf.tidy(() => void sgd.minimize(() => w.mul(tf.tensor1d(batch)).sum()));
        // How far the queue falls behind is chance, and each op in it takes memory.
        if (step % 100 === 0) synchronize();
      }
      synchronize();
      globalThis.gc();
      // V8 resizes its heap as it likes, so what is in use there is judged apart from the rest.
      const { rss, heapTotal, heapUsed } = process.memoryUsage();
      return { handles, resident: rss - heapTotal, heapUsed };
    };
    const [early, middle, late] = [train(2000), train(5000), train(5000)];
    expect(late.handles).toBe(early.handles);
    // One weight matrix lost in each step would be 20 MB in both halves. The allocator's pools grow once.
    expect(Math.min(middle.resident - early.resident, late.resident - middle.resident)).toBeLessThan(12e6);
    expect(late.heapUsed - early.heapUsed).toBeLessThan(1e6);
  });
});
