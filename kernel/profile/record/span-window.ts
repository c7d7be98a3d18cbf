// Chooses a stretch of a run in which every event is kept, so that a gap in a lane is a real gap.

import { range } from "d3-array";
import { DIRECTION_NAMES } from "../../shared/profile/labels";
import { overlaps } from "../../shared/charts/lanes";
import type { Span, TimeWindow } from "../../shared/profile";
import { type SpanEvent, SpanLog, toSpan } from "./span-log";
import { findStepStarts } from "./steps";
import { watchUpdates } from "./updates";

/** The stretch is chosen from about this many of the first events. */
const MAX_CANDIDATES = 12_000;
export const MAX_IN_WINDOW = 1000;
/** A run of up to this many events is shown whole, even if it has steps. */
const SHORT_RUN = 300;
const MAX_STEPS = 4;
/** How many times as fast as the device the host may go through a step, and still set its start. */
const MAX_LEAD = 10;
const ROUNDING_MS = 1e-6;

type Stretch = Omit<TimeWindow, "devices">;

/** Spans that are alike reach the same map. That is faster than making a key of text for each. */
type Kind = Map<unknown, Kind>;

interface Candidate {
  span: SpanEvent;
  /** How many updates had been made when it was reported. */
  updates: number;
}

export class SpanWindow {
  private candidates: Candidate[] = [];
  /** Every event that starts before this is a candidate, however late it is reported. */
  private cutoff = Infinity;
  private latest = 0;
  private readonly longest = new SpanLog(0);

  constructor(private readonly countUpdates = watchUpdates()) {}

  add(span: SpanEvent): void {
    const { start } = span;
    this.longest.add(span);
    if (start >= this.cutoff) return;
    this.latest = Math.max(this.latest, start);
    const count = this.candidates.push({ span, updates: this.countUpdates() });
    if (count === MAX_CANDIDATES) this.cutoff = Math.min(this.cutoff, this.latest);
    // Late events can double the count, since each queued op follows its launch.
    else if (count > 2 * MAX_CANDIDATES) {
      this.cutoff = this.candidates.sort(bySpanStart)[MAX_CANDIDATES].span.start;
      this.candidates = this.candidates.filter(({ span }) => span.start < this.cutoff);
    }
  }

  /** `isOp` tells an op that the host ran itself from a queued one. */
  finish(
    wallMs: number,
    isOp: (span: SpanEvent) => boolean,
  ): { spans: Span[]; omittedSpans: number; window: Stretch } {
    const candidates = this.candidates.filter(({ span }) => span.start < this.cutoff).sort(bySpanStart);
    const all = candidates.map(({ span }) => span);
    const starts = followQueue(candidates, findStepTimes(candidates, isOp));
    const whole = { start: 0, end: Math.min(wallMs, this.cutoff) };
    const steps = all.length > SHORT_RUN ? chooseSteps(all, starts) : undefined;
    const window = steps ?? shorten(all, whole);
    const longest = this.longest.finish();
    const seen = longest.spans.length + longest.omittedSpans;
    const spans =
      seen === all.length && seen <= MAX_IN_WINDOW
        ? all.map(toSpan)
        : [
            ...all.filter((span) => overlaps(span, window)).map(toSpan),
            ...longest.spans.filter((span) => !overlaps(span, window)),
          ].sort(byStart);
    const stepStarts = starts.filter((start) => start >= window.start && start < window.end);
    return {
      spans,
      omittedSpans: seen - spans.length,
      window: stepStarts.length > 0 ? { ...window, stepStarts } : window,
    };
  }
}

function byStart(a: { start: number }, b: { start: number }): number {
  return a.start - b.start;
}

function bySpanStart(a: Candidate, b: Candidate): number {
  return byStart(a.span, b.span);
}

/** When each step starts. Work that is done only twice is not taken for a loop. */
function findStepTimes(all: Candidate[], isOp: (span: SpanEvent) => boolean): number[] {
  // Waits and reads are left out, because a loop may have them in only some of its steps.
  const upload = `copy ${DIRECTION_NAMES.h2d}`;
  const work = all.filter(
    ({ span }) =>
      span.name === upload || (span.track === "host" && span.name.startsWith("launch ")) || isOp(span),
  );
  const kinds: Kind = new Map();
  const starts = findStepStarts(
    work.map(({ span }) => narrow(narrow(narrow(kinds, span.sourceLine), span.target), span.name)),
    work.flatMap(({ updates }, index) => (updates > work[index - 1]?.updates ? index : [])),
  );
  return starts.length < 3 ? [] : starts.map((index) => work[index].span.start);
}

function narrow(kind: Kind, key: unknown): Kind {
  return kind.get(key) ?? kind.set(key, new Map()).get(key)!;
}

/**
 * The host can launch several compiled steps in microseconds, while the device is still at an earlier one. A stretch
 * of those launches would show none of their work, so the steps then start when the device gets to them.
 */
function followQueue(all: Candidate[], starts: number[]): number[] {
  // The ops are in order of their starts, so each step's first comes after that of the step before.
  let at = 0;
  const reached = starts.flatMap((start) => {
    while (at < all.length && !(all[at].span.launchedAt! >= start - ROUNDING_MS)) at++;
    return all[at]?.span.start ?? [];
  });
  const isAhead = (step: number): boolean =>
    reached[step] - reached[step - 1] > MAX_LEAD * (starts[step] - starts[step - 1]);
  return reached.length > 2 && range(reached.length - MAX_STEPS, reached.length).some(isAhead)
    ? reached
    : starts;
}

/** The last steps that fit, since the first ones are slow. If none fits, the beginning of one. */
function chooseSteps(all: SpanEvent[], starts: number[]): Stretch | undefined {
  // The last step has no next one to end it.
  const end = starts.at(-1);
  if (end === undefined) return undefined;
  for (let steps = Math.min(MAX_STEPS, starts.length - 2); steps > 0; steps--) {
    const stretch = { start: starts.at(-1 - steps)!, end, steps };
    if (shorten(all, stretch) === stretch) return stretch;
  }
  return shorten(all, { start: starts.at(-2)!, end });
}

function shorten(all: SpanEvent[], stretch: Stretch): Stretch {
  const firstExtra = all.filter((span) => overlaps(span, stretch))[MAX_IN_WINDOW];
  return firstExtra ? { start: stretch.start, end: Math.max(stretch.start, firstExtra.start) } : stretch;
}
