// Finds what each buffer is used for. That shows only after it was made: a gradient is what the backward pass leaves,
// and a weight is what a variable is given. So changes wait in a log, and are added to the curves later.

import { sum } from "d3-array";
import { recording } from "../../../devices/dispatch/recording";
import { RecentMap } from "../../../devices/memory/recent-map";
import { Storage } from "../../../devices/memory/storage";
import { tensorRecords } from "../../../devices/memory/tensors";
import type { MemoryEvent } from "../../../devices/observer";
import type { Interval } from "../../../engines/modelled/links";
import type { CompiledGraph } from "../../../graph/cache";
import type { GraphEvent } from "../../../graph/run";
import { bytesOf } from "../../../core/formats";
import type { Value } from "../../../core/engine";
import { cacheVariables, origin, type OriginEvent } from "../../../session/origin";
import { allVariables, changes, optimizerState } from "../../../tfjs/backend/inspect";
import { isTaping } from "../../../tfjs/backend/taping";
import { Changes } from "./changes";
import { MemoryUse, type Use } from "./use";
import { describeWorkspace, type Level, type Workspace } from "./workspace";

const MAX_WAITING = 40_000;
/** What a release counts towards the next scan while no variable has been made or assigned to. */
const QUIET_SHARE = 1 / 32;

/** A variable on one device. During an update it has two buffers, of which only the older is the weight. */
interface Owner {
  use: Use;
  counted?: { use: Use; bytes: number };
  buffers: Block[];
}

interface Block {
  /** The buffer's serial. */
  id: number;
  device: string;
  bytes: number;
  use?: Use;
  owner?: Owner;
  /** What it was added to the totals as. */
  counted?: Pick<Block, "use" | "owner">;
  /** The backward pass that is running has made it, and not freed it. */
  isOfBackward: boolean;
  /** Of a compiled step's workspace: what it holds, and when its kernels run if they wait for collectives in between. */
  workspace?: { levels: Level[]; stretches?: Interval[] };
}

export class MemoryLog {
  private readonly devices = new Map<string, MemoryUse>();
  private readonly liveBytes: Record<string, number>;
  /** The live ones. */
  private readonly buffers = new RecentMap<Block>();
  private readonly owners = new Map<number, Record<string, Owner>>();
  private readonly workspaces = new WeakMap<CompiledGraph, Workspace>();
  /** All that the running backward pass has made, and how many of them are still `isOfBackward`. */
  private ofBackward: Block[] = [];
  private leftOfBackward = 0;
  /** Whether an op read a KV cache. */
  usesCache = false;
  private readonly waiting = new Changes<Block>();
  private releasesUntilScan = 0;
  private scannedAt = 0;
  private ms = 0;

  constructor(private readonly startBytes: Readonly<Record<string, number>>) {
    this.liveBytes = { ...startBytes };
    this.scanVariables();
  }

  useOf(device: string): MemoryUse {
    let use = this.devices.get(device);
    if (!use) this.devices.set(device, (use = new MemoryUse(this.startBytes[device] ?? 0)));
    return use;
  }

  change({ device, change, liveBytes, serial }: MemoryEvent, ms: number): void {
    if (change === 0) return;
    const { phase } = origin;
    if (phase === "update" || (change > 0 && phase === "forward")) this.endBackward();
    // A scan for as many releases as there are variables sees each update, at a fixed cost for an op.
    if (change < 0) this.releasesUntilScan -= this.scannedAt === changes.variables ? QUIET_SHARE : 1;
    if (change < 0 && this.releasesUntilScan <= 0) this.scanVariables();
    const known = this.buffers.get(serial);
    const buffer = known ?? newBlock(serial, device, Math.abs(change));
    if (change > 0) {
      if (!known) this.buffers.add(buffer);
      // What `compile` makes while it records an op is a constant.
      if (phase === "backward" && !recording) this.markBackward(buffer, true);
      if (phase === "backward" || isTaping()) buffer.use = "activationBytes";
    } else {
      this.buffers.delete(serial);
      // A compiled step may have run its forward pass after the tape had stopped.
      if (this.leftOfBackward > 0) buffer.use ??= "activationBytes";
      this.markBackward(buffer, false);
    }
    this.waiting.add((this.ms = ms), buffer, change > 0, liveBytes);
    if (this.waiting.length > MAX_WAITING) this.addUp(MAX_WAITING / 2);
  }

  note(event: OriginEvent): void {
    if (event.kind === "variable read") {
      this.usesCache ||= cacheVariables.has(event.variable);
      this.claim(event.variable.id);
    } else if (event.kind === "activation" && event.bytes < 0 && origin.phase !== "backward")
      this.endBackward();
  }

  /** The log ends with the step's workspace, and then its results. */
  noteStep(event: GraphEvent, stretches: Interval[] | undefined): void {
    const { graph, inputs, outputs } = event;
    const given = new Set(Object.values(inputs).map((input) => (input as Value).buffer));
    if (!this.workspaces.has(graph)) this.workspaces.set(graph, describeWorkspace(event, isTaping()));
    const { levels, results } = this.workspaces.get(graph)!;
    // Its ops free nothing, but it may have made variables.
    this.releasesUntilScan -= graph.ops.length;
    const { buffers, isLive } = this.waiting;
    let at = buffers.length - 1;
    for (let index = outputs.length - 1; index >= 0; index--) {
      const isNew = !given.has((outputs[index] as Value).buffer);
      if (!isNew || !isLive[at] || buffers[at].bytes !== bytesOf(outputs[index])) continue;
      buffers[at].use = results[index];
      this.markBackward(buffers[at], false);
      at--;
    }
    // It was taken, and then freed.
    if (at < 1 || buffers[at - 1] !== buffers[at]) return;
    buffers[at].use = undefined;
    buffers[at].workspace = { levels, stretches };
  }

  finish(): void {
    this.endBackward();
    this.scanVariables();
    this.addUp(this.waiting.length);
  }

  private endBackward(): void {
    if (this.ofBackward.length === 0) return;
    for (const buffer of this.ofBackward) {
      if (buffer.isOfBackward) this.relabel(buffer, { use: "gradientBytes" });
      this.markBackward(buffer, false);
    }
    this.ofBackward = [];
  }

  private markBackward(buffer: Block, isOfBackward: boolean): void {
    if (buffer.isOfBackward === isOfBackward) return;
    buffer.isOfBackward = isOfBackward;
    this.leftOfBackward += isOfBackward ? 1 : -1;
    if (isOfBackward) this.ofBackward.push(buffer);
  }

  private scanVariables(): void {
    const variables = allVariables();
    this.releasesUntilScan = variables.length;
    this.scannedAt = changes.variables;
    if (variables.length === 0) return;
    const state = optimizerState();
    for (const variable of variables)
      this.claim(
        variable.id,
        state.has(variable) ? "optimizerBytes" : cacheVariables.has(variable) ? "activationBytes" : undefined,
      );
    if (this.owners.size > 2 * variables.length)
      for (const id of this.owners.keys()) if (!tensorRecords.has(id)) this.owners.delete(id);
  }

  /** Labels the buffers that a variable has now. */
  private claim(id: number, use?: Use): void {
    const storage = tensorRecords.get(id)?.data;
    if (!(storage instanceof Storage)) return;
    let owners = this.owners.get(id);
    if (!owners) this.owners.set(id, (owners = {}));
    for (const { allocation, refs } of storage.metaCopies
      ? [storage, ...storage.metaCopies.values()]
      : [storage]) {
      const { device, bytes, serial, isDeferred } = allocation;
      const owner = (owners[device.name] ??= { use: "weightBytes", buffers: [] });
      if (use) owner.use = use;
      const buffer = this.buffers.get(serial);
      if (buffer && !buffer.owner) this.relabel(buffer, { owner });
      if (buffer || isDeferred || refs <= 0 || bytes === 0) continue;
      // It is older than the recording.
      this.buffers.add(newBlock(serial, device.name, bytes, owner));
      this.waiting.add(this.ms, this.buffers.get(serial)!, true);
    }
  }

  private relabel(buffer: Block, label: Pick<Block, "use" | "owner">): void {
    Object.assign(buffer, label);
    if (buffer.counted) this.waiting.add(this.ms, buffer, true);
  }

  /** Moves the oldest changes from the log to the curves. */
  private addUp(count: number): void {
    const { waiting } = this;
    for (let index = 0; index < count; index++) {
      const [ms, buffer, isLive] = [waiting.ms[index], waiting.buffers[index], waiting.isLive[index]];
      const { device, bytes, workspace } = buffer;
      if (!Number.isNaN(waiting.liveBytes[index])) this.liveBytes[device] = waiting.liveBytes[index];
      const use = this.useOf(device);
      recount(use, buffer, isLive);
      if (workspace && isLive) {
        const stretches = workspace.stretches ?? [{ start: ms, end: waiting.ms[index + 1] }];
        addLevels(use, workspace.levels, this.liveBytes[device] - bytes, stretches);
      } else use.sample(ms, this.liveBytes[device]);
    }
    waiting.dropOldest(count);
  }
}

/** With every field, so that all have one layout. */
function newBlock(id: number, device: string, bytes: number, owner?: Owner): Block {
  return {
    id,
    device,
    bytes,
    use: undefined,
    owner,
    counted: undefined,
    isOfBackward: false,
    workspace: undefined,
  };
}

function recount(totals: MemoryUse, buffer: Block, isLive: boolean): void {
  const { counted, use, owner, bytes } = buffer;
  if (counted?.owner) setBuffers(totals, counted.owner, (all) => all.filter((other) => other !== buffer));
  else if (counted?.use) totals.change(counted.use, -bytes);
  buffer.counted = isLive ? { use, owner } : undefined;
  if (isLive && owner) setBuffers(totals, owner, (all) => [...all, buffer]);
  else if (isLive && use) totals.change(use, bytes);
}

function setBuffers(totals: MemoryUse, owner: Owner, edit: (buffers: Block[]) => Block[]): void {
  if (owner.counted) totals.change(owner.counted.use, -owner.counted.bytes);
  owner.buffers = edit(owner.buffers);
  owner.counted = { use: owner.use, bytes: owner.buffers[0]?.bytes ?? 0 };
  totals.change(owner.use, owner.counted.bytes);
}

function addLevels(totals: MemoryUse, levels: Level[], baseBytes: number, stretches: Interval[]): void {
  for (const { start, bytes, gradientBytes, activationBytes } of levels) {
    const add = (sign: number): void => {
      totals.change("gradientBytes", sign * gradientBytes);
      totals.change("activationBytes", sign * activationBytes);
    };
    add(1);
    totals.sample(timeAt(start, stretches), baseBytes + bytes);
    add(-1);
  }
}

/** When that share of the work in these stretches is done. */
function timeAt(share: number, stretches: Interval[]): number {
  let left = share * sum(stretches, ({ start, end }) => end - start);
  for (const { start, end } of stretches) {
    if (left < end - start) return start + left;
    left -= end - start;
  }
  return stretches.at(-1)!.end;
}
