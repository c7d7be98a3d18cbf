import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { withLoaderPath } from "../../kernel/hardware/tensorflow/loader-path";
import { packageRoot } from "../../kernel/paths";
import { bundleScript } from "../../scripts/build/script.mjs";

test("a tensor is an orphan even while V8 optimises a closure that held it", async () => {
  const program = await bundleScript(packageRoot, "test/devices/hot-closure.ts");
  const args = ["--concurrent-recompilation-delay=200", program];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: withLoaderPath(process.env) });
  expect(stdout).toBe("1\n");
});
