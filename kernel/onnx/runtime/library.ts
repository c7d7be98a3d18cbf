// Loads onnxruntime-node, which is optional. This file and session.ts hold all that we use of its
// private API: the native binding, whose calls are synchronous and can therefore be timed.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type * as Ort from "onnxruntime-node";
import type * as OrtBinding from "onnxruntime-node/dist/binding";
import { ExplainedError, messageOf } from "../../session/errors";
import { explainOldMacos } from "../../hardware/macos";
import { findOnnxLibrary } from "../../hardware/onnx-wheel";
import type { Unavailable } from "../../hardware/unavailable";
import { diagnoseVisualCpp } from "../../hardware/windows";
import { loadPermanently } from "../../session/ffi";
import { COMMAND } from "../../session/installation";
import { findPackage } from "../../session/packages";

export const ORT_PACKAGE = "onnxruntime-node";

/** What the CUDA provider of ONNX Runtime 1.26 links. It has no search path of its own. */
export const CUDA_PROVIDER_NEEDS = [
  "libcudart.so.12",
  "libcublasLt.so.12",
  "libcublas.so.12",
  "libcurand.so.10",
  "libcufft.so.11",
  "libcudnn.so.9",
];

export class OnnxError extends ExplainedError {
  override name = "OnnxError";
}

interface Library {
  ort: typeof Ort;
  native: typeof OrtBinding;
  folder: string;
  /** Where the CUDA provider is, if it is installed. */
  providers: string;
}

let library: Library | undefined;

/** A clause, where no install could help. */
export function explainNoOrtBuild(): string | undefined {
  if (process.platform !== "darwin" || process.arch === "arm64") return undefined;
  return `${ORT_PACKAGE} has no build for Intel Macs, nor for an Intel build of Node on Apple silicon`;
}

export function findOrt(): { folder: string; library?: string } | Unavailable {
  const folder = findPackage(ORT_PACKAGE);
  if (folder) return { folder, ...findOnnxLibrary() };
  return {
    reason: `${ORT_PACKAGE} is optional, and is not installed`,
    remedy: `Run \`${COMMAND} setup\` to add it.`,
  };
}

export function loadOrt(): Library {
  if (library) return library;
  const noBuild = explainNoOrtBuild();
  if (noBuild) throw new OnnxError(`${noBuild}. Run ONNX models on another machine, or with Node for arm64.`);
  const found = findOrt();
  if ("reason" in found) throw new OnnxError(`${found.reason}. ${found.remedy}`);
  const { folder, library: file } = found;
  const providers = file ? dirname(file) : join(folder, "bin", "napi-v6", process.platform, process.arch);
  const load = createRequire(join(folder, "package.json"));
  try {
    if (file) loadPermanently(file);
    return (library = { ort: load(folder), native: load("./dist/binding.js"), folder, providers });
  } catch (error) {
    const known = explainOldMacos(ORT_PACKAGE) ?? diagnoseVisualCpp();
    if (known) throw new OnnxError(`ONNX Runtime did not load: ${known.reason}. ${known.remedy}`);
    throw new OnnxError(
      `${ORT_PACKAGE} did not load on ${process.platform} ${process.arch}: ${messageOf(error).split("\n")[0]}\n` +
        (file
          ? `Install the wheel of ${file} again with pip.`
          : `Delete ${folder} and run \`${COMMAND} setup\` to install it afresh.`),
    );
  }
}

/** The provider is no part of the npm package, but a download of its own. */
export function hasCudaProvider(): boolean {
  const folder = loadOrt().providers;
  return ["cuda", "shared"].every((part) => existsSync(join(folder, `libonnxruntime_providers_${part}.so`)));
}
