import { expect, test } from "vitest";
import { useProfilingKernel } from "../support/profile";

const { run } = useProfilingKernel();
const CONFIG = `{ family: "llama", layers: 2, width: 8192, heads: 64, vocabulary: 1000, context: 8192 }`;

async function errorOf(code: string): Promise<string> {
  const { error, text } = await run(`%%device meta:t4\n${code}`, "error");
  expect(error.ename).toBe("OutOfMemoryError");
  return text;
}

test("a tensor that is too large gets only the usual remedies", async () => {
  expect(await errorOf("tf.zeros([1e5, 1e5])")).toMatch(/%memory lists them\.\s*$/);
});

test("a KV cache that does not fit is named", async () => {
  const text = await errorOf(`const served = await lab.transformer(${CONFIG}, { precision: "fp16" });
try { served.generate(tf.zeros([64, 1], "int32"), 8000); } finally { served.dispose(); }`);
  expect(text).toContain("The KV cache grows");
});

test("a model that is too large for each card is told to shard", async () => {
  const text =
    await errorOf(`const trained = await lab.transformer(${CONFIG}, { deferred: true }), adam = lab.adamW(0.1);
const train = (ids: tf.Tensor) => void adam.minimize(() => trained.loss(ids, ids));
lab.dataParallel(train, { count: 8 })(tf.zeros([8, 8], "int32"));`);
  expect(text).toContain('{ shard: "all" }');
});
