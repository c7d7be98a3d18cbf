// A compiled step is one op to its device. Its trace tells which ops, layers and marks it is made of.

import { group, sum } from "d3-array";
import { findCost } from "../../costs/ops";
import { asOverhead } from "../../devices/announce";
import type { OpEvent } from "../../devices/observer";
import { origin, type Origin } from "../../session/origin";
import { positionOf } from "../../session/position";
import type { CompiledStep, OpRow } from "../../shared/profile";
import type { Program, TracedOp } from "../../tfjs/jit/program";
import type { Costs, Payer } from "./costs";

const MAX_STEPS = 10;

interface StepEvent extends OpEvent {
  program: Program;
  /** Only a modelled card times each op. */
  opMs?: ReadonlyMap<TracedOp, number>;
}

/** One trace on one device. */
interface Step {
  calls: number;
  ms?: number;
  /** For one call. `ms` is a share of the step's time. */
  ops: OpRow[];
  /** By the layers and marks around the call. */
  plans: Map<string, Plan>;
}

/** What one call adds to the tallies. */
interface Plan extends Payer {
  addCall(): void;
}

export function isCompiledStep(event: OpEvent): event is StepEvent {
  return "program" in event;
}

export class CompiledSteps {
  private readonly steps = new WeakMap<object, Map<string, Step>>();
  private readonly listed: { step: Step; site: number }[] = [];

  constructor(private readonly costs: Costs) {}

  charge(event: StepEvent): Payer {
    const step = this.stepOf(event);
    const layers = origin.layers.map((layer) => this.costs.layers.tallyOf(layer).index);
    const key = JSON.stringify([layers, this.costs.accountOf(origin).marks.map(({ name }) => name)]);
    if (!step.plans.has(key))
      step.plans.set(
        key,
        asOverhead(() => this.plan(event, step)),
      );
    const plan = step.plans.get(key)!;
    step.calls++;
    plan.addCall();
    return plan;
  }

  rows(): CompiledStep[] | undefined {
    if (this.listed.length === 0) return undefined;
    return this.listed.map(({ site, step: { calls, ms, ops } }) => ({
      ...positionOf(site),
      calls,
      ops: ops.map((op) => ({
        ...op,
        calls: calls * op.calls,
        ms: ms === undefined ? undefined : ms * op.ms!,
        flops: calls * op.flops,
        bytes: calls * op.bytes,
      })),
    }));
  }

  private stepOf(event: StepEvent): Step {
    // A modelled card has other times for each precision.
    const trace = event.opMs ?? event.program;
    if (!this.steps.has(trace)) this.steps.set(trace, new Map());
    const byDevice = this.steps.get(trace)!;
    if (!byDevice.has(event.device)) {
      const step = { calls: 0, ops: asOverhead(() => opRows(event)), plans: new Map() };
      byDevice.set(event.device, step);
      if (this.listed.length < MAX_STEPS) this.listed.push({ step, site: event.site });
    }
    return byDevice.get(event.device)!;
  }

  private plan(event: StepEvent, step: Step): Plan {
    const { costs } = this;
    const { ops, origins } = event.program;
    const move = mover(origins.base, origin);
    const counters: { calls: number }[] = [];
    // Weights and activations are the same in every call, so they are noted once.
    for (const traced of origins.events) {
      const moved = move(traced.origin);
      if (traced.kind === "layer entered") counters.push(costs.layers.enter(moved.layers).own);
      else costs.note({ ...traced, origin: moved });
      if (traced.kind === "mark entered") counters.push(costs.markRows(moved).at(-1)!);
    }
    const shareOf = sharer(event);
    const parts = [...group(ops, (op) => costs.accountOf(move(op.origin)))].map(([account, own]) => ({
      account,
      flops: sum(own, (op) => workOf(op, "flops")),
      share: shareOf(own),
    }));
    const isSplit = event.opMs !== undefined;
    return {
      addCall() {
        for (const counter of counters) counter.calls++;
        for (const { account, flops } of parts) account.addFlops(flops);
      },
      addTime(ms) {
        if (!isSplit) return void (costs.unsplitMs = (costs.unsplitMs ?? 0) + ms);
        step.ms = (step.ms ?? 0) + ms;
        for (const { account, share } of parts) account.addTime(share * ms);
      },
    };
  }
}

/** Takes a traced origin out of the layers and marks around the trace, and into those around this call. */
function mover(base: Origin, caller: Origin): (traced: Origin) => Origin {
  const moved = new Map<Origin, Origin>();
  return (traced) => {
    if (!moved.has(traced)) {
      const layers = [...caller.layers, ...traced.layers.slice(base.layers.length)];
      const marks = [...caller.marks, ...traced.marks.slice(base.marks.length)];
      moved.set(traced, { layers, marks, phase: traced.phase });
    }
    return moved.get(traced)!;
  };
}

function workOf(op: TracedOp, measure: "flops" | "bytes"): number {
  return findCost(op.kernel)[measure]({ ...op, name: op.kernel });
}

/** The share of the step's time that some of its ops take. An op whose result nothing needs takes none. */
function sharer({ opMs }: StepEvent): (ops: TracedOp[]) => number {
  const totalMs = sum(opMs?.values() ?? []);
  return (ops) => sum(ops, (op) => opMs?.get(op)) / totalMs || 0;
}

function opRows(event: StepEvent): OpRow[] {
  const shareOf = sharer(event);
  const rowOf = (ops: TracedOp[]): Required<Pick<OpRow, "ms">> & OpRow => ({
    name: ops[0].kernel,
    device: event.device,
    calls: ops.length,
    ms: shareOf(ops),
    flops: sum(ops, (op) => workOf(op, "flops")),
    bytes: sum(ops, (op) => workOf(op, "bytes")),
  });
  return [...group(event.program.ops, ({ kernel }) => kernel).values()]
    .map(rowOf)
    .sort((a, b) => b.ms - a.ms || b.flops + b.bytes - (a.flops + a.bytes));
}
