// Whether TensorFlow's CUDA stack is complete. This is asked before the cards' context is made, because
// TensorFlow aborts when some parts are missing. Each `diagnose` function returns undefined if all is well.

import { findFunction } from "../session/ffi";
import { COMMAND } from "../session/installation";
import { loadTensorFlow } from "./tensorflow/load";
import { type FoundTensorFlow, isOlder } from "./tensorflow/locate";
import { findMissingTools } from "./tensorflow/toolkit";
import type { Card } from "./nvidia";
import { describeCudnn, loadCudaLibraries } from "./nvidia/cuda-libraries";
import { diagnoseCardSupport, readCudaBuild, readCudnnBound, WHEEL_BUILD } from "./cuda-build";
import type { Unavailable } from "./unavailable";

/** Without one of these, TensorFlow for CUDA 12 lists no GPU, or aborts. */
export const TENSORFLOW_NEEDS = [
  "libcudart.so.12",
  "libcublasLt.so.12",
  "libcublas.so.12",
  "libcufft.so.11",
  "libcusparse.so.12",
  "libcusolver.so.11",
  "libcudnn.so.9",
];

/** For a build that does not say which cuDNN it needs. */
const MIN_CUDNN = "9.3";
/** From this version on, cuDNN has no kernels for cards before Turing. */
const TURING_CUDNN = { version: "9.11", minCapability: 7.5 };

export const INSTALL_CUDA = `Run \`${COMMAND} setup --cuda\`, then restart the kernel.`;

/** A wheel and a conda package say so on disk. Any other build has to be asked. */
function isCudaBuild(found: FoundTensorFlow): boolean | undefined {
  if (found.cudaBuild !== undefined) return found.cudaBuild;
  try {
    return loadTensorFlow(found)
      .map((library) => findFunction(library, "bool _ZN10tensorflow19IsGoogleCudaEnabledEv()"))
      .find(Boolean)?.() as boolean | undefined;
  } catch {
    // The library did not load. Making a context reports that.
    return undefined;
  }
}

export function describeBuild({ version, source }: FoundTensorFlow): string {
  return `TensorFlow ${version ? `${version} ` : ""}from ${source}`;
}

/** The library that set-up installs is not used while the user names another. */
export function installRemedy(): string {
  if (process.platform !== "linux" || process.arch !== "x64") {
    return "Set-up has a CUDA build for Linux on x86-64 only. Point DEVICELAB_LIBTENSORFLOW at one for this machine.";
  }
  return process.env.DEVICELAB_LIBTENSORFLOW
    ? `Unset DEVICELAB_LIBTENSORFLOW. ${INSTALL_CUDA}`
    : INSTALL_CUDA;
}

export function diagnoseBuild(found: FoundTensorFlow): Unavailable | undefined {
  if (isCudaBuild(found) !== false) return undefined;
  return { reason: `${describeBuild(found)} is a CPU-only build`, remedy: installRemedy() };
}

/** Loads the libraries, and names those that do not load. */
export function diagnoseLibraries(names: readonly string[]): Unavailable | undefined {
  const unloaded = loadCudaLibraries(names);
  const missing = unloaded.length > 0 ? unloaded : (describeCudnn()?.missingParts ?? []);
  if (missing.length === 0) return undefined;
  return {
    reason: `CUDA libraries are missing or do not load: ${missing.join(", ")}`,
    remedy: `${installRemedy()} A toolkit of your own must be CUDA 12 with cuDNN 9; CUDA 13 does not work.`,
  };
}

function diagnoseToolkit(found: FoundTensorFlow): Unavailable | undefined {
  const missing = findMissingTools(found.cudaToolkit);
  if (missing.length === 0) return undefined;
  return {
    reason: `TensorFlow compiles kernels with CUDA's toolkit, and these parts are missing or damaged: ${missing.join(", ")}`,
    remedy: `${installRemedy()} Or set CUDA_HOME to a CUDA 12 toolkit; conda's is the package cuda-nvcc-tools.`,
  };
}

/** TensorFlow refuses a cuDNN older than the one that it was built with, at the first convolution. */
function diagnoseCudnnVersion(found: FoundTensorFlow): Unavailable | undefined {
  const [cudnn, needed] = [describeCudnn(), readCudnnBound(found) ?? MIN_CUDNN];
  if (!cudnn || !isOlder(cudnn.version, needed)) return undefined;
  return {
    reason: `cuDNN ${cudnn.version} in ${cudnn.folder} is too old: TensorFlow needs ${needed} or later`,
    remedy: installRemedy(),
  };
}

/** Call `diagnoseLibraries` first, which loads cuDNN. */
export function diagnoseCudnnSupport(
  card: Pick<Card, "name" | "computeCapability">,
): Unavailable | undefined {
  const { version, minCapability } = TURING_CUDNN;
  if (Number(card.computeCapability ?? Infinity) >= minCapability) return undefined;
  const cudnn = describeCudnn();
  if (!cudnn || isOlder(cudnn.version, version)) return undefined;
  return {
    reason:
      `cuDNN ${cudnn.version} in ${cudnn.folder} has no kernels for ${card.name}: ` +
      `its compute capability is ${card.computeCapability}, and they start at ${minCapability}`,
    remedy: `${installRemedy()} A cuDNN of your own must be older than ${version}.`,
  };
}

/** The parts that do not depend on which card is used. */
export function diagnoseCudaInstall(found: FoundTensorFlow): Unavailable | undefined {
  return diagnoseLibraries(TENSORFLOW_NEEDS) ?? diagnoseToolkit(found) ?? diagnoseCudnnVersion(found);
}

/** An unsupported card is reported before a CPU-only build, so that nobody downloads a build in vain. */
export function diagnoseCardAndBuild(card: Card, found: FoundTensorFlow): Unavailable | undefined {
  const cpuOnly = diagnoseBuild(found);
  return diagnoseCardSupport(card, cpuOnly ? WHEEL_BUILD : readCudaBuild(found)) ?? cpuOnly;
}

/** Every known reason why TensorFlow cannot use this card. If there is none, the libraries are now loaded. */
export function diagnoseCudaStack(card: Card, found: FoundTensorFlow): Unavailable | undefined {
  return diagnoseCardAndBuild(card, found) ?? diagnoseCudaInstall(found) ?? diagnoseCudnnSupport(card);
}

/** For when `diagnoseCudaStack` passes, and TensorFlow still lists fewer cards than the driver. */
export function explainMissingGpu(cards: Card[], found: FoundTensorFlow): Unavailable {
  const unsupported = cards.map((card) => diagnoseCardSupport(card, readCudaBuild(found))).find(Boolean);
  if (unsupported)
    return { ...unsupported, remedy: `Leave it out of CUDA_VISIBLE_DEVICES. ${unsupported.remedy}` };
  return {
    reason: `${describeBuild(found)} has all that it is known to need, yet lists no GPU`,
    remedy: "Start Jupyter with TF_CPP_MIN_LOG_LEVEL=0 to see TensorFlow's own reason, and check nvidia-smi.",
  };
}
