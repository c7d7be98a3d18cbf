// Usage: node scripts/make-onnx-model.mjs [--large] [FILE]
// Trains the serving lab's small model, and writes it to FILE or to notebooks/models/fashion.onnx.
// With --large it writes the lab's untrained model instead, by default to notebooks/models/large.onnx.
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { bundleScript } from "./build/script.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const { values, positionals } = parseArgs({
  options: { large: { type: "boolean" } },
  allowPositionals: true,
});
const file =
  positionals[0] ?? join(root, "notebooks", "models", values.large ? "large.onnx" : "fashion.onnx");

/** @type {import("./onnx-model")} */
const { makeLargeModel, makeModel } = createRequire(import.meta.url)(
  await bundleScript(root, "scripts/onnx-model.ts"),
);
if (values.large) {
  writeFileSync(file, makeLargeModel());
  console.log(`Wrote ${file}.`);
} else {
  const { bytes, accuracy } = await makeModel();
  writeFileSync(file, bytes);
  console.log(`Wrote ${file}. It gets ${Math.round(accuracy * 512)} of the sample's 512 test images right.`);
}
