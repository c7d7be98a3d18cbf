// Findings about cards that work together through collectives.

import { least } from "d3-array";
import { isCollective } from "../../core/collectives";
import { CARDS_A_MACHINE } from "../../costs/card-model/links";
import { formatBytes, formatMs } from "../../shared/format/units";
import { cardsIn } from "../../shared/profile/labels";
import { cardOf } from "../peak";
import { findCommunicator } from "../record/assemble";
import type { DeviceTally } from "../record/device-tally";
import { MIN_MEASURED_MS, timeShare } from "./load";
import { type Evidence, finding, type Rule } from "./rule";

const MIN_EXPOSED_SHARE = 0.15;
/** The share of the time by which the busiest card must outlast the least busy. */
const MIN_UNEVEN_SHARE = 0.2;

export const unevenWork: Rule = (evidence) => {
  const { profile, recorder, steadyMs, sourceLine } = evidence;
  const most = findCommunicator(evidence);
  const cards = [...recorder.devices.values()].filter(
    ({ info, links }) => links.cards > 0 && cardsIn(info.name) === 1,
  );
  if (!most || cards.length < 2 || !cards.includes(most)) return [];
  const idlest = least(cards, ({ busyMs = 0 }) => busyMs)!;
  const [mostMs, leastMs] = [most.busyMs ?? 0, idlest.busyMs ?? 0];
  if (mostMs - leastMs < MIN_UNEVEN_SHARE * steadyMs) return [];
  return [
    finding(
      "uneven-work",
      idlest.links.exposedByLine.largest ?? sourceLine,
      `A collective waits for its slowest card. ${most.info.name} computes for ${formatMs(mostMs)} and ${idlest.info.name} ` +
        `for ${formatMs(leastMs)}, so it waits for ${timeShare(profile, mostMs - leastMs)}. ` +
        "Share the work so that all cards take equally long, with less for a slower card.",
    ),
  ];
};

export const exposedCommunication: Rule = (evidence) => {
  const { profile, steadyMs } = evidence;
  const tally = findCommunicator(evidence);
  if (!tally || (!profile.modelled && steadyMs < MIN_MEASURED_MS)) return [];
  const { ms, exposedMs, bytes } = tally.links.communication!;
  // Collectives that are timed by themselves have nothing to hide behind, and while the host is behind, nothing waits for them.
  const hasWork = [...tally.ops.values()].some(({ name, flops }) => flops > 0 && !isCollective(name));
  const isHostBound = profile.modelled && profile.time!.launchMs > 0.9 * steadyMs;
  if (!hasWork || isHostBound || exposedMs < MIN_EXPOSED_SHARE * steadyMs) return [];
  return [
    finding(
      "exposed-communication",
      tally.links.exposedByLine.largest!,
      `Collectives of ${formatBytes(bytes)} took ${formatMs(ms)}. For ${timeShare(profile, exposedMs)} they were exposed: no arithmetic ran beside them. ` +
        adviseOnCommunication(evidence, tally),
    ),
  ];
};

function adviseOnCommunication({ profile, steps }: Evidence, { info, links }: DeviceTally): string {
  const { collectives, cards, communication } = links;
  if (!info.modelled)
    return `On ${info.name} they are plain copies, for which the host waits. A modelled card, such as sim:a100, overlaps them.`;
  const isGroup = cardsIn(info.name) > 1;
  if (isGroup && (collectives.get("Broadcast")?.exposedMs ?? 0) > communication!.exposedMs / 2)
    return "Most of it sends the weights to the cards, in a step's first call and after any use of them outside it. Profile a later call.";
  const [scatters, gathers] = [collectives.has("ReduceScatter"), collectives.has("AllGather")];
  const isTraining = isGroup && steps > 0;
  const remedies = [
    isTraining
      ? "Give each card a larger batch, which adds arithmetic and no communication."
      : "Give each card more work for each collective, or join small tensors into one collective.",
    !isGroup && "In training, dataParallel averages gradients while the backward pass goes on.",
    isTraining &&
      !scatters &&
      "With the optimizer's accumulate, the cards communicate only once in several calls.",
    isTraining &&
      scatters &&
      ["fp32", "tf32"].includes(profile.precision ?? "") &&
      "Mixed precision halves the bytes of the weights that are gathered.",
    isTraining && gathers && `If memory allows, shard less: shard: "${scatters ? "optimizer" : "none"}".`,
    cards > CARDS_A_MACHINE
      ? `Up to ${CARDS_A_MACHINE} cards are in one machine, and need no network.`
      : !cardOf(info)!.machine.nvLink &&
        "These cards are joined by PCIe. Cards with NVLink, such as the A100 SXM, communicate many times as fast.",
  ];
  return remedies.filter(Boolean).join(" ");
}
