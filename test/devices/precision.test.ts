import * as tf from "@tensorflow/tfjs";
import { describe, expect, test } from "vitest";
import { compile } from "../../kernel/api";
import { activeDevice } from "../../kernel/devices/selection";
import { setPrecision } from "../../kernel/devices/settings";
import { expectClose, isolate, watch } from "../support/devices";

describe.each(["bf16", "fp16"])("precision %s", (precision) => {
  isolate("sim:0");

  test("rounds convolutions, products and their gradients on native kernels, eager or compiled", async () => {
    const inputs = [
      [2, 5, 5, 2],
      [3, 3, 2, 4],
      [2, 4, 3],
    ].map((shape) => tf.randomUniform(shape));
    const loss = (x, filter, w) => tf.conv2d(x, filter, 1, "valid").reshape([2, 9, 4]).matMul(w).mean();
    const gradients = (...given) =>
      tf.concat(
        tf
          .grads(loss)(given)
          .map((gradient) => gradient.flatten()),
      );
    const compiled = compile(gradients, { xla: false });
    const exact = compiled(...inputs).dataSync();
    setPrecision(activeDevice(), precision);
    for (const step of [gradients, compiled]) {
      let rounded;
      const { ops } = await watch(() => (rounded = step(...inputs).dataSync()));
      expect(ops.filter(({ fallback }) => fallback)).toEqual([]);
      expect(rounded).not.toEqual(exact);
      expectClose(rounded, exact, 0.02);
    }
  });
});

const row = (x) => x.reshape([1, -1]);
const column = (x) => x.reshape([-1, 1]);
const image = (x) => x.reshape([1, -1, 1, 1]);
const filter = (x) => x.reshape([-1, 1, 1, 1]);
const filterGradient = (convolve) => (a, b) =>
  tf.grad((w) => convolve(image(a), w, 1, "valid"))(tf.ones([1, 1, 1, 1]), image(b));

/** Each gives the sum of the products of two vectors' elements, by another kernel. */
const DOT_PRODUCTS = {
  matMul: (a, b) => row(a).matMul(column(b)),
  "a batch of matMul": (a, b) => tf.stack([row(a), row(a)]).matMul(tf.stack([column(b), column(b)])),
  einsum: (a, b) => tf.einsum("ij,jk->ik", row(a), column(b)),
  conv2d: (a, b) => tf.conv2d(image(a), filter(b), 1, "valid"),
  depthwiseConv2d: (a, b) => tf.depthwiseConv2d(image(a), filter(b), 1, "valid"),
  "conv2d's gradient": filterGradient(tf.conv2d),
  "depthwiseConv2d's gradient": filterGradient(tf.depthwiseConv2d),
};

/** Length, the two factors, and the result. */
const ROUNDED = {
  bf16: [
    // 90,000 lies between 89,600 and 90,112.
    [1, 300, 300, 90_112],
    // 257 becomes 256 before it is multiplied. Rounded afterwards, 771 would give 772.
    [1, 257, 3, 768],
    // Added in 16 bits, the sum would stop at 256.
    [8192, 1, 1, 8192],
  ],
  fp16: [
    [1, 300, 300, Infinity],
    [1, 150.5, 300, 45_152],
    [1, 2049, 3, 6144],
    [8192, 1, 1, 8192],
  ],
};

describe.each(["cpu", "sim:a100:0"])(
  "on %s, 16-bit products add in float32 and round to nearest",
  (device) => {
    isolate(device);

    describe.each(["bf16", "fp16"])("%s", (precision) => {
      test.each(Object.keys(DOT_PRODUCTS))("%s", (name) => {
        setPrecision(activeDevice(), precision);
        const eager = DOT_PRODUCTS[name];
        const steps = { eager, graph: compile(eager, { xla: false }), xla: compile(eager, { xla: true }) };
        for (const [length, a, b, expected] of ROUNDED[precision]) {
          for (const [mode, step] of Object.entries(steps)) {
            // A compiled step's first call only traces it.
            const run = () => step(tf.fill([length], a), tf.fill([length], b)).dataSync()[0];
            expect([run(), run(), run()], `${mode}: ${length} of ${a} × ${b}`).toEqual(
              Array(3).fill(expected),
            );
          }
        }
      });
    });
  },
);
