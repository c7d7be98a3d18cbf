// Which WebGPU adapter this machine has. A child process finds out, once, so this one never loads Dawn
// just to list devices, and survives a driver that crashes or hangs.
import { findPackage } from "../../session/packages";
import { explainOldMacos } from "../macos";
import { probeSync } from "../probe";
import type { Unavailable } from "../unavailable";
import { diagnoseVisualCpp } from "../windows";
import type { Adapter, DawnPlace } from "./dawn";
import { explainOldGlibc } from "./glibc";

export interface FoundWebGpu {
  adapter: Adapter;
  place: DawnPlace;
}

export interface MissingWebGpu extends Unavailable {
  /** Something failed, as opposed to not being there. */
  broken?: boolean;
}

const TIMEOUT_SECONDS = 30;
const MAX_QUOTE_LENGTH = 200;

const UPDATE_DRIVER = "Update the system and its graphics driver. No other device needs WebGPU.";
const INSTALL_DRIVER =
  process.platform === "linux"
    ? "If this machine has graphics hardware, install its Vulkan driver (on Debian and Ubuntu: libvulkan1 and " +
      "mesa-vulkan-drivers, or NVIDIA's driver). Otherwise use %device sim:t4 to practise."
    : UPDATE_DRIVER;

let surveyed: FoundWebGpu | MissingWebGpu | undefined;

/** Never throws. */
export function surveyWebGpu(): FoundWebGpu | MissingWebGpu {
  return (surveyed ??= survey(process.env.DEVICELAB_WEBGPU?.trim() || undefined));
}

export function describeAdapter({ name, driver, software }: Adapter): string {
  const what = driver ? `${name} (${driver})` : name;
  return software ? `software adapter, computing on the CPU: ${what}` : what;
}

function survey(adapterName: string | undefined): FoundWebGpu | MissingWebGpu {
  if (adapterName?.toLowerCase() === "none")
    return { reason: "DEVICELAB_WEBGPU turns WebGPU off", remedy: "Unset it, and restart the kernel." };
  const folder = findPackage("webgpu");
  if (!folder) {
    const remedy = "Install devicelab again without --omit=optional.";
    return { reason: "the optional package webgpu is not installed", remedy };
  }
  const result = probeSync<Adapter | undefined>("webgpu-probe", [folder, adapterName ?? ""], TIMEOUT_SECONDS);
  if ("answer" in result && result.answer) return { adapter: result.answer, place: { folder, adapterName } };
  const error = "failure" in result ? (result.thrown ?? `it ${result.failure}`) : undefined;
  const tooOld = error && (explainOldMacos("webgpu") ?? explainOldGlibc(error));
  if (tooOld) return { ...tooOld, remedy: `${tooOld.remedy} No other device needs WebGPU.` };
  const noRuntime = error && diagnoseVisualCpp();
  if (noRuntime) return { ...noRuntime, broken: true };
  if (adapterName && (!error || /no suitable backends/.test(error))) {
    const names = [...(error ?? "").matchAll(/name: '(.*)'/g)].map(([, name]) => name).join(", ");
    return {
      reason: `no WebGPU adapter has "${adapterName}" in its name, which DEVICELAB_WEBGPU asks for`,
      remedy: names ? `Unset it, or choose from: ${names}.` : "Unset it.",
    };
  }
  if (!error) return { reason: "Dawn found no WebGPU adapter", remedy: INSTALL_DRIVER };
  if (/Cannot find module .*dawn\.node/.test(error)) {
    const reason = `the package webgpu has no build for ${process.platform} on ${process.arch}`;
    return { reason, remedy: "Use %device sim:t4 to practise." };
  }
  const quote = error.split("\n")[0].slice(0, MAX_QUOTE_LENGTH);
  return {
    reason: `Dawn, the WebGPU library, did not start (${quote})`,
    remedy: UPDATE_DRIVER,
    broken: true,
  };
}
