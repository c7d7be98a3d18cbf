// A block's ops for some shapes, worked out once. Running them again takes no lowering, and frees each result after
// its last use, where a launcher would hold it until the whole block ends.
import { storedAs, type Attrs, type Inputs } from "../../core/engine";
import { findLastUses, type Dataflow } from "../../core/graph";
import { flatInputs } from "../../core/kernel-inputs";
import type { Native, NativeBuffer, Ops } from "../../core/ops";
import { runKernel } from "../../lowering";
import type { OpCall, Plan, Plans } from "./plans";
import { suitsPair, workOf } from "./threads";

/** Stands for an input's buffer or a result's. */
class Slot implements NativeBuffer {
  constructor(
    readonly slot: number,
    readonly shape: readonly number[],
  ) {}
}

function slotsOf(values: readonly Native[]): Slot[] {
  return values.flatMap(({ buffer }) => (buffer instanceof Slot ? buffer : []));
}

export interface Step extends OpCall {
  plan: Plan;
}

export interface StepRunner {
  runStep(step: Step, inputs: readonly Native[]): Native[];
  release(buffer: NativeBuffer): void;
  withWorkers<T>(plans: readonly Plan[], work: () => T): T;
}

export class Script {
  private readonly steps: Step[] = [];
  /** The plan that a worker runs, if there is one. */
  private readonly onWorkers: Plan[];
  private readonly lastUses: number[][];
  private readonly results: Native[];

  constructor(
    { onCard, hasOneDnn }: Ops,
    plans: Plans,
    kernel: string,
    inputs: Inputs<Native>,
    attrs: Attrs,
  ) {
    let slots = 0;
    const flow: Dataflow[] = [];
    const newSlot = ({ shape, dtype }: Omit<Native, "buffer">): Native => ({
      shape,
      dtype,
      buffer: new Slot(slots++, storedAs({ shape, dtype }).shape),
    });
    const all: Ops["all"] = (op, given, settings) => {
      const plan = plans.find(op, given, settings);
      const outputs = plan.outputs.map(({ shape, dtype }) => newSlot({ shape: shape!, dtype }));
      this.steps.push({ op, attrs: settings, plan, inputs: given });
      flow.push({ inputs: slotsOf(given), outputs: slotsOf(outputs) });
      return outputs;
    };
    const call = (): never => {
      throw new Error(`${kernel} calls a function, which a block cannot`);
    };
    const ops: Ops = { onCard, hasOneDnn, all, one: (...args) => all(...args)[0], call };
    this.results = runKernel(ops, kernel, flatInputs(inputs, newSlot), attrs);
    this.onWorkers = pairProducts(this.steps, flow, plans);
    this.lastUses = findLastUses(
      flow,
      slotsOf(this.results).map(({ slot }) => slot),
    );
  }

  /** `inputs` are in the order of those that it was made for. */
  run(runner: StepRunner, inputs: readonly Native[]): Native[] {
    return runner.withWorkers(this.onWorkers, () => this.runSteps(runner, inputs));
  }

  private runSteps(runner: StepRunner, inputs: readonly Native[]): Native[] {
    const buffers = inputs.map(({ buffer }) => buffer);
    const actual = (x: Native): Native =>
      x.buffer instanceof Slot ? { shape: x.shape, dtype: x.dtype, buffer: buffers[x.buffer.slot] } : x;
    for (const [index, step] of this.steps.entries()) {
      for (const { buffer } of runner.runStep(step, step.inputs.map(actual))) buffers.push(buffer);
      for (const slot of this.lastUses[index]) runner.release(buffers[slot]);
    }
    return this.results.map(actual);
  }
}

/**
 * Where it pays, this gives two products in a row, such as a dense layer's gradients, plans that run at once.
 * It returns the worker's.
 */
function pairProducts(steps: Step[], flow: readonly Dataflow[], plans: Plans): Plan[] {
  for (let at = 0; at + 1 < steps.length; at++) {
    const pair = steps.slice(at, at + 2);
    if (!suitsPair(pair.map(({ op, inputs, plan }) => workOf(op, inputs, plan.outputs)))) continue;
    if (slotsOf(pair[1].inputs).some(({ slot }) => slot === flow[at].outputs[0].slot)) continue;
    const paired = plans.forPair(pair);
    if (!paired) break;
    pair.forEach((step, place) => (step.plan = paired[place]));
    return [paired[0]];
  }
  return [];
}
