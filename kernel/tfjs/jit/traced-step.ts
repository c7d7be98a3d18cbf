// One input signature of a compiled step: builds its function for each device, and calls it.
import type * as tf from "@tensorflow/tfjs";
import type { Inputs, LaunchContext, Value } from "../../engines/engine";
import type { TensorFlowEngine } from "../../engines/tensorflow/engine";
import { engine } from "../internals";
import { flatInputs } from "../../engines/kernel-inputs";
import { messageOf } from "../../session/errors";
import { cursor } from "../../session/position";
import { announceSetup, launchClock, startOfRest } from "../../devices/announce";
import { barrier } from "../../devices/barrier";
import type { Device } from "../../devices/device";
import { deferBoundsCheck, findGuard } from "../../devices/guards";
import { launch, type Launched } from "../../devices/launch";
import { findBatches } from "../../costs/batches";
import { findCost } from "../../costs/ops";
import { observers } from "../../devices/observer";
import type { PendingCheck } from "../../devices/pending";
import { findAnchor, place } from "../../devices/placement";
import { activeDevice, withDeviceSync } from "../../devices/selection";
import type { Storage } from "../../devices/storage";
import { committedDeviceOf } from "../follow";
import { prepareForUpdate, updatesInPlace } from "../in-place";
import { allVariables } from "../inspect";
import { newSeed, withBlankSeeds } from "../seeds";
import { storageOf, tensorOver } from "../storage-of";
import { assign } from "../variables";
import { lower, type Lowered } from "./lower";
import { Untraceable, type TracedOp } from "./program";
import { prepareReplay } from "./replay";
import type { StepTrace } from "./trace";

export interface BuiltFunction {
  checks: Lowered["checks"];
  /** On a modelled card, the time of each op in the latest run. */
  opMs?: Map<TracedOp, number>;
  /** The variables that it writes over, by the name of their input. */
  inPlace?: Map<tf.Variable, string>;
  /** Gives the step's results, its other variables' new values, then an extent for each check. */
  run(inputs: Inputs, context: LaunchContext): Value[];
}

const KERNEL = "CompiledStep";

/** How many times a step was built for a device, failures included. */
export let functionsBuilt = 0;

export class TracedStep {
  private readonly built = new Map<string, BuiltFunction>();
  /** Of the inputs. V8 loops over an object much faster if its keys are not numbers. */
  private readonly names: string[];
  private readonly cost = { flops: 0, bytes: 0, batches: [] as number[] };

  constructor(
    readonly trace: StepTrace,
    /** Undefined leaves the choice to `prefersXla`. */
    private readonly xla: boolean | undefined,
  ) {
    const { parameters, draws, ops } = trace.program;
    for (const traced of ops) {
      const [cost, op] = [findCost(traced.kernel), { ...traced, name: traced.kernel }];
      this.cost.flops += cost.flops(op);
      this.cost.bytes += cost.bytes(op);
    }
    const named = ops.map((op) => ({ ...op, name: op.kernel }));
    this.cost.batches = findBatches(named, allVariables());
    this.names = [...parameters, ...draws].map((_, index) => `input${index}`);
  }

  /** Throws `Untraceable`, before any update, if it cannot run on this device. Call it in a tfjs scope. */
  call(args: readonly tf.Tensor[]): unknown {
    const { program, results, rebuild } = this.trace;
    const inputs = this.fetch(args);
    const built = this.prepare(inputs);
    built.inPlace?.forEach((name, variable) => (inputs[name] = prepareForUpdate(variable)));
    const run = (device: Device, values: Inputs, context: LaunchContext): Launched =>
      this.run(built, device, values, context);
    const outputs = launch(KERNEL, inputs, {}, run);
    const updates = outputs.splice(results.length);
    const tensors = outputs.map(tensorOver);
    try {
      let index = 0;
      for (const variable of program.updates.keys())
        if (!built.inPlace?.has(variable)) assign(variable, updates[index++]);
    } finally {
      for (const update of updates) update.release();
    }
    for (const effect of program.effects) effect();
    return rebuild(tensors);
  }

  /** Builds the function now, so that the next call runs at full speed. */
  warmUp(args: readonly tf.Tensor[]): void {
    this.prepare(withBlankSeeds(() => this.fetch(args)));
  }

  private fetch(args: readonly tf.Tensor[]): Inputs<Storage> {
    const { parameters, draws } = this.trace.program;
    const given = parameters.map(({ fetch }) => fetch(args));
    const draw = (): tf.Tensor[] =>
      draws.map(({ attrs }) => engine.runKernel("Random", {}, { ...attrs, seed: newSeed() }));
    if (draws.length > 0) given.push(...withDeviceSync(committedDeviceOf(given) ?? activeDevice(), draw));
    const inputs: Inputs<Storage> = {};
    given.forEach((tensor, index) => (inputs[this.names[index]] = storageOf(tensor)));
    return inputs;
  }

  private prepare(inputs: Inputs<Storage>): BuiltFunction {
    const device = place(KERNEL, inputs, findAnchor(KERNEL, inputs));
    const mayWriteOver = updatesInPlace(device);
    const key = `${device.name} ${device.precision} ${mayWriteOver}`;
    let built = this.built.get(key);
    if (built) return built;
    checkCanCompile(device);
    barrier(device);
    const clock = launchClock();
    const values = flatInputs(inputs, ({ value }: Storage) => value);
    const build = (native: TensorFlowEngine, xla = this.xla ?? this.prefersXla(native)): BuiltFunction => {
      const inPlace = xla && mayWriteOver ? this.findUpdated() : undefined;
      const blank = native.launcher.newFunction(device.precision);
      const { builder, outputs, checks } = lower(this.trace, blank, [...(inPlace?.keys() ?? [])]);
      try {
        const plan = native.compile(builder, outputs, values, xla);
        return { checks, inPlace, run: (given, context) => native.call(plan, given, context) };
      } catch (error) {
        if (xla && this.xla === undefined) return build(native, false);
        throw new Untraceable(
          `${xla ? "XLA" : "TensorFlow"} refused it (${messageOf(error).split("\n")[0]})`,
        );
      }
    };
    try {
      const { native } = device.engine!;
      this.built.set(key, (built = native ? build(native) : prepareReplay(this.trace, device, this.xla)));
      return built;
    } finally {
      functionsBuilt++;
      announceSetup("compiling", startOfRest(clock));
    }
  }

  /** None if an index may be bad, since the step must then change nothing. */
  private findUpdated(): BuiltFunction["inPlace"] {
    const { parameters, ops, updates } = this.trace.program;
    if (ops.some(({ kernel, inputs, attrs }) => findGuard(kernel, inputs, attrs))) return undefined;
    return new Map(
      parameters.flatMap(({ variable }, index) =>
        variable && updates.has(variable) ? [[variable, this.names[index]]] : [],
      ),
    );
  }

  /** On a CPU, XLA fuses element-wise ops well and runs convolutions badly. It is untested on a card. */
  private prefersXla({ onCard }: TensorFlowEngine): boolean {
    return !onCard && !this.trace.program.ops.some(({ kernel }) => /Conv|Pool/.test(kernel));
  }

  private run(
    { run, checks, opMs }: BuiltFunction,
    device: Device,
    values: Inputs,
    context: LaunchContext,
  ): Launched {
    const outputs = run(values, context);
    const extents = outputs.splice(outputs.length - checks.length);
    let pendingCheck: PendingCheck | undefined;
    try {
      for (const { kernel, site, guard } of checks) {
        const line = site === this.trace.caller ? cursor.site : site;
        pendingCheck = device.pending.either(
          pendingCheck,
          deferBoundsCheck(device, kernel, line, guard, extents.shift()!),
        );
      }
    } catch (error) {
      for (const { buffer } of [...outputs, ...extents]) device.engine!.release(buffer);
      throw error;
    }
    const cost = observers.length > 0 ? { ...this.cost, program: this.trace.program, opMs } : undefined;
    return { outputs, pendingCheck, cost };
  }
}

export function checkCanCompile(device: Device): void {
  const { native, modelled } = device.open();
  if (native || modelled) return;
  throw new Untraceable(`only native TensorFlow can run a step as one function, and ${device.name} has none`);
}
