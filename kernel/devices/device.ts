import type { Engine, Precision } from "../core/engine";
import type { Unavailable } from "../hardware/unavailable";
import { deviceLabel } from "../shared/profile/labels";
import type { Present } from "./catalogue/properties";
import type { DeviceName, DeviceKind } from "./catalogue/names";
import { KINDS, type KindRow, memberOf, probeDevice } from "./catalogue/kinds";
import { Pending } from "./faults/pending";
import type { Place } from "../costs/card-model/links";
import type { Card } from "../costs/cards";

/** One device's state. There is one of these for each name, made when it is first mentioned. */
export class Device {
  readonly name: string;
  readonly kind: DeviceKind;
  readonly row: KindRow;
  readonly isHost: boolean;
  /** Of a modelled device. */
  readonly card?: Card;
  readonly index: number;
  /** Above 1, it is a group: the cards from `index` on, which run each op together. Its figures are each card's. */
  readonly count: number;
  /** Itself, or the first card of a group. */
  readonly first: Device;
  /** With its name, as messages give it. */
  readonly label: string;
  /** Set when a tensor first needs it. */
  engine?: Engine;
  liveBytes = 0;
  /** The most that has been live. */
  peakBytes = 0;
  /** What it has, known once it is open. */
  capacityBytes = Infinity;
  /** The lower of `%device limit` and DEVICELAB_MEMORY_LIMIT. */
  limitBytes?: number;
  /** As `%device precision` left it. `precisionOn` gives the one in force. */
  lastingPrecision: Precision = "fp32";
  readonly pending = new Pending();

  constructor(private readonly parsed: DeviceName) {
    this.name = parsed.full;
    this.kind = parsed.kind;
    this.row = KINDS[parsed.kind];
    this.card = parsed.card;
    this.index = parsed.index;
    this.count = parsed.count ?? 1;
    this.first = this.count > 1 ? this.member(0) : this;
    this.isHost = this.row.isHost === true;
    this.label = deviceLabel(this.name, { simulated: this.row.simulated === true });
  }

  probe(): Present | Unavailable {
    return probeDevice(this.parsed);
  }

  member(rank: number): Device {
    return deviceNamed(memberOf(this.parsed, this.index + rank));
  }

  /** Of a modelled device. */
  get places(): Place[] {
    return Array.from({ length: this.count }, (_, rank) => ({ card: this.card!, index: this.index + rank }));
  }

  /** Its engine, started on first use. */
  open(): Engine {
    return (this.engine ??= openEngine(this));
  }
}

let openEngine: (device: Device) => Engine;

/** Engines need tfjs, which is slow to load, so they are connected only once it has been. */
export function connectEngines(open: (device: Device) => Engine): void {
  openEngine = open;
}

export const knownDevices = new Map<string, Device>();

const groups: Device[] = [];

export function deviceNamed(name: DeviceName): Device {
  let device = knownDevices.get(name.full);
  if (device) return device;
  knownDevices.set(name.full, (device = new Device(name)));
  if (device.count > 1) groups.push(device);
  return device;
}

/** A card holds its own tensors, and those of each group that it is in. For a group, this is its first card's. */
export function bytesOnCard({ first }: Device): number {
  let bytes = first.liveBytes;
  for (const { kind, card, count, liveBytes } of groups)
    if (kind === first.kind && card?.id === first.card?.id && first.index < count) bytes += liveBytes;
  return bytes;
}

export const cpu: Device = deviceNamed({ kind: "cpu", index: 0, full: "cpu" });
