// Turns the dispatcher's events into the spans of a timeline.

import type { CollectiveEvent, InternalCopyEvent, OpEvent, TransferEvent } from "../../devices/observer";
import type { Interval } from "../../engines/modelled/links";
import { now } from "../../session/clock";
import type { SourceLine } from "../../session/position";
import { DIRECTION_NAMES } from "../../shared/profile/labels";
import { type SpanEvent, SpanLog } from "./span-log";
import { SpanWindow } from "./span-window";

export const SPANS_IN_TRACE = 200_000;

export class Spans {
  readonly window = new SpanWindow();
  /** The long log, for a trace file. */
  readonly trace?: SpanLog;

  /** Starts count from the recording's origin, which moves as profiling's own time is cut out. */
  constructor(
    private readonly recording: { readonly origin: number },
    traced: boolean,
  ) {
    if (traced) this.trace = new SpanLog(SPANS_IN_TRACE);
  }

  /** It takes the object. */
  add(span: SpanEvent): void {
    span.start = Math.max(0, span.start - this.recording.origin);
    this.window.add(span);
    this.trace?.add(span);
  }

  onHost(name: string, sourceLine: SourceLine, start: number, ms: number): void {
    this.add({ name, track: "host", sourceLine, start, ms });
  }

  launch(name: string, { sourceLine, start, launchMs: ms, device: target }: OpEvent): void {
    this.add({ name: `launch ${name}`, track: "host", sourceLine, start, ms, target });
  }

  /** `stretches` are when its kernels run, if they wait for collectives in between. */
  op(span: SpanEvent, stretches: Interval[] | undefined): void {
    if (!stretches) return this.add(span);
    for (const { start, end } of stretches) this.add({ ...span, start, ms: end - start });
  }

  collective({ name, device, sourceLine, start, ms, bytes }: CollectiveEvent): void {
    this.add({ name, track: device, sourceLine, start, ms, details: { bytes, stream: "links" } });
  }

  transfer({ direction, from, to, bytes, sourceLine, start, ms, launchMs }: TransferEvent): void {
    const name = `copy ${DIRECTION_NAMES[direction]}`;
    const isQueued = launchMs !== undefined;
    if (isQueued) this.onHost(`launch ${name}`, sourceLine, now() - launchMs, launchMs);
    const details: SpanEvent["details"] = isQueued ? { bytes, stream: "links", from, to } : { bytes };
    this.add({ name, track: "copies", sourceLine, start, ms, details });
  }

  internalCopy({ direction, bytes, sourceLine, start, ms }: InternalCopyEvent): void {
    const name = `internal copy ${DIRECTION_NAMES[direction]}`;
    this.add({ name, track: "copies", sourceLine, start, ms, details: { bytes } });
  }
}
