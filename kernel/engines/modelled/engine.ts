// A modelled card: ops, copies and collectives on the card's clock.
import { copyTime, DRIVER_LAUNCH_MS } from "../../costs/card-model";
import { OP_MS } from "../../costs/card-model/host";
import type { Place } from "../../costs/card-model/links";
import type { Card } from "../../costs/cards";
import { withCleanup } from "../../session/cleanup";
import { now } from "../../session/clock";
import type { TimeModel } from "../../core/time-model";
import {
  bytesOf,
  copyOf,
  isNarrow,
  isQuantized,
  LITERAL_BYTES,
  NoKernelError,
  sizeOf,
  splitsBetweenCards,
  type Attrs,
  type Compiler,
  type Engine,
  type Format,
  type HostValues,
  type Inputs,
  type LaunchContext,
  type Precision,
  type Value,
  type ValueType,
  type Executable,
} from "../../core/engine";
import { findExtents, type Graph, type Node } from "../../core/graph";
import { planGraph, type GraphPlan } from "./compiler";
import { isTimed, workOnHost } from "./host";
import { book } from "./links";
import { KernelPlans, type KernelPlan } from "./plan";
import { ModelledQueue, type FinishedCollective } from "./queue";
import { CardValues, newBytes, type Modelled, type ModelledBuffer, type ValueSource } from "./values";

export interface ModelledHooks {
  /** A copy had to wait for the card, from this time on. */
  waited(start: number): void;
  communicated(collective: FinishedCollective): void;
  /** A read gave placeholders. */
  readNothing(): void;
  /** The error for a kernel that cannot run without values. */
  needsValues(kernel: string): Error;
}

const SHAPE_NEEDS_VALUES = /^(Unique|NonMaxSuppression|Sparse(?!ToDense)|Ragged|BroadcastArgs)/;

export class ModelledEngine implements Engine<ModelledBuffer> {
  readonly timeModel: TimeModel;
  readonly compiler: Compiler = {
    fuses: false,
    accepts: (node) => this.accepts(node),
    compile: (graph, _, { precision }) => this.compile(graph, precision),
  };
  readonly queue: ModelledQueue;
  readonly lacksValues: boolean;
  private readonly plans: KernelPlans;
  private readonly values: CardValues;
  private readonly card: Card;

  /** Several `places` run the same kernels at the same times, each with its own host, so one of them is modelled. */
  constructor(
    places: readonly Place[],
    private readonly device: string,
    private readonly hooks: ModelledHooks,
    private readonly source?: ValueSource,
  ) {
    [{ card: this.card }] = places;
    this.queue = new ModelledQueue(device, hooks.communicated);
    this.lacksValues = !source;
    this.plans = new KernelPlans(places);
    this.values = new CardValues(this.card, this.plans, this.queue, source);
    this.timeModel = {
      msByBasis: this.queue.msByBasis,
      launch: (kernels, frameworkMs) => this.queue.launch(kernels, frameworkMs),
      copy: (direction, bytes) => this.copy(direction, bytes),
      rounds: (precision) => source?.engine.supports(precision) ?? true,
      withoutValues: (work) => {
        this.values.timingOnly = true;
        return withCleanup(() => (this.values.timingOnly = false), work);
      },
      readyAt: (value) => (value as Modelled).buffer.readyAt,
      receive: (values, transit) => {
        this.queue.carry(transit);
        readyFrom(values as Modelled[], transit.end);
      },
      noteNoValues: hooks.readNothing,
    };
  }

  upload(values: HostValues, shape: readonly number[], dtype: ValueType): Modelled {
    const bytes = bytesOf({ shape, dtype });
    const isSmall = bytes <= LITERAL_BYTES && !isNarrow(dtype);
    this.values.checkRoom(bytes);
    if (!isSmall) this.copy("h2d", bytes);
    const inner = this.values.computer?.upload(values, shape, dtype).buffer;
    const isKnown = isSmall && !splitsBetweenCards(values, { shape, dtype });
    return this.values.own({ shape, dtype }, inner, isKnown ? copyOf(values) : undefined);
  }

  peek({ buffer }: Modelled): HostValues | undefined {
    return buffer.known;
  }

  download(value: Modelled): HostValues {
    const { buffer, shape, dtype } = value;
    if (!buffer.known && !buffer.isCheck) this.copy("d2h", bytesOf(value));
    if (buffer.inner !== undefined) return this.values.readUntimed(value);
    // Small integers may be shapes or axes, which code has to read.
    if (buffer.known && (dtype === "int32" || dtype === "string")) return copyOf(buffer.known);
    if (!this.values.timingOnly && !buffer.isCheck) this.hooks.readNothing();
    // Bytes that are all ones make every scale NaN.
    if (isQuantized(dtype)) return new Uint8Array(bytesOf(value)).fill(255);
    const length = sizeOf(shape) * (dtype === "complex64" ? 2 : 1);
    return dtype === "int32"
      ? new Int32Array(length)
      : dtype === "bool"
        ? new Uint8Array(length)
        : new Float32Array(length).fill(NaN);
  }

  /** It takes no time here, since it is the links that carry it. */
  copyFrom(value: Value, source: Engine): Modelled | undefined {
    const { shape, dtype, buffer } = value as Modelled;
    if (!(source instanceof ModelledEngine) || buffer.known) return undefined;
    return this.values.copyOf({ shape, dtype, buffer }, source.values);
  }

  release(buffer: ModelledBuffer): void {
    this.values.release(buffer);
  }

  /** The copy takes no time, since the kernel that writes over it could as well write to new memory. */
  donate(value: Modelled, isAlone: boolean): Modelled {
    return isAlone && !value.buffer.known ? value : this.values.copyOf(value, this.values);
  }

  run(kernel: string, inputs: Inputs<Modelled>, attrs: Attrs, context: LaunchContext): Modelled[] {
    if (!this.source && SHAPE_NEEDS_VALUES.test(kernel)) throw this.hooks.needsValues(kernel);
    const plan = this.plans.find(kernel, inputs, attrs, context.precision);
    context.reserve(newBytes(plan));
    const outputs = this.values.evaluate(kernel, inputs, attrs, context, plan);
    // The framework's kernels check indices as they go, so devicelab's own check takes no time.
    if (kernel === "GuardIndices") outputs[1].buffer.isCheck = true;
    let readyAt = 0;
    for (const name in inputs) readyAt = Math.max(readyAt, inputs[name].buffer.readyAt);
    if (kernel !== "GuardIndices" && isTimed) {
      if (plan.passage) workOnHost(OP_MS + DRIVER_LAUNCH_MS, this.device);
      readyAt = plan.passage
        ? this.communicate(plan.passage, readyAt)
        : this.queue.launch(plan.kernels, OP_MS, readyAt);
    }
    readyFrom(outputs, readyAt);
    return outputs;
  }

  supports(precision: Precision | Format): boolean {
    if (isQuantized(precision)) return this.source?.engine.supports(precision) ?? true;
    return this.card.precisions.includes(precision);
  }

  private copy(direction: "h2d" | "d2h", bytes: number): void {
    if (!isTimed) return;
    const start = now();
    if (this.queue.wait()) this.hooks.waited(start);
    this.queue.copy(copyTime(this.card, { direction, bytes }));
  }

  private accepts({ kernel, inputs, attrs }: Node): boolean {
    try {
      // The precision changes only its time.
      this.plans.find(kernel, inputs, attrs, "fp32");
      return !SHAPE_NEEDS_VALUES.test(kernel);
    } catch (error) {
      if (error instanceof NoKernelError) return false;
      throw error;
    }
  }

  /** The host pays for one launch, as for a CUDA graph. */
  private compile(graph: Graph, precision: Precision): Executable {
    const plan = planGraph(graph, this.plans, precision);
    const extents = findExtents(graph);
    const run = (inputs: readonly Value[], context: LaunchContext): Value[] => {
      const readyAt = (inputs as Modelled[]).map(({ buffer }) => buffer.readyAt);
      const outputs = this.values.evaluateGraph(graph, inputs as Modelled[], context);
      for (const index of extents) outputs[index].buffer.isCheck = true;
      this.replay(plan, readyAt).forEach((end, index) => (outputs[index].buffer.readyAt = end));
      return outputs;
    };
    return { run, schedule: plan.schedule, nodeMs: plan.nodeMs, writesOver: graph.updates.size > 0 };
  }

  /** From when the parameters are there, gives when the results are. */
  private replay({ steps, resultsFrom }: GraphPlan, ends: number[]): number[] {
    workOnHost(OP_MS + DRIVER_LAUNCH_MS, this.device);
    const launchedAt = now();
    for (const { timings, passage, after } of steps) {
      let end = launchedAt;
      for (const place of after) end = Math.max(end, ends[place]);
      for (const timing of timings) end = this.queue.run(timing, end);
      ends.push(passage ? this.communicate(passage, end) : end);
    }
    return resultsFrom.map((place) => ends[place] ?? launchedAt);
  }

  private communicate(passage: NonNullable<KernelPlan["passage"]>, readyAt: number): number {
    const { collective, timing } = passage;
    const earliest = collective.name === "AllGather" ? Math.max(readyAt, this.queue.nextGatherAt()) : readyAt;
    const booked = book(passage, earliest);
    this.queue.carry({ ...booked, basis: timing.basis, collective });
    return booked.end;
  }
}

function readyFrom(values: readonly Modelled[], time: number): void {
  for (const { buffer } of values) buffer.readyAt = Math.max(buffer.readyAt, time);
}
