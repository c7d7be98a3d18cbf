// A card's queue is TensorFlow's CUDA stream. An event behind each launch tells how far the card has got,
// and how long each op took, without waiting for it.
import type { StreamEvents } from "../../../hardware/nvidia/events";
import { checkInterrupt } from "../../../session/interrupt";
import { MAX_UNFINISHED_LAUNCHES, MAX_UNFINISHED_MS, type Queue } from "../../../core/queue";
import type { Context, Target } from "../context";
import { NativeOp } from "../native-op";
import type { Plan } from "../plans";
import { ExecutorQueue } from "../queue";
import { now } from "../../../session/clock";

/** Tells of what the engine does besides launching. Each is given the time at which that began. */
export interface CardHooks {
  waited(start: number): void;
  copied(direction: "h2d" | "d2h", bytes: number, start: number): void;
  compiled(start: number): void;
}

interface StreamFence {
  event: unknown;
  launchedAt: number;
  /** Launches with the same key do the same work. */
  key: number;
  expectedMs: number;
  start?: number;
  end?: number;
}

/** What a kernel is taken to cost at least, until its like has been timed. */
const UNTIMED_KERNEL_MS = 25;
const MAX_TIMED = 8192;

export class CardQueue implements Queue {
  readonly hasDeviceStream = true;
  readonly target: Target;
  backlogMs = 0;
  epoch = 0;
  private failure: Error | undefined;
  private fences: StreamFence[] = [];
  private finished = 0;
  private unfinishedMs = 0;
  /** The last event that is known to have passed, and when it did. */
  private latest: { event: unknown; at: number } | undefined;
  /** Of the ops since the last fence. */
  private guessMs = 0;
  private kernels = 0;
  private launchedAt = 0;
  private mayBeBusy = false;
  private readonly timed = new Map<number, number>();
  private readonly syncDevice: NativeOp;
  /** Its thread waits for the card in place of JavaScript's. */
  private readonly waiter: ExecutorQueue;

  constructor(
    context: Context,
    device: string,
    private readonly hooks: CardHooks,
    /** Without them ops are not timed, and the backlog is a guess. */
    private readonly events?: StreamEvents,
  ) {
    this.target = context.directly(device);
    this.syncDevice = new NativeOp(this.target, "SyncDevice", {}, 0);
    this.waiter = new ExecutorQueue(context, device);
  }

  get broken(): boolean {
    return this.failure !== undefined;
  }

  get isFull(): boolean {
    this.advance(this.fences.length, false);
    const launches = this.fences.length - this.finished;
    return launches >= MAX_UNFINISHED_LAUNCHES || (launches > 1 && this.unfinishedMs > MAX_UNFINISHED_MS);
  }

  /** Call before a plan that has kernels is launched. */
  add({ costMs, kernels }: Plan): void {
    // The card is idle, so this event ties its clock to the host's.
    this.latest ??= { event: this.record(), at: now() };
    this.guessMs += costMs;
    this.kernels += kernels;
    this.mayBeBusy = true;
  }

  /** Call as a launch returns, which is about when an idle card starts on it. */
  launched(): void {
    this.launchedAt = now();
  }

  fail(error: Error): void {
    this.failure ??= error;
  }

  fence(): number {
    const event = this.kernels > 0 ? this.record() : undefined;
    if (this.broken) return 0;
    const launchedAt = this.kernels > 0 ? this.launchedAt : now();
    const key = this.guessMs + this.kernels;
    const untimedMs = Math.max(this.guessMs, this.events ? UNTIMED_KERNEL_MS * this.kernels : 0);
    const expectedMs = this.timed.get(key) ?? untimedMs;
    this.guessMs = this.kernels = 0;
    this.backlogMs += expectedMs;
    this.unfinishedMs += expectedMs;
    return this.fences.push({ event, launchedAt, key, expectedMs });
  }

  reach(fence: number): number | undefined {
    if (fence === 0) return undefined;
    if (!this.events) return NaN;
    this.advance(fence, true);
    return this.fences[fence - 1].end;
  }

  startOf(fence: number): number | undefined {
    return this.fences[fence - 1].start;
  }

  forget(): void {}

  confirm(): boolean {
    return !this.broken;
  }

  /** For a copy, which would wait anyway. Unlike a barrier, it raises no late error. */
  waitForStream(): void {
    if (!this.mayBeBusy) return;
    const start = now();
    try {
      for (let fence = this.finished + 1; this.events && fence <= this.fences.length; fence++) {
        checkInterrupt();
        this.advance(fence, true);
      }
      this.sync();
    } finally {
      this.hooks.waited(start);
    }
  }

  drain(): Error | undefined {
    this.sync();
    const { failure } = this;
    for (const { event } of [this.latest ?? { event: undefined }, ...this.fences.slice(this.finished)]) {
      if (event !== undefined) this.events!.release(event);
    }
    this.fences = [];
    this.latest = this.failure = undefined;
    this.finished = this.unfinishedMs = this.backlogMs = this.guessMs = this.kernels = 0;
    if (failure) this.epoch++;
    return failure;
  }

  async idle(): Promise<void> {
    this.advance(this.fences.length, false);
    if (this.finished < this.fences.length) await this.waiter.idle();
  }

  private sync(): void {
    if (!this.mayBeBusy) return;
    const error = this.syncDevice.execute([]);
    if (error) this.fail(error);
    this.mayBeBusy = false;
  }

  private record(): unknown {
    try {
      return this.events?.record();
    } catch (error) {
      return this.fail(error as Error);
    }
  }

  /** Times the launches that are done, up to `count` of them. */
  private advance(count: number, block: boolean): void {
    const { events } = this;
    try {
      for (; events && this.finished < count; this.finished++) {
        const fence = this.fences[this.finished];
        if (fence.event === undefined)
          fence.start = fence.end = Math.max(fence.launchedAt, this.latest?.at ?? 0);
        else if (events.isDone(fence.event, block)) this.time(fence, events);
        else return;
        this.unfinishedMs -= fence.expectedMs;
      }
    } catch (error) {
      this.fail(error as Error);
    }
  }

  private time(fence: StreamFence, events: StreamEvents): void {
    const previous = this.latest!;
    const end = previous.at + events.msBetween(previous.event, fence.event);
    events.release(previous.event);
    this.latest = { event: fence.event, at: end };
    // An idle card waits for the launch, and that is the host's time.
    const start = Math.min(end, Math.max(previous.at, fence.launchedAt));
    Object.assign(fence, { start, end });
    if (this.timed.size >= MAX_TIMED) this.timed.clear();
    this.timed.set(fence.key, end - start);
  }
}
