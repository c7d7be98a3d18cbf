// The child process of `doctor` and `selftest`. Its arguments are `CHECK DEVICE`, `targets [DEVICES]`,
// `trial DEVICE`, which proves a build on a card, or `doctor`, which gives the text for `%device doctor`.
import { skipProofs } from "../hardware/cuda-proof";
import { answerProbe } from "../hardware/probe";
import type { CheckId } from "./catalogue";
import { checkCopies, checkNvml, checkUuids } from "./checks/driver";
import { checkJupyter } from "./checks/jupyter";
import { checkCard, checkCudaLibraries, checkDriver, checkInstalledStack } from "./checks/nvidia";
import { checkOnnx, checkOnnxOnCuda, checkOnnxOnWebGpu } from "./checks/onnx";
import { checkWebGpu } from "./checks/webgpu";
import { runDoctor } from "./doctor";
import { SkipError, type Check, type CheckResult } from "./result";

/** For the checks that need tfjs, which is slow to load. */
function lazy<Name extends string>(load: () => Promise<Record<NoInfer<Name>, Check>>, name: Name): Check {
  return async (device) => (await load())[name](device);
}

const CHECKS: Record<CheckId, Check> = {
  card: checkCard,
  driver: checkDriver,
  "cuda-libraries": checkCudaLibraries,
  tensorflow: lazy(() => import("./checks/tensorflow"), "checkTensorFlow"),
  "tensorflow-cuda": lazy(() => import("./checks/tensorflow"), "checkTensorFlowOnCuda"),
  onnx: checkOnnx,
  "onnx-cuda": checkOnnxOnCuda,
  webgpu: checkWebGpu,
  "onnx-webgpu": checkOnnxOnWebGpu,
  jupyter: checkJupyter,
  "cuda-stack": checkInstalledStack,
  nvml: checkNvml,
  uuid: checkUuids,
  pinned: checkCopies,
  values: lazy(() => import("./checks/values"), "checkValues"),
  training: lazy(() => import("./checks/contract"), "checkTraining"),
  placement: lazy(() => import("./checks/contract"), "checkPlacement"),
  barrier: lazy(() => import("./checks/timing"), "checkBarrier"),
  transfers: lazy(() => import("./checks/contract"), "checkTransfers"),
  "late-error": lazy(() => import("./checks/faults"), "checkLateError"),
  "memory-limit": lazy(() => import("./checks/faults"), "checkLimit"),
  refusal: lazy(() => import("./checks/faults"), "checkRefusal"),
  "op-times": lazy(() => import("./checks/timing"), "checkOpTimes"),
  stream: lazy(() => import("./checks/timing"), "checkStream"),
  registry: lazy(() => import("./checks/card"), "checkRegistry"),
  int32: lazy(() => import("./checks/card"), "checkInt32"),
  constants: lazy(() => import("./checks/card"), "checkConstants"),
  "full-card": lazy(() => import("./checks/card"), "checkFullCard"),
  "onnx-first": lazy(() => import("./checks/load-order"), "checkOnnxFirst"),
  "onnx-second": lazy(() => import("./checks/load-order"), "checkOnnxSecond"),
};

async function run(check: Check, device: string): Promise<CheckResult> {
  try {
    const result = await check(device);
    return typeof result === "string" ? { state: "passed", detail: result } : result;
  } catch (error) {
    if (!(error instanceof SkipError)) throw error;
    return { state: "skipped", detail: error.message };
  }
}

// Each check chooses its own device and limit.
delete process.env.DEVICELAB_DEVICE;
delete process.env.DEVICELAB_MEMORY_LIMIT;
void answerProbe(async (task, device) => {
  if (task === "doctor") return (await runDoctor()).text;
  if (task === "targets") return (await import("./targets")).findTargets(device);
  if (task === "trial") {
    skipProofs();
    return (await import("./checks/tensorflow")).runTrial(device).then(() => true);
  }
  return run(CHECKS[task as CheckId], device);
});
