// Why TensorFlow cannot use a card that the driver lists.

import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { loadForGood } from "../../engines/ffi";
import { findTensorFlow, type FoundTensorFlow } from "../../engines/tensorflow/locate";
import { type Card, surveyNvidia } from "../nvidia";
import { loadCudaLibraries } from "../nvidia/cuda-libraries";

export interface CudaProblem {
  cause:
    | "no-tensorflow"
    | "cpu-only-build"
    | "driver-too-old"
    | "missing-libraries"
    | "card-too-new"
    | "card-too-old"
    | "unknown";
  /** A clause, to follow "cuda is not available: ". */
  reason: string;
  remedy: string;
}

/** Without any one of these, TensorFlow for CUDA 12 logs a warning and lists no GPU. */
export const TENSORFLOW_NEEDS = [
  "libcudart.so.12",
  "libcublasLt.so.12",
  "libcublas.so.12",
  "libcufft.so.11",
  "libcusparse.so.12",
  "libcusolver.so.11",
  "libcudnn.so.9",
];

const CUDA_MAJOR = 12;
export const INSTALL_CUDA = "Run `npx devicelab setup --cuda`, then restart the kernel.";

/** A wheel and a conda package say so on disk. Any other build has to be asked. */
function isCudaBuild(found: FoundTensorFlow): boolean | undefined {
  if (found.cudaBuild !== undefined) return found.cudaBuild;
  for (const path of found.libraries) {
    try {
      return loadForGood(path).func("bool _ZN10tensorflow19IsGoogleCudaEnabledEv()")() as boolean;
    } catch {
      // The symbol is in one of them at most.
    }
  }
  return undefined;
}

/** The compute capabilities that a wheel has code for, times ten and in rising order. */
function readCapabilities(found: FoundTensorFlow): number[] {
  const file = join(dirname(found.libraries.at(-1)!), "python", "platform", "build_info.py");
  const text = existsSync(file) ? readFileSync(file, "utf8") : "";
  return [...text.matchAll(/'(?:sm|compute)_(\d+)/g)].map((match) => Number(match[1])).sort((a, b) => a - b);
}

function nameBuild({ version, source }: FoundTensorFlow): string {
  return `TensorFlow ${version ? `${version} ` : ""}from ${source}`;
}

/** The library that set-up installs is not used while the user names another. */
function installRemedy(): string {
  if (process.platform !== "linux" || process.arch !== "x64") {
    return "Set-up has a CUDA build for Linux on x86-64 only. Point DEVICELAB_LIBTENSORFLOW at one for this machine.";
  }
  return process.env.DEVICELAB_LIBTENSORFLOW
    ? `Unset DEVICELAB_LIBTENSORFLOW. ${INSTALL_CUDA}`
    : INSTALL_CUDA;
}

export function checkBuild(found: FoundTensorFlow): CudaProblem | undefined {
  if (isCudaBuild(found) !== false) return undefined;
  return {
    cause: "cpu-only-build",
    reason: `${nameBuild(found)} is a CPU-only build`,
    remedy: installRemedy(),
  };
}

export function checkDriverVersion(): CudaProblem | undefined {
  const { cudaVersion, driverVersion } = surveyNvidia();
  if (!cudaVersion || parseInt(cudaVersion) >= CUDA_MAJOR) return undefined;
  return {
    cause: "driver-too-old",
    reason: `driver ${driverVersion ?? "here"} runs CUDA up to ${cudaVersion}, and CUDA ${CUDA_MAJOR} is needed`,
    remedy: "Update NVIDIA's driver to version 525 or later, and reboot.",
  };
}

export function checkLibraries(names: readonly string[]): CudaProblem | undefined {
  const missing = loadCudaLibraries(names);
  if (missing.length === 0) return undefined;
  return {
    cause: "missing-libraries",
    reason: `CUDA libraries are missing or do not load: ${missing.join(", ")}`,
    remedy: `${installRemedy()} A toolkit of your own must be CUDA ${CUDA_MAJOR} with cuDNN 9; CUDA 13 does not serve.`,
  };
}

/** Code for one capability also runs on later ones with the same first number. Loads nothing. */
export function checkCudaBuild(card: Card, found = findTensorFlow()): CudaProblem | undefined {
  const built = "reason" in found ? [] : readCapabilities(found);
  if (built.length === 0 || !card.computeCapability) return undefined;
  const capability = Math.round(Number(card.computeCapability) * 10);
  const [oldest, newest] = [built[0], built.at(-1)!];
  const reason =
    `for this TensorFlow: it has compute capability ${card.computeCapability}, ` +
    `and the build has code for ${(oldest / 10).toFixed(1)} to ${Math.floor(newest / 10)}.x`;
  if (capability < oldest) {
    return {
      cause: "card-too-old",
      reason: `${card.name} is too old ${reason}`,
      remedy: "Use %device webgpu or sim.",
    };
  }
  if (Math.floor(capability / 10) <= Math.floor(newest / 10)) return undefined;
  return {
    cause: "card-too-new",
    reason: `${card.name} is too new ${reason}`,
    remedy:
      "The driver would have to compile each kernel at first use, which is slow and can fail. conda-forge's " +
      'build covers newer cards: run conda install -c conda-forge "libtensorflow=*=cuda*", and set ' +
      "DEVICELAB_LIBTENSORFLOW to that environment.",
  };
}

/** For when the driver lists a card and TensorFlow does not. It loads the CUDA libraries to find out. */
export function explainMissingGpu(): CudaProblem {
  const found = findTensorFlow();
  if ("reason" in found) return { cause: "no-tensorflow", ...found };
  const unfit = surveyNvidia().cards.map((card) => checkCudaBuild(card, found));
  return (
    checkBuild(found) ??
    checkDriverVersion() ??
    checkLibraries(TENSORFLOW_NEEDS) ??
    unfit.find(Boolean) ?? {
      cause: "unknown",
      reason: `${nameBuild(found)} has all that it is known to need, yet lists no GPU`,
      remedy:
        "Start Jupyter with TF_CPP_MIN_LOG_LEVEL=0 to see TensorFlow's own reason, and check nvidia-smi.",
    }
  );
}
