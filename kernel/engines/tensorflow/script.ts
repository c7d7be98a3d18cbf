// A block's ops for some shapes, worked out once. Running them again takes no lowering, and frees each result after
// its last use, where a launcher would hold it until the whole block ends.
import { storedAs, type Attrs, type Inputs, type Precision } from "../../core/engine";
import { flatInputs } from "../../core/kernel-inputs";
import type { Native, NativeBuffer, OpAttrs, Ops } from "../../core/ops";
import { runKernel } from "../../lowering";
import type { Plan, Plans } from "./plans";

/** Stands for an input's buffer or a result's. */
class Slot implements NativeBuffer {
  constructor(
    readonly index: number,
    readonly shape: readonly number[],
  ) {}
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
  private readonly steps: (Step & { inputs: readonly Native[]; lastUses: number[] })[] = [];
  private readonly results: Native[];

  constructor(
    { precision, onCard }: { precision: Precision; onCard: boolean },
    plans: Plans,
    kernel: string,
    inputs: Inputs<Native>,
    attrs: Attrs,
  ) {
    let slots = 0;
    /** By slot, for those that an op makes: the step after which it is not needed. */
    const lastSteps = new Map<number, number>();
    const newSlot = ({ shape, dtype }: Omit<Native, "buffer">): Native => ({
      shape,
      dtype,
      buffer: new Slot(slots++, storedAs({ shape, dtype }).shape),
    });
    const all: Ops["all"] = (op, given, settings) => {
      const plan = plans.find(op, given, settings);
      const step = this.steps.push({ op, attrs: settings, plan, inputs: given, lastUses: [] }) - 1;
      for (const { buffer } of given)
        if (buffer instanceof Slot && lastSteps.has(buffer.index)) lastSteps.set(buffer.index, step);
      return plan.outputs.map(
        ({ shape, dtype }) => (lastSteps.set(slots, step), newSlot({ shape: shape!, dtype })),
      );
    };
    const call = (): never => {
      throw new Error(`${kernel} calls a function, which a block cannot`);
    };
    const ops: Ops = { precision, onCard, all, one: (...args) => all(...args)[0], call };
    this.results = runKernel(ops, kernel, flatInputs(inputs, newSlot), attrs);
    for (const { buffer } of this.results) if (buffer instanceof Slot) lastSteps.delete(buffer.index);
    for (const [slot, step] of lastSteps) this.steps[step].lastUses.push(slot);
  }

  /** `inputs` are in the order of those that it was made for. */
  run(runner: StepRunner, inputs: readonly Native[]): Native[] {
    const buffers = inputs.map(({ buffer }) => buffer);
    const actual = (x: Native): Native =>
      x.buffer instanceof Slot ? { shape: x.shape, dtype: x.dtype, buffer: buffers[x.buffer.index] } : x;
    for (const step of this.steps) {
      for (const { buffer } of runner.runStep(step, step.inputs.map(actual))) buffers.push(buffer);
      for (const slot of step.lastUses) runner.release(buffers[slot]);
    }
    return this.results.map(actual);
  }
}
