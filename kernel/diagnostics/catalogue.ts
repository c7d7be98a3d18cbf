// Every check of `doctor` and `selftest`, in the order shown. The code of each is bound in
// diagnostics.entry.ts, so that the commands themselves load nothing that can crash.
import { COMMAND } from "../session/installation";
import type { DeviceKind } from "../devices/catalogue/names";

/** Doctor runs the checks of "machine". The self-test runs those of NVIDIA's "driver" and of each device. */
type Scope = "machine" | "driver" | DeviceKind;

interface CheckSpec {
  title: string;
  on: readonly Scope[];
  /** Earlier checks that must have passed. */
  needs?: readonly string[];
  /** Shown if the check crashes, hangs or throws. */
  remedy?: string;
}

const CHECK_DRIVER = "Run nvidia-smi. If that fails too, reinstall NVIDIA's driver and reboot.";
const REINSTALL = `The files may be damaged: delete them, and run \`${COMMAND} setup\`.`;
export const REINSTALL_TENSORFLOW = `${REINSTALL} Until then, set DEVICELAB_LIBTENSORFLOW=none to compute in plain JavaScript.`;

const DEVICES = ["cpu", "cuda", "webgpu", "sim"] as const;
/** These are meant for a card. They run on `sim` too, which shows that the check itself is right. */
const CUDA_AND_SIM = ["cuda", "sim"] as const;

function machine(title: string, remedy: string, ...needs: string[]): CheckSpec {
  return { title, on: ["machine"], remedy, needs };
}

const SPECS = {
  card: machine("NVIDIA card", CHECK_DRIVER),
  driver: machine("NVIDIA driver", CHECK_DRIVER, "card"),
  "cuda-libraries": machine("CUDA libraries", REINSTALL, "card"),
  tensorflow: machine("TensorFlow", REINSTALL_TENSORFLOW),
  "tensorflow-cuda": machine("TensorFlow on CUDA", CHECK_DRIVER, "driver", "tensorflow"),
  onnx: machine("ONNX Runtime", REINSTALL),
  "onnx-cuda": machine("ONNX CUDA provider", CHECK_DRIVER, "driver", "onnx"),
  webgpu: machine("WebGPU", "Update the system and its graphics driver. No other device needs WebGPU."),
  "onnx-webgpu": machine(
    "ONNX WebGPU provider",
    "Update the graphics driver, or run ONNX models on cpu.",
    "webgpu",
    "onnx",
  ),
  jupyter: machine("Jupyter", `Run \`${COMMAND} setup\`.`),
  // Only set-up runs this one.
  "cuda-stack": { title: "CUDA stack", on: [] },

  nvml: { title: "NVML reads the cards", on: ["driver"] },
  uuid: { title: "CUDA and NVML agree on UUIDs", on: ["driver"] },
  pinned: { title: "pinned and pageable copies", on: ["driver"] },
  values: { title: "values against cpu", on: DEVICES },
  training: { title: "a short training run", on: DEVICES },
  placement: { title: "placement", on: DEVICES },
  barrier: { title: "a barrier really waits", on: DEVICES },
  transfers: { title: "exact transfers", on: DEVICES },
  "late-error": { title: "a late error, and recovery", on: DEVICES },
  "memory-limit": { title: "a memory limit, and recovery", on: DEVICES },
  refusal: { title: "a refused command, and recovery", on: ["webgpu"] },
  "op-times": { title: "op times from the device", on: ["cuda", "webgpu"] },
  stream: { title: "a barrier drains the stream", on: ["cuda"] },
  registry: { title: "GPU kernels for training", on: ["cuda"] },
  int32: { title: "exact int32 results", on: CUDA_AND_SIM },
  constants: { title: "small constants, bit for bit", on: CUDA_AND_SIM },
  "full-card": { title: "a full card, and recovery", on: ["cuda"] },
  "onnx-first": { title: "ONNX Runtime, then TensorFlow", on: CUDA_AND_SIM },
  "onnx-second": { title: "TensorFlow, then ONNX Runtime", on: CUDA_AND_SIM },
} satisfies Record<string, CheckSpec>;

export type CheckId = keyof typeof SPECS;

export const CATALOGUE: Record<CheckId, CheckSpec> = SPECS;

export function checksFor(scope: Scope): CheckId[] {
  return (Object.keys(CATALOGUE) as CheckId[]).filter((id) => CATALOGUE[id].on.includes(scope));
}
