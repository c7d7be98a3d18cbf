import { expect, test } from "vitest";
import { fasterFlagsFor } from "../../kernel/hardware/tensorflow/load";

test.each([
  ["2.20.0", false],
  ["2.21.0", true],
  ["2.22.1", false],
  [undefined, false],
])("XLA of TensorFlow %s gets 512-bit vectors: %s", (version, isWide) => {
  expect(fasterFlagsFor(version).includes("--xla_cpu_prefer_vector_width=512")).toBe(isWide);
});
