// What a reader must know before trusting a profile's figures.

import { sum } from "d3-array";
import { describeDevice } from "../devices";
import { cardsIn, caveatOf, listDevices, listOf, modelledCardOf } from "../shared/profile/labels";
import type { DeviceRow, Profile } from "../shared/profile";
import { CARDS_A_MACHINE } from "../costs/card-model/links";
import { findCard } from "../costs/cards";
import { formatShare, plural } from "../shared/format/units";
import type { DeviceTally } from "./record/device-tally";
import type { Recorder } from "./record/recorder";

const MAX_UNFITTED = 1 / 3;

type Traits = Pick<DeviceRow, "name" | "simulated" | "caveat">;

export function traitsOf(name: string): Traits {
  const device = describeDevice(name);
  return { name, simulated: device.simulated, caveat: caveatOf(device) };
}

export function deviceNotes(devices: readonly Traits[]): string[] {
  const modelled = devices.map(({ name }) => name).filter(modelledCardOf);
  const cards = new Set(modelled.map((name) => `the ${findCard(modelledCardOf(name)!).name}`));
  const plain = new Set(
    devices.flatMap(({ name, simulated }) => (simulated && !modelledCardOf(name) ? name : [])),
  );
  const [is, its] = plain.size > 1 ? ["are", "their"] : ["is", "its"];
  const shared = [
    modelled.length > 0 &&
      `Times on ${listDevices(modelled)} are modelled for ${listOf(cards)}, not measured. Only your own heavy JavaScript and awaits are timed on this machine.`,
    plain.size > 0 &&
      `${listDevices([...plain])} ${is} simulated: ${its} counts and bytes are real, but ${its} times are the CPU's, not a GPU's.`,
  ];
  const notes = devices.flatMap(({ name, caveat }) => [
    caveat === "software adapter" && `${name} is a software adapter: its times are the CPU's, not a GPU's.`,
    caveat === "plain JavaScript" &&
      "With no native library, ops ran in plain JavaScript: much slower, so do not compare its times.",
  ]);
  return [...new Set([...shared, ...notes].filter((note) => note !== false))];
}

/** Says so where much of a modelled card's time does not rest on measurements of that card. */
function basisNote(tallies: DeviceTally[]): string[] {
  const unfitted = tallies.flatMap((tally) => {
    const { fitted = 0, scaled = 0, assumed = 0 } = tally.msByBasis() ?? {};
    const total = fitted + scaled + assumed;
    return scaled + assumed > MAX_UNFITTED * total ? { name: tally.info.name, scaled, assumed, total } : [];
  });
  if (unfitted.length === 0) return [];
  const [scaled, assumed, total] = (["scaled", "assumed", "total"] as const).map((key) =>
    sum(unfitted, (each) => each[key]),
  );
  const names = unfitted.map(({ name }) => name);
  const cards = new Set(names.map(modelledCardOf)).size > 1 ? "those cards" : "that card";
  const parts = [
    scaled > 0 && `${formatShare(scaled / total)} is scaled from other cards`,
    assumed > 0 && `${formatShare(assumed / total)} is assumed`,
  ];
  return [
    `Much of the time on ${listDevices(names)} is not fitted to measurements of ${cards}: ${parts.filter(Boolean).join(", and ")}.`,
  ];
}

function attentionNote({ ops }: Profile): string[] {
  const passesPeak = ({ name, device, precision, flops, ms }: Profile["ops"][number]): boolean => {
    const card = name.startsWith("Attention") && precision === "fp32" && modelledCardOf(device);
    return card ? flops / ms! > findCard(card).float32Tflops * 1e9 : false;
  };
  return ops.some(passesPeak)
    ? ["Float32 attention runs on this card's Tensor Cores, so it can pass the float32 peak."]
    : [];
}

export const NETWORK_NOTE =
  "The times of communication between machines are assumed, not fitted to measurements.";

export function networkNote(runs: Pick<Profile, "cards" | "communication">[]): string[] {
  return runs.some(({ cards = 1, communication }) => communication && cards > CARDS_A_MACHINE)
    ? [NETWORK_NOTE]
    : [];
}

export function profileNotes(
  profile: Profile,
  { waitsForOps: waitedForOps, devices: tallies }: Recorder,
): string[] {
  const { devices, ops, stopped } = profile;
  const untimed = devices.filter(({ name }) => {
    const own = ops.filter((op) => op.device === name && op.bytes > 0);
    return own.length > 0 && own.every((op) => op.ms === undefined);
  });
  return [
    ...(stopped
      ? [`The code ${stopped === "failed" ? "failed" : "was interrupted"}; this is what ran until then.`]
      : []),
    ...deviceNotes(devices),
    ...devices
      .filter(({ name }) => cardsIn(name) > 1)
      .map(
        ({ name }) =>
          `${name} is ${plural(cardsIn(name), "card")} that do the same work. Its ops, FLOPs, memory and lanes are each card's.`,
      ),
    ...networkNote([profile]),
    ...attentionNote(profile),
    ...basisNote([...tallies.values()]),
    ...(stopped ? [] : untimed).map(
      ({ name }) =>
        `${name} cannot time its ops without waiting for each, so only their launches are timed. To wait: %%profile --ops`,
    ),
    ...(!waitedForOps &&
    devices.some(
      ({ name, utilisation }) => describeDevice(name).uuid !== undefined && utilisation !== undefined,
    )
      ? [
          "A card's ops are timed from the end of each launch, so an op that is shorter than its launch is reported as too short.",
        ]
      : []),
    ...(profile.breakdown?.unsplitMs === undefined
      ? []
      : [
          "A compiled step is timed as a whole, so layers and marks show its FLOPs, but not its time. A modelled card, such as sim:t4, splits the time too.",
        ]),
    ...(ops.some(({ name, device }) => name === "CompiledStep" && !modelledCardOf(device))
      ? [
          "A compiled step's activations are estimated in the peak: each counts until its last use, and fusion may need less.",
        ]
      : []),
    ...(waitedForOps ? ["--ops waited for each op, so the code ran slower than usual."] : []),
  ];
}
