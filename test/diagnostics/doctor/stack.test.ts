// Half-installed and too-old CUDA stacks. test/cuda/incomplete-stack.check.ts has the real wheel.

import { cpSync, readdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as tf from "@tensorflow/tfjs";
import { describe, expect, test } from "vitest";
import { diagnoseCardSupport, WHEEL_BUILD } from "../../../kernel/hardware/cuda-build";
import { runTrial } from "../../../kernel/diagnostics/checks/tensorflow";
import { findMissingTools } from "../../../kernel/hardware/tensorflow/toolkit";
import { scratchFolder, writeFiles } from "../../support/folders";
import { startKernel } from "../../support/kernel";
import { canStandIn, nvidiaEnv, type StandIn, T4 } from "../../support/nvidia";
import { hasSystemCuda, standInWheel } from "./wheel";

test.each([
  ["5.2", "12.5", /too old/],
  ["6.1", "12.0", /^fits/],
  ["7.5", "11.8", /CUDA 12.0 is needed/],
  ["8.6", "12.0", /^fits/],
  ["9.0", "12.4", /CUDA 12.5 is needed for/],
  ["9.0", "12.5", /^fits/],
  ["9.0", "12.10", /^fits/],
  ["9.0", "13.0", /^fits/],
  ["10.0", "13.0", /too new/],
])("the wheel, with capability %s and a driver for CUDA %s", (computeCapability, cudaVersion, expected) => {
  const problem = diagnoseCardSupport({ ...T4, computeCapability }, WHEEL_BUILD, { cudaVersion });
  expect(problem?.reason ?? "fits").toMatch(expected);
});

test("a build with machine code for capability 9 needs no later driver", () => {
  const build = { ...WHEEL_BUILD, targets: ["sm_90", "compute_90"] };
  expect(
    diagnoseCardSupport({ ...T4, computeCapability: "9.0" }, build, { cudaVersion: "12.2" }),
  ).toBeUndefined();
});

test.runIf(canStandIn)("the toolkit that XLA_FLAGS names counts, and so does a ptxas on PATH", () => {
  const [noPtxas, noLibdevice] = [/ptxas|\.so/, /libdevice|\.so/].map((without) =>
    join(standInWheel({ without }), "nvidia", "cuda_nvcc"),
  );
  const XLA_FLAGS = `--xla_gpu_cuda_data_dir="${noPtxas}" --other`;
  expect(findMissingTools(undefined, { XLA_FLAGS })).toEqual(["ptxas"]);
  expect(findMissingTools(undefined, { XLA_FLAGS, PATH: join(noLibdevice, "bin") })).toEqual([]);
});

test("a toolkit of empty files does not count", () => {
  const toolkit = scratchFolder({ "bin/ptxas": "", "nvvm/libdevice/libdevice.10.bc": "" });
  expect(findMissingTools(toolkit, {})).toEqual(["ptxas", "libdevice"]);
});

test("doctor's trial has each kind of kernel that can fail alone", async () => {
  await runTrial("cpu");
  const { kernelNames } = await tf.profile(() => runTrial("cpu"));
  expect(kernelNames).toEqual(expect.arrayContaining(["Multiply", "Cast", "Sqrt", "BatchMatMul", "Conv2D"]));
});

describe.runIf(canStandIn && !hasSystemCuda)("%device cuda", () => {
  /** These wheels hold no TensorFlow, so this is what a stack that passes every check ends in. */
  const PASSED = /could not start CUDA .*no function/;
  const card = (computeCapability: string) => ({ cards: [{ ...T4, computeCapability }] });

  async function refusal(DEVICELAB_LIBTENSORFLOW: string, standIn: StandIn = {}, env = {}) {
    const kernel = await startKernel({ env: { ...nvidiaEnv(standIn), DEVICELAB_LIBTENSORFLOW, ...env } });
    const { error } = await kernel.run("%device cuda").finally(kernel.stop);
    expect(error.ename).toBe("DeviceUnavailableError");
    return error.evalue;
  }

  test.each([
    [{ without: /cudart/ }, {}, /load: libcudart.so.12\.\n.*setup --cuda/],
    [{ without: /cudnn_graph/ }, {}, /load: libcudnn_graph.so.9\./],
    [{ without: /ptxas/ }, {}, /damaged: ptxas\.\n.*setup --cuda/],
    [{ without: /libdevice/ }, {}, /damaged: libdevice\./],
    [{ cudnn: "9.1.0.70" }, {}, /cuDNN 9.1.0.70 .* too old/],
    [{ cudnn: "9.8.0.87", asks: "9.10.2.21" }, {}, /cuDNN 9.8.0.87 .* too old: .* needs 9.10 or later/],
    [{ cudnn: "9.19.0.56", asks: "9.10.2.21" }, {}, PASSED],
    [{ cudnn: "9.11.0.98" }, card("7.0"), /cuDNN 9.11.0.98 .* no kernels .* 7.0/],
    [{ cudnn: "9.11.0.98" }, card("7.5"), PASSED],
    [{ cudnn: "9.10.2.21" }, card("6.0"), PASSED],
    [{}, card("9.0"), /CUDA 12.5 is needed.*\n.*555/],
    [{ cuda: false }, card("12.0"), /too new(?![^]*setup --cuda)/],
  ])("with the wheel %o (case %#)", async (wheel, standIn, expected) => {
    expect(await refusal(standInWheel(wheel), standIn)).toMatch(expected);
  });

  test("a toolkit in CUDA_HOME serves, and its cuDNN is known by its file's name", async () => {
    const nvidia = join(standInWheel(), "nvidia");
    const CUDA_HOME = join(nvidia, "cuda_nvcc");
    const lib = join(CUDA_HOME, "lib64");
    for (const name of readdirSync(nvidia).filter((name) => name !== "cuda_nvcc")) {
      cpSync(join(nvidia, name, "lib"), lib, { recursive: true });
    }
    renameSync(join(lib, "libcudnn.so.9"), join(lib, "libcudnn.so.9.12.0"));
    symlinkSync("libcudnn.so.9.12.0", join(lib, "libcudnn.so.9"));
    const bare = standInWheel({ without: /./ });
    expect(await refusal(bare, card("8.0"), { CUDA_HOME })).toMatch(PASSED);
    expect(await refusal(bare, card("6.1"), { CUDA_HOME })).toMatch(/cuDNN 9.12.0 .* no kernels/);
  });

  test("conda's build finds conda's CUDA, and gets a trial on a card that the wheel does not serve", async () => {
    const site = standInWheel();
    const prefix = join(site, "nvidia", "cuda_nvcc");
    for (const name of readdirSync(join(site, "nvidia")).filter((name) => name !== "cuda_nvcc")) {
      cpSync(join(site, "nvidia", name, "lib"), join(prefix, "lib"), { recursive: true });
    }
    cpSync(join(site, "tensorflow", "libtensorflow_cc.so.2"), join(prefix, "lib", "libtensorflow_cc.so.2"));
    writeFiles(prefix, { "conda-meta/libtensorflow_cc-2.19.1-cuda129_0.json": "" });
    expect(await refusal(prefix, card("12.0"))).toMatch(
      /a trial on .* failed: .*could not start CUDA .*no function/,
    );
  });
});
