import { explainOldMacos } from "../../hardware/macos";
import { surveyNvidia } from "../../hardware/nvidia";
import { diagnoseCudaOnWindows, diagnoseVisualCpp } from "../../hardware/windows";
import { prepareCudaProvider } from "../../onnx/providers";
import { explainNoOrtBuild, findOrt, loadOrt, ORT_PACKAGE } from "../../onnx/runtime/library";
import { tryProvider } from "../../onnx/runtime/trial";
import { messageOf } from "../../session/errors";
import { absent, failed, type CheckResult } from "../result";

export function checkOnnx(): string | CheckResult {
  const noBuild = explainNoOrtBuild();
  if (noBuild) return { state: "absent", detail: noBuild };
  const found = findOrt();
  if ("reason" in found) return absent(found);
  try {
    tryProvider("cpu");
  } catch (error) {
    const noRuntime = diagnoseVisualCpp();
    if (noRuntime) return failed(noRuntime);
    const tooOld = explainOldMacos(ORT_PACKAGE);
    if (!tooOld) throw error;
    return absent(tooOld);
  }
  return `${loadOrt().ort.env.versions.node} runs a model on the CPU`;
}

export function checkOnnxOnCuda(): string | CheckResult {
  const problem = prepareCudaProvider();
  if (problem) return diagnoseCudaOnWindows() ? absent(problem) : failed(problem);
  const devices = surveyNvidia().cards.map((_, deviceId) => {
    tryProvider({ name: "cuda", deviceId });
    return `cuda:${deviceId}`;
  });
  return `runs a model on ${devices.join(", ")}`;
}

export function checkOnnxOnWebGpu(): string | CheckResult {
  try {
    tryProvider("webgpu");
    return "runs a model";
  } catch (error) {
    return { state: "absent", detail: `does not work (${messageOf(error)})` };
  }
}
