// A block's ops for some shapes, worked out once. Running them again takes no lowering, and frees each result after
// its last use, where a launcher would hold it until the whole block ends.
import { storedAs, type Attrs, type Inputs } from "../../core/engine";
import { findLastUses, type Dataflow } from "../../core/graph";
import { flatInputs } from "../../core/kernel-inputs";
import type { Native, NativeBuffer, OpAttrs, Ops } from "../../core/ops";
import { runKernel } from "../../lowering";
import type { Plan, Plans } from "./plans";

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

export interface Step {
  op: string;
  attrs: OpAttrs | undefined;
  plan: Plan;
}

export interface StepRunner {
  runStep(step: Step, inputs: readonly Native[]): Native[];
  release(buffer: NativeBuffer): void;
}

export class Script {
  private readonly steps: (Step & { inputs: readonly Native[] })[] = [];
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
    this.lastUses = findLastUses(
      flow,
      slotsOf(this.results).map(({ slot }) => slot),
    );
  }

  /** `inputs` are in the order of those that it was made for. */
  run(runner: StepRunner, inputs: readonly Native[]): Native[] {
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
