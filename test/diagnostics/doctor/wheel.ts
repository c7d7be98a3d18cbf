// Folders laid out as TensorFlow's wheel is, around small libraries that are compiled here.

import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { findToolkit } from "../../../kernel/hardware/tensorflow/toolkit";
import { scratchFolder, writeFiles } from "../../support/folders";

/** By the folder of NVIDIA's wheel. */
const CUDA_LIBRARIES = [
  "cuda_runtime/lib/libcudart.so.12",
  "cublas/lib/libcublas.so.12",
  "cublas/lib/libcublasLt.so.12",
  "cufft/lib/libcufft.so.11",
  "cusolver/lib/libcusolver.so.11",
  "cusparse/lib/libcusparse.so.12",
  "cudnn/lib/libcudnn.so.9",
];
const CUDNN_PARTS = ["graph", "ops", "cnn", "heuristic", "engines_precompiled", "engines_runtime_compiled"];

/** A machine's own CUDA would be found in place of what a test leaves out. */
export const hasSystemCuda =
  findToolkit(process.env) !== undefined ||
  /libcud(art|nn)\./.test(spawnSync("/sbin/ldconfig", ["-p"], { encoding: "utf8" }).stdout ?? "");

export function compileLibrary(path: string, source = "") {
  mkdirSync(dirname(path), { recursive: true });
  const soname = `-Wl,-soname,${path.split("/").at(-1)}`;
  execFileSync("cc", ["-shared", "-fPIC", soname, "-o", path, "-xc", "-"], { input: source });
}

/** The value for DEVICELAB_LIBTENSORFLOW. */
export function standInWheel({
  cuda = true,
  source = "",
  without = /^$/,
  cudnn = "9.3.0.75",
  asks = "9.3.0.75",
} = {}) {
  const capabilities = "['sm_60', 'sm_70', 'sm_80', 'sm_89', 'compute_90']";
  const site = scratchFolder({
    "tensorflow-2.21.0.dist-info/METADATA": `Requires-Dist: nvidia-cudnn-cu12<10.0,>=${asks}; extra == "and-cuda"`,
    "tensorflow/python/platform/build_info.py": cuda
      ? `build_info = collections.OrderedDict([('cuda_compute_capabilities', ${capabilities}), ('cuda_version', '12.5.1'), ('is_cuda_build', True)])`
      : "build_info = collections.OrderedDict([('is_cuda_build', False)])",
  });
  compileLibrary(join(site, "tensorflow", "libtensorflow_cc.so.2"), source);
  if (!cuda) return site;
  for (const file of CUDA_LIBRARIES) {
    if (!without.test(file)) compileLibrary(join(site, "nvidia", file));
  }
  for (const file of CUDNN_PARTS.map((part) => `cudnn/lib/libcudnn_${part}.so.9`)) {
    if (!without.test(file)) writeFiles(join(site, "nvidia"), { [file]: "" });
  }
  const toolkit = join(site, "nvidia", "cuda_nvcc");
  if (!without.test("cuda_nvcc/ptxas")) {
    writeFiles(toolkit, { "bin/ptxas": "#!/bin/sh\necho release 12.5" });
    chmodSync(join(toolkit, "bin", "ptxas"), 0o755);
  }
  if (!without.test("cuda_nvcc/libdevice")) {
    writeFiles(toolkit, { "nvvm/libdevice/libdevice.10.bc": Buffer.from("4243c0de", "hex") });
  }
  writeFiles(site, { [`nvidia_cudnn_cu12-${cudnn}.dist-info/METADATA`]: "" });
  return site;
}
