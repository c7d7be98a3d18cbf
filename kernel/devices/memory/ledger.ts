// The exact bytes of live tensors on each device. Memory is counted by buffer, since views share one.
import { gaugeMemory } from "../../session/gauges";
import { cursor, type SourceLine } from "../../session/position";
import { onHostMemory } from "../announce";
import type { Device } from "../device";
import { observers } from "../observer";

let allocations = 0;

export class Allocation {
  readonly serial = ++allocations;
  readonly sourceLine: SourceLine;
  /** Inside `compile`: the op that fills it has not been launched. */
  readonly isDeferred: boolean = false;
  /**
   * On a group, if the cards hold different values: each its `own`, or ones that stand for their `mean`, as the
   * running statistics of a batch norm do.
   */
  spread: "own" | "mean" | undefined;
  /** Set when a profile sees an op read it as a variable's. */
  isWeight = false;
  private users = 0;
  private holders = 0;

  constructor(
    readonly device: Device,
    private readonly buffer: unknown,
    readonly bytes: number,
    /** The serial of the launch that fills it, or 0 if it is already filled. */
    readonly launch = 0,
    sourceLine: SourceLine = cursor.sourceLine,
  ) {
    this.sourceLine = sourceLine;
  }

  /** The storages and the holders that keep it. */
  get sharers(): number {
    return this.users + this.holders;
  }

  retain(_user?: object): void {
    if (this.users++ === 0) this.count(this.bytes);
  }

  release(): void {
    if (--this.users > 0) return;
    this.count(-this.bytes);
    if (this.holders === 0) this.free();
  }

  /** Keeps the buffer without counting it. */
  hold(): void {
    this.holders++;
  }

  letGo(): void {
    if (--this.holders === 0 && this.users === 0) this.free();
  }

  protected free(): void {
    const { engine } = this.device;
    if (observers.length === 0) engine!.release(this.buffer);
    else onHostMemory(this.bytes, () => engine!.release(this.buffer));
  }

  private count(change: number): void {
    const { device } = this;
    const liveBytes = (device.liveBytes += change);
    if (liveBytes > device.peakBytes) device.peakBytes = liveBytes;
    gaugeMemory(device.name, liveBytes);
    if (observers.length === 0) return;
    const event = {
      device: device.name,
      change,
      liveBytes,
      sourceLine: this.sourceLine,
      serial: this.serial,
    };
    for (const observer of observers) observer.memory?.(event);
  }
}
