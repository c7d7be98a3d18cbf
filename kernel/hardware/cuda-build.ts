// Whether a build of TensorFlow has code for a card, and the driver can run that code. Loads nothing.

import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { entriesOf } from "../session/folders";
import { type FoundTensorFlow, isOlder } from "./tensorflow/locate";
import { type Card, type NvidiaSurvey, surveyNvidia } from "./nvidia";
import type { Unavailable } from "./unavailable";

export interface CudaBuild {
  /** Compute capabilities: "sm_80" is machine code, and "compute_90" is PTX, which the driver compiles. */
  targets: string[];
  /** Of the toolkit that made it, such as "12.5". */
  cudaVersion: string;
}

/** The wheel that set-up installs, so that a card can be checked before the download. */
export const WHEEL_BUILD: CudaBuild = {
  targets: ["sm_60", "sm_70", "sm_80", "sm_89", "compute_90"],
  cudaVersion: "12.5",
};

/** The oldest driver that runs each version of CUDA. */
const DRIVERS: Record<string, number | undefined> = { "12.0": 525, "12.5": 555 };

type Driver = Pick<NvidiaSurvey, "cudaVersion" | "driverVersion">;

/** Only wheels up to 2.21 record this. Any other build has to be proved on the card; see cuda-proof.ts. */
export function readCudaBuild(found: FoundTensorFlow): CudaBuild | undefined {
  const text = textOf(join(dirname(found.libraries.at(-1)!), "python", "platform", "build_info.py"));
  const targets = text.match(/(?<=')(sm|compute)_\d+/g);
  const cudaVersion = /'cuda_version'\W+(\d+\.\d+)/.exec(text)?.[1];
  return targets && cudaVersion ? { targets, cudaVersion } : undefined;
}

/** The oldest cuDNN that a wheel asks for, such as "9.10", which is the one that it was built with. */
export function readCudnnBound({ libraries }: FoundTensorFlow): string | undefined {
  const site = dirname(dirname(libraries.at(-1)!));
  const record = entriesOf(site).find((name) => /^(tensorflow|tf_nightly)-\d.*\.dist-info$/.test(name));
  const metadata = record ? textOf(join(site, record, "METADATA")) : "";
  return /^Requires-Dist: nvidia[-_]cudnn.*?[>=]= *(\d+\.\d+)/m.exec(metadata)?.[1];
}

function textOf(file: string): string {
  return existsSync(file) ? readFileSync(file, "utf8") : "";
}

export function diagnoseDriverVersion(
  needed = "12.0",
  driver: Driver = surveyNvidia(),
): Unavailable | undefined {
  const { cudaVersion, driverVersion = "here" } = driver;
  if (!isOlder(cudaVersion, needed)) return undefined;
  const wanted = DRIVERS[needed] ? `version ${DRIVERS[needed]}` : `one for CUDA ${needed}`;
  return {
    reason: `driver ${driverVersion} runs CUDA up to ${cudaVersion}, and CUDA ${needed} is needed`,
    remedy: `Update NVIDIA's driver to ${wanted} or later, and reboot.`,
  };
}

/** Code for one capability also runs on later ones with the same first number. */
export function diagnoseCardSupport(
  { name, computeCapability }: Card,
  build: CudaBuild | undefined,
  driver: Driver = surveyNvidia(),
): Unavailable | undefined {
  if (!build || !computeCapability) return diagnoseDriverVersion("12.0", driver);
  const capabilityOf = (target: string): number => Number(target.split("_")[1]) / 10;
  const capabilities = build.targets.map(capabilityOf);
  const [oldest, newest] = [Math.min(...capabilities), Math.floor(Math.max(...capabilities))];
  const generation = parseInt(computeCapability);
  const reason =
    `for TensorFlow's wheel: it has compute capability ${computeCapability}, ` +
    `and the wheel has code for ${oldest.toFixed(1)} to ${newest}.x`;
  if (Number(computeCapability) < oldest) {
    return { reason: `${name} is too old ${reason}`, remedy: "Use %device webgpu or sim." };
  }
  if (generation > newest) {
    return {
      reason: `${name} is too new ${reason}`,
      remedy:
        "The driver would have to compile each kernel at first use, which is slow and can fail. conda-forge's " +
        'build covers newer cards: run conda install -c conda-forge "libtensorflow=*=cuda*" cuda-nvcc-tools, ' +
        "and set DEVICELAB_LIBTENSORFLOW to that environment.",
    };
  }
  const hasMachineCode = build.targets.some(
    (target) => target.startsWith("sm_") && Math.floor(capabilityOf(target)) === generation,
  );
  if (hasMachineCode) return diagnoseDriverVersion("12.0", driver);
  // A driver cannot compile PTX from a toolkit that is newer than itself.
  const problem = diagnoseDriverVersion(build.cudaVersion, driver);
  return problem && { ...problem, reason: `${problem.reason} for ${name}` };
}

/** The first card's problem, if every card has one. */
export function diagnoseAllCards(diagnose: (card: Card) => Unavailable | undefined): Unavailable | undefined {
  const problems = surveyNvidia().cards.map(diagnose);
  return problems.every(Boolean) ? problems[0] : undefined;
}

/** Why the CUDA wheel would be of no use on this machine. */
export function diagnoseWheelSupport(): Unavailable | undefined {
  return diagnoseAllCards((card) => diagnoseCardSupport(card, WHEEL_BUILD)) ?? diagnoseDriverVersion();
}
