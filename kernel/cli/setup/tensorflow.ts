// Takes TensorFlow's native library from its PyPI wheel. None of the wheel's Python is ever run.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { diagnoseWheelSupport } from "../../hardware/cuda-build";
import { findUnder } from "../../hardware/tensorflow/layouts";
import { findTensorFlow } from "../../hardware/tensorflow/locate";
import { diagnoseCudaOnWindows, diagnoseVisualCpp } from "../../hardware/windows";
import { ExplainedError } from "../../session/errors";
import { wheelPython } from "../../session/installation";
import { platform } from "../../session/platform";
import { wantsCuda } from "./card";
import { pipOrConda } from "./conda";
import { CUDA_WHEELS, findCudaProblem } from "./cuda";
import { ensureOptional, type EnsureOptions } from "./optional";
import { pipInstall } from "./pip";
import { replaceFolder, say } from "./tools";
import { unpackWindowsWheel } from "./windows";

/** Keep CUDA_WHEELS, WHEEL_BUILD and the releases of windows.ts in step. */
export const VERSION = "2.21.0";
/** pip downloads the wheel for this Python, whichever version the user has. */
const WHEEL_PYTHON = "3.12";
const CPU_WHEELS: Record<string, string | undefined> = {
  "linux-x64": "tensorflow-cpu",
  "linux-arm64": "tensorflow",
  "darwin-arm64": "tensorflow",
  "win32-x64": "tensorflow",
};
const JAVASCRIPT_WARNING =
  "Tensors will run on plain JavaScript, which is much slower, so do not compare its times.";

export async function ensureTensorFlow(options: EnsureOptions = {}): Promise<void> {
  const noRuntime = diagnoseVisualCpp();
  if (noRuntime) {
    say(`Warning: ${noRuntime.reason}. TensorFlow, ONNX Runtime and WebGPU need it.\n${noRuntime.remedy}`);
  }
  const noCuda = options.cuda && diagnoseCudaOnWindows();
  if (noCuda) say(`Warning: --cuda is ignored: ${noCuda.reason}.\n${noCuda.remedy}`);
  const found = findTensorFlow();
  const machine = `${process.platform}-${process.arch}`;
  const cpuWheel = CPU_WHEELS[machine];
  if (process.env.DEVICELAB_LIBTENSORFLOW || !cpuWheel) {
    if (!("reason" in found)) {
      const problem = wantsCuda(options) && (await findCudaProblem(options));
      if (!problem) return;
      const remedy =
        diagnoseWheelSupport()?.remedy ?? "Unset DEVICELAB_LIBTENSORFLOW, and set-up adds what is missing.";
      return say(`Warning: cuda will not be available: ${problem}.\n${remedy}`);
    }
    const why = cpuWheel ? `${found.reason}. ${found.remedy}` : `TensorFlow has no build for ${machine}.`;
    return say(`Warning: ${why}\n${JAVASCRIPT_WARNING}`);
  }
  // With pip, CUDA is an extra that the user chooses, so only `setup` adds it.
  if ((options.retry || !wheelPython) && wantsCuda(options)) {
    const problem = await findCudaProblem(options);
    if (!problem) return;
    const unsupported = diagnoseWheelSupport();
    // Only `setup` and a first download warn, so that an ordinary start stays quiet.
    if (unsupported && (options.retry || "reason" in found)) {
      const decision = options.cuda ? "is installed only because of --cuda" : "is left out";
      say(`Warning: TensorFlow for CUDA ${decision}: ${unsupported.reason}.\n${unsupported.remedy}`);
    }
    if (!unsupported || options.cuda) return ensureCudaBuild(problem, options);
  }
  await ensureOptional(
    {
      name: "TensorFlow",
      consequence: JAVASCRIPT_WARNING,
      isMissing: () => "reason" in findTensorFlow(),
      async install(home) {
        say("  a download of about 300 MB");
        await pipOrConda(home, () => installWheels(home, cpuWheel));
      },
    },
    options,
  );
}

/** Always installs a complete private copy: the user's environment is never changed, and PyTorch may need it as it is. */
function ensureCudaBuild(problem: string, options: EnsureOptions): Promise<void> {
  const none = "reason" in findTensorFlow();
  return ensureOptional(
    {
      name: "TensorFlow for CUDA",
      consequence: none ? JAVASCRIPT_WARNING : "The cuda device will not be available.",
      cuda: options.cuda,
      isMissing: async () => (await findCudaProblem(options)) !== undefined,
      async install(home) {
        say(`  a download of about 3 GB${none ? "" : `, because ${problem}`}`);
        await pipOrConda(home, () => installWheels(home, "tensorflow", CUDA_WHEELS));
        const remaining = await findCudaProblem(options);
        if (remaining) throw new ExplainedError(`after the download, ${remaining}.`);
      },
    },
    options,
  );
}

/** Unpacks into a temporary folder and then renames it, so that no kernel sees half a library. */
export async function installWheels(home: string, wheel: string, extras: string[] = []): Promise<void> {
  const target = join(home, "tensorflow");
  const partial = `${target}.partial`;
  const remove = (folder: string): void => rmSync(folder, { recursive: true, force: true });
  remove(partial);
  try {
    if (platform.tensorflowLinksPython) await unpackWindowsWheel(home, partial);
    else await unpackWheels(home, [`${wheel}==${VERSION}`, ...extras], partial);
    if (!findUnder(partial)) throw new ExplainedError(`the ${wheel} wheel holds no libtensorflow`);
    remove(join(partial, "tensorflow", "include"));
    await replaceFolder(target, partial);
  } finally {
    remove(partial);
  }
}

export function unpackWheels(home: string, requirements: string[], folder: string): Promise<void> {
  const anyPython = ["--python-version", WHEEL_PYTHON, "--ignore-requires-python"];
  const flags = ["--no-deps", "--only-binary=:all:", ...anyPython, "--target", folder];
  return pipInstall(home, [...flags, ...requirements], true);
}
