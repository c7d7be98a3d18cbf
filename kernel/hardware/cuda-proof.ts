// A build of TensorFlow that does not record its CUDA targets may have no code for a card, and then it
// fails or aborts at some op. So it must first compute on that card, in a process of its own.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { userCache } from "../session/home";
import { diagnoseCardSupport, readCudaBuild, WHEEL_BUILD } from "./cuda-build";
import { describeBuild, diagnoseCudaStack, installRemedy } from "./cuda-stack";
import { type Card, surveyNvidia } from "./nvidia";
import { describeCudnn } from "./nvidia/cuda-libraries";
import { probeSync } from "./probe";
import type { FoundTensorFlow } from "./tensorflow/locate";
import type { Unavailable } from "./unavailable";

/** The driver may have to compile each kernel of the trial. */
const TIMEOUT_SECONDS = 300;

let isTrial = false;

/** For a process that is itself the trial. */
export function skipProofs(): void {
  isTrial = true;
}

/**
 * Why TensorFlow cannot use each card, or undefined where it can. Call it before the cards' context is
 * made, since a card in exclusive mode would then refuse the trial's process.
 */
export function diagnoseCards(found: FoundTensorFlow): (Unavailable | undefined)[] {
  return surveyNvidia().cards.map(
    (card, index) => diagnoseCudaStack(card, found) ?? prove(card, index, found),
  );
}

function prove(card: Card, index: number, found: FoundTensorFlow): Unavailable | undefined {
  if (isTrial || readCudaBuild(found)) return undefined;
  const record = recordOf(card, found);
  if (existsSync(record)) return undefined;
  const result = probeSync("diagnostics", ["trial", `cuda:${index}`], TIMEOUT_SECONDS);
  if ("answer" in result) return remember(record);
  const remedy = diagnoseCardSupport(card, WHEEL_BUILD)?.remedy ?? installRemedy();
  return {
    reason:
      `${describeBuild(found)} does not say which cards it has code for, ` +
      `and a trial on ${card.name} ${result.failure.split("\n")[0].replace(/\.$/, "")}`,
    remedy: `${remedy} If the card was only full or in use, restart the kernel to try again.`,
  };
}

/** A pass holds for every card of that capability, until a part of the stack changes. */
function recordOf({ computeCapability, name }: Card, found: FoundTensorFlow): string {
  const files = found.libraries.map((path) => [path, statSync(path).size, statSync(path).mtimeMs]);
  const { driverVersion, cudaVersion } = surveyNvidia();
  const stack = [files, found.cudaToolkit, describeCudnn(), driverVersion, cudaVersion];
  const key = JSON.stringify([computeCapability ?? name, stack]);
  return join(userCache(), "cuda-proofs", createHash("sha256").update(key).digest("hex"));
}

function remember(record: string): undefined {
  try {
    mkdirSync(dirname(record), { recursive: true });
    writeFileSync(record, "");
  } catch {
    // With a cache that cannot be written, the next kernel runs the trial again.
  }
}
