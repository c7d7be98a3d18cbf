// The dispatcher's events. Every op, copy, allocation and wait is announced to the observers.
// Times are on the clock of session/clock.ts. With no observer, no event is built.

import type { Collective } from "../core/collectives";
import type { Basis } from "../core/time-model";
import type { Shapes } from "../costs/ops";
import type { SourceLine } from "../session/position";

/** Do not keep its inputs. */
export interface OpEvent extends Shapes {
  device: string;
  sourceLine: SourceLine;
  start: number;
  /** How long the host was held, less any copies and waits announced from within. */
  launchMs: number;
  /** Set where the op could not run on its device, to what ran it. */
  fallback?: "cpu" | "javascript";
  /** Set where the source knows its costs better than the shapes tell. */
  flops?: number;
  bytes?: number;
  /** What observers keep until `opTimed`. It is on the event, so nothing leaks if the op is never timed. */
  notes?: OpNote;
}

/** One observer's, and then those of the others. */
export interface OpNote {
  observer: Observer;
  next: OpNote | undefined;
}

export interface TransferEvent {
  direction: "h2d" | "d2h" | "d2d";
  from: string;
  to: string;
  bytes: number;
  sourceLine: SourceLine;
  start: number;
  /** The copy alone. Waiting for its source is a `WaitEvent`. */
  ms: number;
  /** An upload of at most `SMALL_UPLOAD_BYTES`, counted apart. */
  small: boolean;
  /** An op moved a tensor that was made under another device. */
  implicit: boolean;
  /** Present if it was queued between modelled cards. It held the host only this long, and `start` may lie ahead. */
  launchMs?: number;
}

/** On one card, or on each card of a group. On a modelled card it is announced by the wait that follows it. */
export interface CollectiveEvent {
  name: Collective;
  device: string;
  cards: number;
  /** The whole buffer, as NCCL's tests count it. */
  bytes: number;
  sourceLine: SourceLine;
  start: number;
  ms: number;
  /** The part in which the card ran no kernel. */
  exposedMs: number;
  /** Absent where it was measured. It then held the host, and is also an op of that length. */
  basis?: Basis;
}

/** A copy that an op or a check needed, and the user's code did not ask for. */
export interface InternalCopyEvent extends Pick<TransferEvent, "bytes" | "sourceLine" | "start" | "ms"> {
  direction: "h2d" | "d2h";
}

export interface WaitEvent {
  device: string;
  /** `read` and `synchronize` are the user's; the rest are the cost of something else. */
  cause: "read" | "synchronize" | "copy" | "shape" | "queue-full" | "sync-mode" | "input";
  sourceLine: SourceLine;
  start: number;
  ms: number;
  /** The part of a wait for input that the loader's ops took. They are announced too. */
  opsMs?: number;
}

export interface MemoryEvent {
  device: string;
  /** Positive for an allocation, negative for a release. */
  change: number;
  /** The device's live bytes afterwards. */
  liveBytes: number;
  /** The line that made the buffer, also when it is released. */
  sourceLine: SourceLine;
  /** Rises with each allocation, so that an observer can tell which ones it saw made. */
  serial: number;
}

export interface Observer {
  /** Ask devices that can to time their ops without a barrier. */
  timesOps?: boolean;
  /** Wait for each op, so that every device can time it. */
  waitsForOps?: boolean;
  op?(event: OpEvent): void;
  /**
   * The device's own time for an op: at once on `cpu`, at the latest by the next barrier on a
   * queue, and never where it was not measured. `event` is the object that `op` received.
   */
  opTimed?(event: OpEvent, start: number, ms: number): void;
  transfer?(event: TransferEvent): void;
  collective?(event: CollectiveEvent): void;
  /** A queued copy has reached this card, which ran no kernel for `exposedMs` of it. */
  copyArrived?(device: string, exposedMs: number): void;
  internalCopy?(event: InternalCopyEvent): void;
  /** `cpu` filled, read or freed a tensor's memory, outside any op. */
  hostMemory?(bytes: number, ms: number): void;
  wait?(event: WaitEvent): void;
  memory?(event: MemoryEvent): void;
  /** Work done once: loading a library or compiling a step. */
  setup?(what: string, sourceLine: SourceLine, start: number, ms: number): void;
  /** Time spent only because of being observed, which a profile leaves out. */
  overhead?(start: number, ms: number): void;
}

export const SMALL_UPLOAD_BYTES = 64;

/** Replaced, never edited, so that it can change while being walked. */
export let observers: readonly Observer[] = [];

const flushes: (() => void)[] = [];

/** For a source that holds events back: `flush` is called before the observers change. */
export function onFlush(flush: () => void): void {
  flushes.push(flush);
}

/** Returns the function that stops observing. */
export function observe(observer: Observer): () => void {
  for (const flush of flushes) flush();
  observers = [...observers, observer];
  return () => {
    for (const flush of flushes) flush();
    observers = observers.filter((other) => other !== observer);
  };
}
