import { findTensorFlow } from "../../hardware/tensorflow/locate";
import { formatBytes } from "../../shared/format/units";
import { type Card, readCard, surveyNvidia } from "../../hardware/nvidia";
import { readMachineInfo } from "../../hardware/nvidia/machine";
import { readNvmlInfo } from "../../hardware/nvidia/nvml";
import {
  diagnoseBuild,
  diagnoseCudaInstall,
  diagnoseCudnnSupport,
  diagnoseLibraries,
  TENSORFLOW_NEEDS,
} from "../../hardware/cuda-stack";
import { diagnoseDriverVersion, diagnoseWheelSupport, readCudaBuild } from "../../hardware/cuda-build";
import { diagnoseCards } from "../../hardware/cuda-proof";
import { diagnoseCudaOnWindows } from "../../hardware/windows";
import { absent, failed, type CheckResult } from "../result";

const OLDEST_CARD = { name: "a P100", computeCapability: "6.0" };

/** Asks the CUDA driver last, so that its faults are not blamed on the card. */
export function checkCard(): string | CheckResult {
  const names = readNvmlInfo().cards.map(({ name }) => name);
  if (names.length > 0) return names.join(", ");
  const { pciCards } = readMachineInfo();
  if (pciCards) return `${pciCards} on the PCI bus`;
  const { cards, problem } = surveyNvidia();
  if (!problem) return cards.map(({ name }) => name).join(", ");
  return problem.cause === "no-card" ? absent(problem) : failed(problem);
}

function describeCard({ uuid, name, computeCapability, totalBytes }: Card, index: number): string {
  const { freeBytes } = readCard(uuid);
  const parts = [
    `cuda:${index} is ${name}`,
    computeCapability && `compute capability ${computeCapability}`,
    totalBytes &&
      `${freeBytes === undefined ? "" : `${formatBytes(freeBytes)} free of `}${formatBytes(totalBytes)}`,
  ];
  return parts.filter(Boolean).join(", ");
}

export function checkDriver(): string | CheckResult {
  const { cards, problem, installedCards, driverVersion, cudaVersion } = surveyNvidia();
  const unusable = problem ?? diagnoseDriverVersion();
  if (unusable) return failed(unusable);
  const version = driverVersion ?? "NVML does not answer, so there are no figures for load or power";
  const lines = [
    cudaVersion ? `${version}; runs CUDA up to ${cudaVersion}` : version,
    ...cards.map(describeCard),
  ];
  const visible = process.env.CUDA_VISIBLE_DEVICES;
  if (visible !== undefined && installedCards > cards.length) {
    lines.push(
      `CUDA_VISIBLE_DEVICES=${JSON.stringify(visible)} leaves ${cards.length} of ${installedCards} cards`,
    );
  }
  return lines.join("\n");
}

export function checkCudaLibraries(): string | CheckResult {
  const noCuda = diagnoseCudaOnWindows();
  if (noCuda) return absent(noCuda);
  const found = findTensorFlow();
  const problem = "reason" in found ? diagnoseLibraries(TENSORFLOW_NEEDS) : diagnoseCudaInstall(found);
  if (!problem) return "CUDA 12 and cuDNN 9 load";
  const unsupported = diagnoseWheelSupport();
  if (!unsupported) return failed(problem);
  return failed({
    ...problem,
    remedy: `Set-up's libraries would not help: ${unsupported.reason}. ${unsupported.remedy}`,
  });
}

/** Checks what installing the CUDA wheel can repair. It works with no card, as on a cluster's login node. */
export function checkInstalledStack(): string | CheckResult {
  const found = findTensorFlow();
  if ("reason" in found) return failed(found);
  const { cards } = surveyNvidia();
  // With no card here, the libraries must support the oldest card that the wheel has code for.
  const supported = cards.length === 0 && readCudaBuild(found) ? [OLDEST_CARD] : cards;
  const problem =
    diagnoseBuild(found) ??
    diagnoseCudaInstall(found) ??
    supported.map(diagnoseCudnnSupport).find(Boolean) ??
    (readCudaBuild(found) ? undefined : diagnoseCards(found).find(Boolean));
  return problem ? failed(problem) : found.source;
}
