// Adds the dispatcher's events to tallies. This runs for every op, so it does nothing else.

import { isCollective } from "../../core/collectives";
import type {
  CollectiveEvent,
  InternalCopyEvent,
  MemoryEvent,
  Observer,
  OpEvent,
  OpNote,
  TransferEvent,
  WaitEvent,
} from "../../devices/observer";
import { BatchReader, SMALL_BATCH } from "../../costs/batches";
import { isVariableData } from "../../tfjs/backend/inspect";
import { cursor, type SourceLine } from "../../session/position";
import { clip } from "../../shared/format/escape";
import { cardsIn, modelledCardOf } from "../../shared/profile/labels";
import type { MarkRow } from "../../shared/profile";
import { type CostedOp, isProduct } from "./arithmetic";
import { CompiledSteps, isCompiledStep } from "./compiled-steps";
import { CopyTally } from "./copy-tally";
import { Costs, type Payer } from "./costs";
import { DeviceTally, readBasis } from "./device-tally";
import { Marks } from "./marks";
import { timeOfChange } from "./memory/card-time";
import { MemoryLog } from "./memory/log";
import { Spans } from "./spans";
import { addCopy, LineTally, OpTally, type ShapeTally } from "./tallies";
import { now } from "../../session/clock";
import { findCost } from "../../costs/ops";
import { knownDevices } from "../../devices/device";
import { productModeOn } from "../../devices/selection";
import type { Interval } from "../../engines/modelled/links";
import { ModelledQueue } from "../../engines/modelled/queue";
import type { CompiledGraph } from "../../graph/cache";
import { origin } from "../../session/origin";

/** FLOPs and bytes together. Any device does this much in less time than a launch takes. */
const TINY_OP_WORK = 50_000;

export interface RecorderOptions {
  timesOps?: boolean;
  waitsForOps?: boolean;
  /** Also keep a long log of events, for a trace file. */
  traced?: boolean;
}

/** What an op's time is added to, once the device reports it. */
interface OpTallies extends OpNote {
  device: DeviceTally;
  op: OpTally;
  line: LineTally;
  shape: ShapeTally | undefined;
  marks: readonly MarkRow[];
  payer: Payer | undefined;
  /** From the start of the recording. */
  launchedAt: number;
  /** When its kernels run, if they wait for collectives in between. */
  stretches: Interval[] | undefined;
}

export class Recorder implements Observer {
  readonly timesOps: boolean;
  readonly waitsForOps: boolean;
  readonly devices = new Map<string, DeviceTally>();
  readonly lines = new Map<SourceLine, LineTally>();
  readonly marks = new Marks();
  readonly memoryLog: MemoryLog;
  readonly copies = new CopyTally();
  readonly waits = { count: 0, ms: 0 };
  readonly otherWaits = { count: 0, ms: 0 };
  readonly setups = new Map<string, number>();
  readonly spans: Spans;
  /** Absent where only totals are wanted, and no op is timed. */
  readonly costs?: Costs;
  readonly steps?: CompiledSteps;
  /** Time in ops that blocked the host. */
  computeMs = 0;
  /** The serial of the first buffer made during the recording. */
  firstSerial = Infinity;
  origin = now();
  /** Set when the clock stops; op times may still arrive. */
  ended = false;

  private readonly startBasis: Map<string, ReturnType<typeof readBasis>>;
  private readonly batches = new BatchReader(isVariableData);
  private readonly graphOps = new WeakMap<CompiledGraph, CostedOp[]>();
  private launchedSinceWait = false;
  /** Most events are on the device and the line of the one before. */
  private latestDevice?: DeviceTally;
  private latestLine?: LineTally;

  constructor(
    private readonly startBytes: Readonly<Record<string, number>>,
    { timesOps = true, waitsForOps = false, traced = false }: RecorderOptions,
  ) {
    this.startBasis = new Map(Object.keys(startBytes).map((name) => [name, readBasis(name)]));
    this.memoryLog = new MemoryLog(startBytes);
    this.timesOps = timesOps;
    this.waitsForOps = waitsForOps;
    if (timesOps) this.steps = new CompiledSteps((this.costs = new Costs(this.marks)));
    this.spans = new Spans(this, traced);
  }

  device(name: string): DeviceTally {
    if (this.latestDevice?.name === name) return this.latestDevice;
    let device = this.devices.get(name);
    if (!device)
      this.devices.set(
        name,
        (device = new DeviceTally(
          name,
          this.startBytes[name] ?? 0,
          this.memoryLog.useOf(name),
          this.startBasis.get(name),
        )),
      );
    return (this.latestDevice = device);
  }

  line(sourceLine: SourceLine): LineTally {
    if (this.latestLine?.sourceLine === sourceLine) return this.latestLine;
    let line = this.lines.get(sourceLine);
    if (!line) this.lines.set(sourceLine, (line = new LineTally(sourceLine)));
    return (this.latestLine = line);
  }

  op(event: OpEvent): void {
    const { name, sourceLine, launchMs } = event;
    const device = this.device(event.device);
    let op = device.ops.get(name);
    if (!op) device.ops.set(name, (op = new OpTally(clip(name, 80), event.device)));
    const flops = event.flops ?? op.cost.flops(event);
    const bytes = event.bytes ?? op.cost.bytes(event);
    op.calls++;
    op.launchMs += launchMs;
    op.flops += flops;
    op.bytes += bytes;
    const shape = op.findShape(sourceLine, flops + bytes);
    shape?.host.add(launchMs);
    const line = this.line(sourceLine);
    line.ops++;
    if (flops + bytes <= TINY_OP_WORK && event.flops === undefined) line.tinyOps++;
    line.launchMs += launchMs;
    if (op.isElementwise) line.elementwiseBytes += bytes;
    if (this.timesOps) this.countArithmetic(event, device, op, flops, bytes);
    const batch = op.hasBatch && event.flops === undefined ? this.batches.read(event) : undefined;
    if (batch !== undefined) countBatch(line, batch);
    if (isCompiledStep(event)) for (const each of this.steps?.batchesOf(event) ?? []) countBatch(line, each);
    if (event.fallback) countFallback(line, event);
    const marks = this.marks.openAt(event.start);
    for (const mark of marks) mark.ops++;
    if (device.queued) this.spans.launch(op.name, event);
    this.launchedSinceWait = true;
    const payer = isCompiledStep(event) ? this.steps?.charge(event) : this.costs?.charge(flops, marks);
    // Its time is on the links, and comes with `collective`.
    if (device.isModelled && isCollective(name)) return;
    const [launchedAt, stretches] = [event.start - this.origin, findStretches(event)];
    const next = event.notes;
    event.notes = {
      observer: this,
      next,
      device,
      op,
      line,
      shape,
      marks,
      payer,
      launchedAt,
      stretches,
    } as OpTallies;
  }

  opTimed(event: OpEvent, start: number, ms: number): void {
    let note = event.notes;
    while (note && note.observer !== this) note = note.next;
    if (!note) return; // It was launched before the recording began.
    const { device, op, line, shape, marks, payer, launchedAt, stretches } = note as OpTallies;
    payer?.addTime(ms);
    op.timedCalls++;
    op.ms += ms;
    line.deviceMs = (line.deviceMs ?? 0) + ms;
    for (const mark of marks) mark.deviceMs = (mark.deviceMs ?? 0) + ms;
    if (!event.fallback || !device.queued) device.busyMs = (device.busyMs ?? 0) + ms;
    if (device.queued && !event.fallback) {
      line.queuedMs += ms;
      shape?.queue.add(ms);
    } else {
      this.computeMs += Math.min(ms, event.launchMs);
    }
    const { sourceLine } = event;
    const track = event.fallback ? "host" : op.device;
    const span = {
      name: op.name,
      track,
      sourceLine,
      start,
      ms,
      launchedAt: device.queued ? launchedAt : undefined,
    };
    this.spans.op(span, stretches);
  }

  collective(event: CollectiveEvent): void {
    const { name, sourceLine, ms, exposedMs, cards, basis } = event;
    const device = this.device(event.device);
    device.links.add(event);
    device.isTouched = true;
    // One that was measured is an op like any other.
    if (!basis) return;
    // Separate cards each announce it.
    this.line(sourceLine).linkMs += (exposedMs * cardsIn(event.device)) / cards;
    const op = device.ops.get(name);
    if (op && op.timedCalls < op.calls) {
      op.timedCalls++;
      op.ms += ms;
    }
    this.spans.collective(event);
  }

  copyArrived(device: string, exposedMs: number): void {
    this.device(device).links.exposedCopyMs += exposedMs;
  }

  transfer(event: TransferEvent): void {
    const { direction, from, to, bytes, sourceLine, start, ms, small, implicit, launchMs } = event;
    const line = this.line(sourceLine);
    line.copyMs += launchMs ?? ms;
    // A copy alone makes a modelled card part of the profile.
    if (modelledCardOf(from)) this.device(from);
    if (direction !== "h2d") this.touch(from);
    if (implicit) {
      addCopy(line.implicit, bytes, ms);
      line.implicitRoute ||= `from ${from} to ${to}`;
    }
    this.copies.add(event, start + ms - this.origin);
    if (small) return;
    line.copies++;
    line.copied[direction] += bytes;
    for (const mark of this.marks.open) {
      if (direction !== "d2d") mark[`${direction}Bytes`] += bytes;
    }
    this.spans.transfer(event);
    if (launchMs === undefined) return;
    line.linkMs += ms;
    line.queuedCopyMs += ms - launchMs;
  }

  internalCopy(event: InternalCopyEvent): void {
    const { direction, bytes, sourceLine, ms } = event;
    this.line(sourceLine).copyMs += ms;
    addCopy(this.copies.internal[direction], bytes, ms);
    this.spans.internalCopy(event);
  }

  wait({ cause, device, sourceLine, start, ms, opsMs = 0 }: WaitEvent): void {
    if (cause === "read") this.touch(device);
    const line = this.line(sourceLine);
    line.inputOpsMs += opsMs;
    if (cause === "input") line.inputMs += ms - opsMs;
    else line.waitMs += ms;
    if (cause === "read" || cause === "synchronize") {
      this.waits.count++;
      this.waits.ms += ms;
      line.waits++;
      if (this.launchedSinceWait) line.stalls++;
      this.launchedSinceWait = false;
    } else if (cause !== "input" && cause !== "sync-mode") {
      this.otherWaits.count++;
      this.otherWaits.ms += ms;
    }
    this.spans.onHost(`wait: ${cause}`, sourceLine, start, ms);
  }

  memory(event: MemoryEvent): void {
    const { change, serial, sourceLine } = event;
    const ms = timeOfChange(event) - this.origin;
    this.device(event.device).changeMemory(event, ms);
    this.memoryLog.change(event, ms);
    this.copies.uploads.changeMemory(serial, change);
    if (change > 0) {
      this.firstSerial = Math.min(this.firstSerial, serial);
      const line = this.line(sourceLine);
      line.allocatedBytes += change;
      line.liveBuffers++;
    } else if (change < 0 && serial >= this.firstSerial) {
      this.line(sourceLine).liveBuffers--;
    }
  }

  setup(what: string, sourceLine: SourceLine, start: number, ms: number): void {
    this.line(sourceLine).setupMs += ms;
    this.setups.set(what, (this.setups.get(what) ?? 0) + ms);
    this.spans.onHost(what, sourceLine, start, ms);
  }

  /** Time that only profiling costs is cut out of the recording. */
  overhead(_start: number, ms: number): void {
    if (this.ended) return;
    this.origin += ms;
    this.line(cursor.sourceLine).overheadMs += ms;
    for (const mark of this.marks.open) mark.ms -= ms;
  }

  private countArithmetic(
    event: OpEvent,
    { arithmetic }: DeviceTally,
    { isProduct, precisions }: OpTally,
    flops: number,
    bytes: number,
  ): void {
    const { sourceLine } = event;
    const known = knownDevices.get(event.device);
    const setting = known && productModeOn(known);
    if (!isCompiledStep(event))
      return precisions.add(
        arithmetic.add({ op: event, isProduct, flops, bytes }, setting, origin, sourceLine),
        flops,
      );
    const since = ({ start, end }: Interval): Interval => ({
      start: start - this.origin,
      end: end - this.origin,
    });
    this.memoryLog.noteStep(event, findStretches(event)?.map(since));
    const { graph, origins } = event;
    if (!this.graphOps.has(graph)) this.graphOps.set(graph, costOps(graph));
    this.graphOps
      .get(graph)!
      .forEach((op, index) =>
        precisions.add(arithmetic.add(op, setting, origins[index], sourceLine), op.flops),
      );
  }

  private touch(name: string): void {
    const device = this.devices.get(name);
    if (device) device.isTouched = true;
  }
}

/** Call it as the op is announced, which is before its fence. */
function findStretches(event: OpEvent): Interval[] | undefined {
  const queue = isCompiledStep(event) ? knownDevices.get(event.device)?.engine?.queue : undefined;
  return queue instanceof ModelledQueue && queue.stretches.length > 1 ? queue.stretches : undefined;
}

function costOps({ ops }: CompiledGraph): CostedOp[] {
  return ops.map((node) => {
    const [op, cost] = [{ ...node, name: node.kernel }, findCost(node.kernel)];
    return { op, isProduct: isProduct(op.name), flops: cost.flops(op), bytes: cost.bytes(op) };
  });
}

function countBatch(line: LineTally, batch: number): void {
  line.batches++;
  if (batch <= SMALL_BATCH) line.smallBatches++;
  line.smallestBatch = Math.min(line.smallestBatch, batch);
}

function countFallback(line: LineTally, { name, device, fallback, launchMs }: OpEvent): void {
  const ranOn = fallback === "cpu" ? "on the CPU" : "in plain JavaScript";
  line.fallback ??= { calls: 0, ms: 0, names: new Set(), device, ranOn };
  line.fallback.calls++;
  line.fallback.ms += launchMs;
  line.fallback.names.add(name);
}
