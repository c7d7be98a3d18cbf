import type { TransferEvent } from "../../devices/observer";
import type { Direction } from "../../shared/profile";
import { Curve } from "./curve";
import { addCopy, emptyTotal, UploadTally } from "./tallies";

/** The copies of one recording. */
export class CopyTally {
  readonly totals = { h2d: emptyTotal(), d2h: emptyTotal(), d2d: emptyTotal() };
  readonly curves: Partial<Record<Direction, Curve>> = {};
  readonly smallUploads = emptyTotal();
  readonly uploads = new UploadTally();
  readonly internal = { h2d: emptyTotal(), d2h: emptyTotal() };
  /** Their lengths added up, and the time in which any was under way. */
  readonly queued = { ms: 0, busyMs: 0 };
  private queuedUntil = 0;

  /** `end` counts from the start of the recording. */
  add({ direction, bytes, ms, small, launchMs }: TransferEvent, end: number): void {
    if (small) return addCopy(this.smallUploads, bytes, ms);
    const [total, curve] = [this.totals[direction], (this.curves[direction] ??= new Curve(0))];
    addCopy(total, bytes, ms);
    if (direction === "h2d") this.uploads.expect(bytes);
    if (launchMs === undefined) return curve.add(end, total.bytes);
    // Queued copies overlap, and need not end in the order of their launches.
    this.queued.ms += ms;
    this.queued.busyMs += Math.max(0, Math.min(ms, end - this.queuedUntil));
    this.queuedUntil = Math.max(this.queuedUntil, end);
    curve.add(this.queuedUntil, total.bytes);
  }
}
