// Turns a comparison's trials into its rows, and says what a reader must know about them.
import { sum } from "d3-array";
import { currentDevice } from "../../devices";
import { resolve } from "../../devices/catalogue/resolve";
import { deviceNotes, networkNote, traitsOf } from "../../profile/notes";
import { compact } from "../../profile/compact";
import { SPANS_IN_TRACE } from "../../profile/record/spans";
import { throughputOf } from "../../profile/run";
import { findCrossovers } from "../../shared/profile/crossovers";
import { cardsIn, firstCardOf } from "../../shared/profile/labels";
import type { ComparedRun, Comparison, Profile, RunEvents, Timeline } from "../../shared/profile";
import { type Flattened, measureDifference } from "./difference";
import { limitEvents, NO_EVENTS, SPANS_IN_COMPARISON } from "./events";
import { describeHost } from "./host";
import type { ComparePlan, SweepValue } from "./plan";
import type { Trial } from "./trial";

const BUSY_NOTE =
  "The machine was busy: other programs held the processor, so the measured times are too long by an unknown amount. " +
  "Run the cell again later, or compare only modelled cards, whose times do not depend on the machine.";
const PARTIAL_NOTE =
  "Part of the last value was too large or too deep, or could not be read, so it was not compared.";
const PRECISION_NOTE =
  "The devices ran in different precisions, because each keeps its own %device precision. For one in all, put the code in withPrecision().";
const LEAD_IN_NOTE =
  "A run that trains with dataParallel is timed right after another, which has sent out the weights and made the optimizer's state.";
const ROUNDING_NOTE = "Small differences are normal: devices add floating-point numbers in different orders.";

export class ComparisonTable {
  /** Of the last row that has one. */
  last?: Profile;
  /** For a trace file: the long log of events of each row. */
  readonly traces: Timeline[] = [];
  private readonly rows: ComparedRun[] = [];
  private readonly events: RunEvents[] = [];
  private readonly slowdowns: number[] = [];
  private isPartial = false;
  private isBusy = false;
  private hasLeadIn = false;

  constructor(private readonly plan: ComparePlan) {}

  add(value: SweepValue | undefined, trials: readonly Trial[], wasBusy: boolean): void {
    const hasMeasured = trials.some(({ isMeasured }) => isMeasured);
    this.isBusy ||= wasBusy && hasMeasured;
    let reference: Flattened | undefined;
    for (const trial of trials) {
      if (trial.outOfMemory) {
        const { name, ...traits } = traitsOf(trial.device ?? currentDevice());
        this.addRow({ device: name, ...traits, value, error: "out of memory" });
      }
      if (!trial.counted) continue;
      const { profile, trace, result, slowdown } = trial.counted;
      const hasValues = !resolve(profile.device).device.engine?.lacksValues;
      const difference = hasValues ? reference && measureDifference(reference, result) : undefined;
      this.addRow({ ...this.summarise(trial, profile), value, difference }, profile.timeline, trace);
      this.isPartial ||= difference !== undefined && (result.isPartial || reference!.isPartial);
      if (hasValues) reference ??= result;
      if (profile.modelled && hasMeasured) this.slowdowns.push(slowdown);
      this.hasLeadIn ||= trial.needsLeadIn;
      this.last = profile;
    }
  }

  finish(): Comparison {
    // The user's own values are not rounded as measurements are.
    const runs = this.rows.map((row) => ({ ...compact(row), ...(this.plan.sweep && { value: row.value }) }));
    return {
      ...(this.plan.sweep && { variable: this.plan.sweep.variable }),
      runs,
      crossovers: this.isBusy ? [] : findCrossovers(runs),
      ...(this.isBusy && { busy: true }),
      events: compact(this.events),
    };
  }

  notes(): string[] {
    const isRounded = this.rows.some(
      ({ difference }) => difference?.kind === "numeric" && difference.relative < 1e-3,
    );
    return [
      ...(this.isBusy ? [BUSY_NOTE] : []),
      ...deviceNotes(this.rows.map(({ device }) => traitsOf(device))),
      ...networkNote(this.rows),
      ...(this.hasLeadIn ? [LEAD_IN_NOTE] : []),
      ...(this.slowdowns.length > 0 ? [describeHost(this.slowdowns)] : []),
      ...(this.mixesPrecisions() ? [PRECISION_NOTE] : []),
      ...(isRounded ? [ROUNDING_NOTE] : []),
      ...(this.isPartial ? [PARTIAL_NOTE] : []),
    ];
  }

  private mixesPrecisions(): boolean {
    const rows = this.rows.filter(({ precision }) => precision);
    return rows.some((a) => rows.some((b) => a.value === b.value && a.precision !== b.precision));
  }

  private addRow(row: ComparedRun, short = NO_EVENTS, long = NO_EVENTS): void {
    const { sweep, devices, traced } = this.plan;
    const planned = (sweep?.values.length ?? 1) * (devices?.length ?? 1);
    this.rows.push(row);
    this.events.push(limitEvents(short, SPANS_IN_COMPARISON / planned));
    if (traced) this.traces.push({ ...long, ...limitEvents(long, SPANS_IN_TRACE / planned) });
  }

  private summarise({ wallMs, spread, warmUpMs }: Trial, profile: Profile): ComparedRun {
    const { cards, communication } = profile;
    const device = firstCardOf(profile.device);
    const { simulated, modelled, transfers, memory, precision, quantised, mfu, throughput } = profile;
    // The row's time is from other runs than the one that was counted.
    const speedUp = profile.wallMs / wallMs;
    const { caveat, utilisation } = profile.devices[0];
    const energyJoules = cards
      ? sum(profile.devices, (row) => row.energyJoules) || undefined
      : profile.devices[0].energyJoules;
    const price = this.plan.priceOf?.(device);
    return {
      ...{ device, simulated, modelled, caveat, wallMs, spread, warmUpMs, utilisation, energyJoules },
      ...{
        cards,
        communication,
        precision,
        quantised,
        throughput: throughput && throughputOf(throughput, wallMs),
      },
      mfu: mfu && {
        ...mfu,
        share: Math.min(1, mfu.share * speedUp),
        flopsPerSecond: mfu.flopsPerSecond * speedUp,
      },
      h2dBytes: transfers.h2d.bytes,
      d2hBytes: transfers.d2h.bytes,
      waits: profile.waits?.count,
      flops: sum(profile.ops, (op) => op.flops * cardsIn(op.device)),
      copyMs: Math.min(wallMs, profile.time!.copyMs),
      peakBytes: memory.peakBytes - memory.startBytes,
      cost: price === undefined ? undefined : (price * (cards ?? 1) * wallMs) / 3600e3,
    };
  }
}
