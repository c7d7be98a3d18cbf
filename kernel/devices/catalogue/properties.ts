// What each device is on this machine, or why it is not there.
import type { Unavailable } from "../../hardware/unavailable";
import { totalmem } from "node:os";
import { cardContext, SIMULATED_DEVICES } from "../../engines/tensorflow/context";
import {
  findTensorFlow,
  type FoundTensorFlow,
  type MissingTensorFlow,
} from "../../hardware/tensorflow/locate";
import { messageOf } from "../../session/errors";
import { diagnoseCards } from "../../hardware/cuda-proof";
import { explainMissingGpu } from "../../hardware/cuda-stack";
import type { DeviceName } from "./names";
import { surveyNvidia } from "../../hardware/nvidia";
import { describeAdapter, surveyWebGpu } from "../../hardware/webgpu/survey";
import { diagnoseVisualCpp } from "../../hardware/windows";
import type { Precision } from "../../core/engine";

export interface Present {
  description: string;
  capacityBytes: number;
  /** A WebGPU adapter that computes on the CPU. */
  software?: boolean;
  /** Plain JavaScript, for want of a native library. */
  javascript?: boolean;
  uuid?: string;
  /** Precisions that the hardware would only imitate. */
  lacks?: Precision[];
}

/** Of each card. `sim` keeps the values of every one. */
const MODELLED_DEVICES = { sim: 8, meta: 1024 };
const SIM_BYTES = 2 * 2 ** 30;

let library: FoundTensorFlow | MissingTensorFlow | undefined;
/** By card. Kept, because every `withDevice` asks, and a library that is loaded stays loaded. */
let stackProblems: (Unavailable | undefined)[] | undefined;
let memoryBytes: number | undefined;

export function nativeLibrary(): FoundTensorFlow | MissingTensorFlow {
  return (library ??= findTensorFlow());
}

export function giveUpNativeLibrary(error: unknown): void {
  library = {
    reason: `TensorFlow's native library did not load (${messageOf(error)})`,
    remedy: diagnoseVisualCpp()?.remedy ?? "Run %device doctor to see why.",
  };
}

export function processorProperties(): Present {
  const found = nativeLibrary();
  const capacityBytes = processorCapacity();
  if ("reason" in found) {
    return {
      description: "the processor, in plain JavaScript (much slower, so do not compare its times)",
      capacityBytes,
      javascript: true,
    };
  }
  return { description: `the processor, with TensorFlow ${found.version ?? ""}`.trim(), capacityBytes };
}

export function simProperties({ index }: DeviceName): Present | Unavailable {
  if (index >= SIMULATED_DEVICES) {
    return { reason: `there are ${SIMULATED_DEVICES} simulated devices`, remedy: "Use sim:0 or sim:1." };
  }
  const { javascript, capacityBytes } = processorProperties();
  const description = `simulated GPU, computing on the CPU${javascript ? " in plain JavaScript, with no queue" : ""}`;
  return { description, capacityBytes: Math.min(SIM_BYTES, capacityBytes), javascript };
}

export function modelledProperties({ kind, index, card, full }: DeviceName): Present | Unavailable {
  const count = MODELLED_DEVICES[kind === "meta" ? kind : "sim"];
  if (index >= count) {
    const first = full.replace(/\d+$/, "");
    return {
      reason: `there are ${count} of each modelled card`,
      remedy: `Use ${first}0 to ${first}${count - 1}.${kind === "meta" ? "" : ` meta:${card!.id} has more, with no values.`}`,
    };
  }
  const values = kind === "meta" ? "with no values" : "computing on the CPU";
  return { description: `modelled ${card!.name}, ${values}`, capacityBytes: card!.memoryBytes };
}

export function adapterProperties(): Present | Unavailable {
  const found = surveyWebGpu();
  if ("reason" in found) return found;
  const { software, vendor } = found.adapter;
  // WebGPU does not say how much memory there is. These two have the machine's own.
  const capacityBytes = software || vendor === "apple" ? machineBytes() : Infinity;
  return { description: describeAdapter(found.adapter), capacityBytes, software };
}

/** Past this the system would end the kernel, or TensorFlow's own allocator would retry for 10 s. */
export function processorCapacity(): number {
  return Math.min(machineBytes(), Number(process.env.TF_CPU_BFC_MEM_LIMIT_IN_MB) * 2 ** 20 || Infinity);
}

/** Read once, since that opens several files, and each description of a device asks. */
export function machineBytes(): number {
  return (memoryBytes ??= Math.min(totalmem(), process.constrainedMemory() || Infinity));
}

export function cardProperties({ index }: DeviceName): Present | Unavailable {
  const { cards, problem } = surveyNvidia();
  const card = cards[index];
  if (!card) {
    const names = cards.map((_, other) => `cuda:${other}`).join(", ");
    return problem ?? { reason: `this process has only ${names}`, remedy: "Choose one of those." };
  }
  const found = nativeLibrary();
  if ("reason" in found) return found;
  const stackProblem = (stackProblems ??= diagnoseCards(found))[index];
  if (stackProblem) return stackProblem;
  try {
    const capacities = cardContext(found).cardCapacities();
    // With a card missing from TensorFlow's list, its numbering would not be the driver's.
    if (capacities.length < cards.length) return explainMissingGpu(cards, found);
    // Cards before Ampere would emulate bf16, and ignore the switch for tf32.
    const lacks: Precision[] = Number(card.computeCapability) < 8 ? ["bf16", "tf32"] : [];
    return { description: card.name, capacityBytes: capacities[index], uuid: card.uuid, lacks };
  } catch (error) {
    return {
      reason: `TensorFlow could not start CUDA (${messageOf(error)})`,
      remedy: "Run %device doctor to see why.",
    };
  }
}
