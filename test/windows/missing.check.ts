// A machine that lacks something that the native libraries need.
import { spawnSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bundlePath } from "../../kernel/paths";
import { cli } from "../support/cli";
import { scratchFolder } from "../support/folders";
import { BARE_PATH, PRODUCT, underWine, writeNotebook } from "./support";

test("with no Python that has a wheel, set-up says so, and plain JavaScript works", async () => {
  const store = scratchFolder();
  // Like the Store's placeholder, it starts and fails.
  copyFileSync(process.execPath, join(store, "python.exe"));
  const home = scratchFolder();
  const env = {
    PATH: `${store};${BARE_PATH}`,
    USERPROFILE: home,
    DEVICELAB_HOME: home,
    DEVICELAB_OFFLINE: "0",
  };
  const { status, stdout, stderr } = await cli(["run", writeNotebook(PRODUCT)], { env });
  expect(stderr).toMatch(
    /TensorFlow is not installed: .*needs a Python from 3\.10 .*python\.org[^]*plain JavaScript/,
  );
  expect(stdout).toMatch(/computed in plain JavaScript[^]*product 17,39/);
  expect(status).toBe(0);
});

describe.runIf(underWine)("with no Visual C++ runtime", () => {
  const NAMED = String.raw`Visual C\+\+ runtime is missing[^]*?vc_redist\.x64\.exe`;

  function runWithout(...args: string[]) {
    // wine.reg hides the runtime from a program of this name.
    const node = join(scratchFolder(), "node-without-runtime.exe");
    copyFileSync(process.execPath, node);
    return spawnSync(node, [bundlePath("cli"), ...args], { encoding: "utf8", timeout: 100_000 });
  }

  test("set-up names it", () => {
    expect(runWithout("setup", "--no-jupyter").stderr).toMatch(new RegExp(`Warning: .*${NAMED}`));
  });

  test("tensors run in plain JavaScript, and TensorFlow, ONNX Runtime and WebGPU each name it", () => {
    const notebook = writeNotebook(PRODUCT, 'require("onnxruntime-node")', "%device webgpu");
    const { stdout, stderr } = runWithout("run", "--keep-going", notebook);
    expect(stdout).toMatch(new RegExp(`${NAMED}[^]*product 17,39`));
    expect(stdout).toContain("plain JavaScript");
    expect(stdout + stderr).toMatch(new RegExp(`ONNX Runtime did not load: .*${NAMED}`));
    expect(stdout + stderr).toMatch(new RegExp(`webgpu is not available: .*${NAMED}`));
  });
});
