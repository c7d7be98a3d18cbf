import { describeDevice, type DeviceInfo } from "../../devices";
import { readCard } from "../../hardware/nvidia";
import type { MemoryEvent } from "../../devices/observer";
import { positionOf, type SourceLine } from "../../session/position";
import { cardsIn, caveatOf } from "../../shared/profile/labels";
import type { DeviceRow, MemoryTotal } from "../../shared/profile";
import { ArithmeticTally } from "./arithmetic";
import { LinkTally } from "./link-tally";
import type { MemoryUse } from "./memory/use";
import type { OpTally } from "./tallies";
import { KINDS } from "../../devices/catalogue/kinds";
import type { Basis } from "../../core/time-model";
import { estimatePower } from "../../costs/card-model";
import { findCard } from "../../costs/cards";
import { knownDevices } from "../../devices/device";

/** NVML's energy counter moves in steps of up to this long. */
const MIN_ENERGY_MS = 100;

export function readBasis(name: string): Record<Basis, number> | undefined {
  const model = knownDevices.get(name)?.engine?.timeModel;
  return model && { ...model.msByBasis };
}

/** One device's part in a recording. */
export class DeviceTally {
  readonly info: DeviceInfo;
  /** False where an op blocks the host until it is done. */
  readonly queued: boolean;
  readonly isModelled: boolean;
  readonly ops = new Map<string, OpTally>();
  readonly arithmetic = new ArithmeticTally();
  readonly links = new LinkTally();
  /** Absent until one of its ops is timed. */
  busyMs?: number;
  /** Whether it took part in a copy or a wait, or its memory changed. */
  isTouched = false;
  private liveBytes: number;
  private peakBytes: number;
  private peakSourceLine: SourceLine = 0;
  private peakMs = 0;
  private readonly startJoules?: number;
  private readonly startBasis?: Record<Basis, number>;

  constructor(
    readonly name: string,
    private readonly startBytes: number,
    /** Complete once the recording has stopped. */
    readonly use: MemoryUse,
    startBasis?: Record<Basis, number>,
  ) {
    this.info = describeDevice(name);
    this.queued = !KINDS[this.info.kind].isHost && !this.info.javascript;
    this.isModelled = this.info.modelled !== undefined;
    this.liveBytes = this.peakBytes = startBytes;
    this.startJoules = this.readJoules();
    this.startBasis = startBasis;
  }

  changeMemory({ liveBytes, sourceLine }: MemoryEvent, ms: number): void {
    this.isTouched = true;
    this.liveBytes = liveBytes;
    if (liveBytes > this.peakBytes) {
      this.peakBytes = liveBytes;
      this.peakSourceLine = sourceLine;
      this.peakMs = ms;
    }
  }

  /** `isInGroup` says that a group's row has this card's idle power. */
  finish(wallMs: number, isInGroup: boolean, cardLoad?: number): DeviceRow {
    const { name, simulated } = this.info;
    const joules = (this.readJoules() ?? NaN) - (this.startJoules ?? NaN);
    return {
      name,
      simulated,
      caveat: caveatOf(this.info),
      memory: this.finishMemory(),
      utilisation: this.busyMs === undefined ? undefined : Math.min(1, this.busyMs / wallMs),
      cardLoad,
      energyJoules:
        this.estimateJoules(wallMs, isInGroup) ??
        (joules > 0 && wallMs >= MIN_ENERGY_MS ? joules : undefined),
    };
  }

  private finishMemory(): MemoryTotal {
    const { startBytes, peakBytes, liveBytes } = this;
    const { limitBytes, totalBytes, kind } = describeDevice(this.info.name);
    return {
      startBytes,
      peakBytes,
      endBytes: liveBytes,
      peakAt: peakBytes > startBytes ? { ...positionOf(this.peakSourceLine), ms: this.peakMs } : undefined,
      split: this.use.split,
      limitBytes: limitBytes ?? (KINDS[kind].isHost ? undefined : totalBytes),
    };
  }

  /** A modelled card's time in this recording, by how well the model is founded. */
  msByBasis(): Record<Basis, number> | undefined {
    const total = readBasis(this.info.name);
    const since = (basis: Basis): number => total![basis] - (this.startBasis?.[basis] ?? 0);
    return total && { fitted: since("fitted"), scaled: since("scaled"), assumed: since("assumed") };
  }

  private estimateJoules(wallMs: number, isInGroup: boolean): number | undefined {
    if (!this.info.modelled || this.busyMs === undefined) return undefined;
    const { busyWatts, idleWatts } = estimatePower(findCard(this.info.modelled));
    const busyMs = Math.min(wallMs, this.busyMs);
    const eachCard = (busyWatts - idleWatts) * busyMs + (isInGroup ? 0 : idleWatts * wallMs);
    return (cardsIn(this.info.name) * eachCard) / 1e3;
  }

  private readJoules(): number | undefined {
    return this.info.uuid ? readCard(this.info.uuid).energyJoules : undefined;
  }
}
