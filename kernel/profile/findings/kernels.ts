// Findings about a card that is busy, but with slower kernels than it needs to be.

import { greatest, sum } from "d3-array";
import { bytesOf } from "../../core/formats";
import type { Card } from "../../costs/cards";
import { formatBytes, formatCount, formatShare, formatSi, plural } from "../../shared/format/units";
import { cardOf, peakFlops } from "../peak";
import { ALIGNMENT, type ArithmeticTally, isElementwise, isProduct } from "../record/arithmetic";
import { foundAny, loadsOf, timeShare } from "./load";
import { isCompiled } from "./remedies";
import { type Evidence, finding, type RankedFinding, type Rule } from "./rule";

/** A shorter run has too little to gain. */
const MIN_BUSY_MS = 50;
const MIN_BUSY_SHARE = 0.75;
/** A multiple of this also fills a kernel's tiles. */
const PADDING = 64;
const MIN_CHAIN = 4;

interface BusyCard {
  card: Card;
  arithmetic: ArithmeticTally;
  /** The time of its ops of these names, also inside compiled steps. */
  msOf(test: (name: string) => boolean): number;
  busyMs: number;
}

/** A faster kernel shortens only a run in which the card sets the pace. */
function onBusyCard(rule: (busy: BusyCard, evidence: Evidence) => RankedFinding | undefined): Rule {
  return (evidence) => {
    const { profile, recorder, steadyMs } = evidence;
    const { name, busyMs = 0 } = loadsOf(evidence)[0] ?? {};
    if (busyMs < Math.max(MIN_BUSY_MS, MIN_BUSY_SHARE * steadyMs)) return [];
    const { info, arithmetic } = recorder.device(name);
    const card = cardOf(info);
    const ops = [...profile.ops, ...(profile.compiledSteps ?? []).flatMap((step) => step.ops)];
    const msOf: BusyCard["msOf"] = (test) =>
      sum(ops, (op) => (op.device === name && test(op.name) ? op.ms : 0));
    const found = card && rule({ card, arithmetic, msOf, busyMs }, evidence);
    return found ? [found] : [];
  };
}

export const float32Products = onBusyCard(({ card, arithmetic, msOf, busyMs }, evidence) => {
  const ms = msOf(isProduct);
  const isFloat32 = arithmetic.products.largest === "fp32";
  if (!card.hasTensorCores || !isFloat32 || ms < busyMs / 2 || foundAny(evidence, "small-batch")) return;
  const half = card.precisions.includes("bf16") ? "bf16" : "fp16";
  const [slow, fast] = (["fp32", half] as const).map((each) => formatSi(peakFlops(card, each), "FLOP/s"));
  // Mixed precision keeps the weights in float32, and a cast of them is one more pass.
  const isMemoryBound =
    arithmetic.productBytes / card.bytesPerSecond > arithmetic.products.total / peakFlops(card, "fp32") / 2;
  if (isMemoryBound && evidence.steps === 0)
    return finding(
      "float32-products",
      arithmetic.productsByLine.largest!,
      `Products in float32 took ${timeShare(evidence.profile, ms)}. Much of that is reading the weights, which mixed precision ` +
        `leaves in float32. Make them narrower. Try model.to("${half}"), or quantize(model, "int8").`,
    );
  return finding(
    "float32-products",
    arithmetic.productsByLine.largest!,
    `Products in float32 took ${timeShare(evidence.profile, ms)}, and leave the Tensor Cores unused. ` +
      `The ${card.name}'s peak is ${slow} in float32, and ${fast} in ${half}. ` +
      `Use mixed precision: %device precision ${half}, or withPrecision("${half}", fn).`,
  );
});

export const plainAttention = onBusyCard(({ arithmetic: { scores, bytes } }, { profile }) => {
  if (!scores || scores.bytes < bytes / 4) return;
  // The user of `transformer` has no line that calls attention.
  const isTransformer = profile.layers?.some(({ name }) => name === "blocks.0.attention");
  const remedy = isTransformer
    ? 'Give transformer { attention: "fused" }'
    : "Use the fused attention(q, k, v)";
  return finding(
    "plain-attention",
    scores.sourceLine,
    `Attention's scores, [${scores.operand.shape.join(", ")}], take ${formatBytes(bytesOf(scores.operand))} each time, ` +
      `and the ops on them move ${formatShare(scores.bytes / bytes)} of all bytes. ` +
      `${remedy}, whose memory grows with the length and not with its square.`,
  );
});

export const unfusedOps = onBusyCard(({ msOf, busyMs }, evidence) => {
  const { profile, lines } = evidence;
  const ops = profile.ops.filter(({ name }) => isElementwise(name));
  const [calls, ms] = [sum(ops, (op) => op.calls), msOf(isElementwise)];
  const areChained = calls >= MIN_CHAIN && ops.length > 1;
  if (!areChained || ms < busyMs / 3 || isCompiled(evidence) || foundAny(evidence, "plain-attention")) return;
  return finding(
    "unfused-ops",
    greatest(lines, (line) => line.elementwiseBytes)!.sourceLine,
    `${plural(calls, "element-wise op")} took ${timeShare(profile, ms)}, and each reads and writes whole tensors. ` +
      "Put the step in compile(), which fuses a chain of them into one pass over memory.",
  );
});

export const unalignedSize = onBusyCard(({ card, arithmetic: { unaligned, products } }, evidence) => {
  if (!card.hasTensorCores || !unaligned || unaligned.flops < products.total / 10) return;
  if (foundAny(evidence, "small-batch")) return;
  const { length, flops, sourceLine } = unaligned;
  return finding(
    "unaligned-size",
    sourceLine,
    `${formatShare(flops / products.total)} of the products' FLOPs have a size, such as ${formatCount(length)}, ` +
      `that is no multiple of ${ALIGNMENT}, so they get slower kernels. Pad it to ${formatCount(PADDING * Math.ceil(length / PADDING))}.`,
  );
});
