// Running totals. There is one for each kind of op, line, mark and device, so their number does not
// grow with the length of a run.

import type { SourceLine } from "../../session/position";
import type { TransferTotal } from "../../shared/profile";
import { hasBatch } from "../../costs/batches";
import { findCost } from "../../costs/ops";
import type { Precision } from "../../core/formats";
import { Amounts, isElementwise, isProduct } from "./arithmetic";

const MAX_SHAPES = 64;

/** Compares the first of a series of similar calls with the rest. */
export class FirstCall {
  calls = 0;
  private firstMs = 0;
  private laterMs = 0;

  add(ms: number): void {
    if (this.calls++ === 0) this.firstMs = ms;
    else this.laterMs += ms;
  }

  /** A first call under twice the usual is within noise. */
  get excessMs(): number {
    const usual = this.laterMs / (this.calls - 1);
    return this.calls > 2 && this.firstMs > 2 * usual ? this.firstMs - usual : 0;
  }
}

/** The calls of one op that do the same amount of work. */
export class ShapeTally {
  readonly host = new FirstCall();
  readonly queue = new FirstCall();

  constructor(
    readonly sourceLine: SourceLine,
    readonly work: number,
  ) {}
}

export class OpTally {
  calls = 0;
  timedCalls = 0;
  ms = 0;
  launchMs = 0;
  flops = 0;
  bytes = 0;
  readonly shapes = new Map<number, ShapeTally>();
  readonly cost;
  readonly hasBatch;
  readonly isProduct;
  readonly isElementwise;
  /** The FLOPs of its products. */
  readonly precisions = new Amounts<Precision>();

  constructor(
    readonly name: string,
    readonly device: string,
  ) {
    this.cost = findCost(name);
    this.hasBatch = hasBatch(name);
    this.isProduct = isProduct(name);
    this.isElementwise = isElementwise(name);
  }

  findShape(sourceLine: SourceLine, work: number): ShapeTally | undefined {
    let shape = this.shapes.get(work);
    if (!shape && this.shapes.size < MAX_SHAPES)
      this.shapes.set(work, (shape = new ShapeTally(sourceLine, work)));
    return shape;
  }
}

export class LineTally {
  ops = 0;
  tinyOps = 0;
  elementwiseBytes = 0;
  launchMs = 0;
  /** Absent until one of its ops is timed. */
  deviceMs?: number;
  /** The part of `deviceMs` that ran in a queue, while the host continued. */
  queuedMs = 0;
  /** Its queued copies, and the exposed part of its collectives. They do not hold the host. */
  linkMs = 0;
  setupMs = 0;
  overheadMs = 0;
  readonly copied = { h2d: 0, d2h: 0, d2d: 0 };
  copies = 0;
  /** How long they held the host, small uploads included. */
  copyMs = 0;
  /** How much longer than that its queued copies took. */
  queuedCopyMs = 0;
  readonly implicit = emptyTotal();
  implicitRoute = "";
  /** Reads and `synchronize()`. */
  waits = 0;
  /** Those of `waits` that came after new work, and so drained the queue. */
  stalls = 0;
  /** For a device, whatever the cause. */
  waitMs = 0;
  /** For a loader, apart from its ops. */
  inputMs = 0;
  /** For a loader's ops, which are also in the `launchMs` of their lines. */
  inputOpsMs = 0;
  allocatedBytes = 0;
  /** Buffers made here during the recording and not released. */
  liveBuffers = 0;
  /** Products and convolutions, and those of them with a tiny batch. */
  batches = 0;
  smallBatches = 0;
  smallestBatch = Infinity;
  fallback?: { calls: number; ms: number; names: Set<string>; device: string; ranOn: string };

  constructor(readonly sourceLine: SourceLine) {}
}

/** How much uploaded data was on devices at once. A load keeps it all, and a loop replaces it. */
export class UploadTally {
  peakBytes = 0;
  private liveBytes = 0;
  private expectedBytes = 0;
  private readonly live = new Set<number>();

  /** An upload's buffer enters the ledger just after its copy. */
  expect(bytes: number): void {
    this.expectedBytes = bytes;
  }

  changeMemory(serial: number, change: number): void {
    if (change > 0) {
      const isUpload = change === this.expectedBytes;
      this.expectedBytes = 0;
      if (!isUpload) return;
      this.live.add(serial);
    } else if (!this.live.delete(serial)) return;
    this.liveBytes += change;
    this.peakBytes = Math.max(this.peakBytes, this.liveBytes);
  }
}

export function emptyTotal(): TransferTotal {
  return { count: 0, bytes: 0, ms: 0 };
}

export function addCopy(total: TransferTotal, bytes: number, ms: number): void {
  total.count++;
  total.bytes += bytes;
  total.ms += ms;
}
