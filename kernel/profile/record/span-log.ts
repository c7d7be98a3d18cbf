import { positionOf, type SourceLine } from "../../session/position";
import type { Span } from "../../shared/profile";

const MAX_KEPT = 100;

/** A span as it is reported. Most are never shown, so only those that are become a profile's. */
export interface SpanEvent {
  name: string;
  track: string;
  sourceLine: SourceLine;
  start: number;
  ms: number;
  details?: Pick<Span, "bytes" | "stream" | "from" | "to">;
  /** Of an op in a queue. */
  launchedAt?: number;
  /** The device of a launch. A loop over cards is no loop of steps. */
  target?: string;
}

export function toSpan({ name, track, start, ms, sourceLine, details }: SpanEvent): Span {
  return { name, track, start, ms, ...positionOf(sourceLine), ...details };
}

/** The first `capacity` events, and the longest of the rest. */
export class SpanLog {
  private readonly first: SpanEvent[] = [];
  private longest: SpanEvent[] = [];
  private shortestWanted = 0;
  private seen = 0;

  constructor(private readonly capacity: number) {}

  add(span: SpanEvent): void {
    const early = this.seen++ < this.capacity;
    if (!early && span.ms <= this.shortestWanted) return;
    (early ? this.first : this.longest).push(span);
    if (this.longest.length === 2 * MAX_KEPT) this.prune();
  }

  finish(): { spans: Span[]; omittedSpans: number } {
    if (this.longest.length > MAX_KEPT) this.prune();
    const spans = [...this.first, ...this.longest].sort((a, b) => a.start - b.start).map(toSpan);
    return { spans, omittedSpans: this.seen - spans.length };
  }

  private prune(): void {
    this.longest = this.longest.sort((a, b) => b.ms - a.ms).slice(0, MAX_KEPT);
    this.shortestWanted = this.longest.at(-1)!.ms;
  }
}
