import * as tf from "@tensorflow/tfjs";
import { expect, test } from "vitest";
import { synchronize, withDevice } from "../../kernel/api";
import { onMeta } from "../../kernel/measure/estimate/meta";
import { startStopwatch } from "../../kernel/session/clock";

test("the work behind an estimate is not the cell's modelled time", () => {
  const product = () => tf.tidy(() => void tf.ones([8192, 8192]).matMul(tf.ones([8192, 8192])));
  const timeOf = (work) => {
    const read = startStopwatch();
    work();
    synchronize();
    return read();
  };
  expect(timeOf(() => onMeta("a100", "fp32", product)).modelled).toEqual([]);
  const own = timeOf(() => withDevice("meta:a100", product));
  expect(own.modelled).toEqual(["meta:a100:0"]);
  expect(own.ms).toBeGreaterThan(40);
});
