import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { withLoaderPath } from "../../../kernel/hardware/tensorflow/loader-path";
import { packageRoot } from "../../../kernel/paths";

const PROGRAM = `
const { tf, useDevice, linear } = require(${JSON.stringify(join(packageRoot, "dist", "standalone.cjs"))});
useDevice("cpu");
const [x, weight] = [tf.ones([2, 2]), tf.ones([2, 2]).to("cpu")];
const custom = tf.customGrad((x) => ({ value: x.neg(), gradFunc: (dy) => dy.neg() }));
const oldBytes = () => require("v8").getHeapSpaceStatistics().find((space) => space.space_name === "old_space").space_used_size;
function growthPerStep(steps) {
  const before = oldBytes();
  for (let step = 0; step < steps; step++) {
    tf.dispose(tf.grad((weight) => custom(linear(x, weight)).tanh().sum())(weight));
    gc({ type: "minor" });
  }
  return (oldBytes() - before) / steps;
}
growthPerStep(300);
console.log(Math.max(growthPerStep(200), growthPerStep(200)));`;

// Once it reaches the old heap, V8 learns to make a step's objects there, and full collections come several times as often.
test("a step's tape does not reach V8's old heap", async () => {
  // Compiled code would take room there too.
  const flags = ["--expose-gc", "--no-opt", "--no-maglev", "--no-sparkplug"];
  const options = { env: withLoaderPath(process.env) };
  const { stdout } = await promisify(execFile)(process.execPath, [...flags, "-e", PROGRAM], options);
  expect(Math.abs(Number(stdout))).toBeLessThan(1000);
});
