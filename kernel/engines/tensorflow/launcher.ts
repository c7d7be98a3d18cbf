// Launches ops on one TensorFlow device, and turns values into the handles that ops take.
import { HandleBuffer, handleIn } from "./buffer";
import type { Queue } from "../../core/queue";
import {
  AllocationError,
  sameShape,
  sizeOf,
  storedAs,
  bytesOf,
  type Attrs,
  type Inputs,
  type LaunchContext,
  type Value,
  type NativeType,
} from "../../core/engine";
import { keyOfNames } from "../../core/kernel-inputs";
import { c, type Pointer } from "./c-api";
import { newHostHandle, shapeOfHandle, viewHandle } from "./host-tensor";
import { FunctionBuilder } from "./function";
import type { Target } from "./context";
import {
  bitcast,
  ints,
  literal,
  type Native,
  type OpAttrs,
  type Ops,
  type NativeValues,
  type NativeBuffer,
} from "../../core/ops";
import { OpCache } from "../../lowering/op-cache";
import { usesOneDnn } from "./one-dnn";
import { Plans, type Plan } from "./plans";
import type { FunctionProto } from "../../core/protos";
import { ResourceBuffer } from "./resource";
import { Script, type Step } from "./script";
import { waitForWorker } from "./workers";

const MAX_CONSTANTS = 4096;
const MAX_SCRIPTS = 512;
const MAX_CACHED_BYTES = 256;

const UNCHECKED: LaunchContext = { reserve() {}, waitForShape() {}, precision: "fp32" };

export interface NativeQueue extends Queue {
  backlogMs: number;
  /** Rises with each failure, which may have emptied handles that were made lazily. */
  readonly epoch: number;
  /** A launch has found that an earlier op failed. */
  readonly broken: boolean;
}

export class Launcher implements Ops {
  readonly onCard: boolean = false;
  readonly hasOneDnn: boolean = usesOneDnn();
  protected launch = UNCHECKED;
  private made: HandleBuffer[] = [];
  protected readonly plans: Plans;
  /** Small literals that are on the device already, by their contents. */
  private readonly constants = new OpCache<Pointer>();
  private readonly scripts = new OpCache<Script>();
  private constantsEpoch = 0;

  constructor(
    readonly target: Target,
    readonly queue?: NativeQueue,
  ) {
    this.plans = new Plans(target, () => this.scripts.clear());
  }

  /** Runs the ops of one kernel, and releases all that they made but its results. */
  scoped(launch: LaunchContext | undefined, work: () => Native[]): Native[] {
    const epoch = this.queue?.epoch ?? 0;
    if (this.constants.size > MAX_CONSTANTS || epoch !== this.constantsEpoch) this.dropConstants(epoch);
    this.launch = launch ?? UNCHECKED;
    const made: HandleBuffer[] = (this.made = []);
    let results: Native[] = [];
    try {
      return (results = work());
    } finally {
      for (const buffer of made) if (!isAmong(buffer, results)) buffer.release();
    }
  }

  one(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native {
    return this.all(op, inputs, attrs)[0];
  }

  all(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native[] {
    return this.launchPlan(this.plans.find(op, inputs, attrs), inputs);
  }

  runBlock(kernel: string, inputs: Inputs<Native>, attrs: Attrs): Native[] {
    const [name, values] = [keyOfNames(kernel, inputs), Object.values(inputs)];
    if (this.scripts.size >= MAX_SCRIPTS) this.scripts.clear();
    const script =
      this.scripts.find(name, values, attrs) ??
      this.scripts.add(name, values, attrs, new Script(this, this.plans, kernel, inputs, attrs));
    return script.run(this, values);
  }

  runStep({ plan }: Step, inputs: readonly Native[]): Native[] {
    return this.launchPlan(plan, inputs);
  }

  call(definition: FunctionProto, inputs: readonly Native[], like: readonly Native[]): Native[] {
    return this.launchPlan(this.plans.forFunction(definition, inputs, like), inputs);
  }

  /** See `FunctionBuilder` for how integers pass. */
  launchFunction(plan: Plan, values: readonly Native[]): Native[] {
    const inputs = values.map(storedAs);
    if (!this.queue) return this.launchWhole(plan, inputs);
    const given = inputs.map((x) => (x.dtype === "int32" ? bitcast(this, x, "float32") : x));
    const results = this.launchWhole(plan, given);
    return results.map((x) => (x.dtype === "int32" ? bitcast(this, { ...x, dtype: "float32" }, "int32") : x));
  }

  /** `work` launches each of `plans` on the worker of its place, and this waits for them. Only without a queue. */
  withWorkers<T>(plans: readonly Plan[], work: () => T): T {
    let failure: Error | undefined;
    let result: T;
    try {
      result = work();
    } finally {
      plans.forEach((plan, worker) => {
        const error = waitForWorker(worker);
        failure ??= error && withBytes(error, plan);
      });
    }
    if (failure) throw failure;
    return result;
  }

  protected launchWhole(plan: Plan, inputs: readonly Native[]): Native[] {
    return this.launchPlan(plan, inputs);
  }

  private launchPlan(plan: Plan, inputs: readonly Native[]): Native[] {
    this.launch.reserve(plan.bytes);
    const handles: Pointer[] = new Array(inputs.length);
    for (let index = 0; index < inputs.length; index++) handles[index] = this.handleOf(inputs[index]);
    const ran = this.execute(plan, handles);
    const { outputs, op } = plan;
    if (this.queue && outputs.some(({ shape }) => !shape))
      this.waitForShapes(outputs.map((_, index) => (ran ? op.outputs.at(index) : 0)));
    const results: Native[] = new Array(outputs.length);
    for (let index = 0; index < outputs.length; index++)
      results[index] = this.own(ran ? op.outputs.at(index) : 0, outputs[index].dtype, outputs[index].shape);
    return results;
  }

  /** The handle is deleted when the scope ends, unless it is one of its results. */
  protected own(
    handle: Pointer,
    dtype: NativeType,
    shape: readonly number[] = shapeOfHandle(handle),
  ): Native {
    const buffer = new HandleBuffer(this.target, handle, storedAs({ shape, dtype }).shape);
    this.made.push(buffer);
    return { shape, dtype, buffer };
  }

  /** Takes the handle of an op's result out of the scope. The caller deletes it. */
  protected keep(result: Native): Pointer {
    const buffer = result.buffer as HandleBuffer;
    this.made.splice(this.made.lastIndexOf(buffer), 1);
    return buffer.handle;
  }

  /** A new handle on the device, with a copy of the values. */
  place(values: NativeValues, shape: readonly number[], dtype: NativeType): Pointer {
    const host = newHostHandle(values, shape, dtype);
    if (!this.queue) return host;
    try {
      if (sizeOf(shape) > 0) this.beforeCopy(bytesOf({ shape, dtype }));
      return this.target.context.copy(host, this.target.device);
    } finally {
      c.TFE_DeleteTensorHandle(host);
    }
  }

  /** The same values in a buffer that an op can write over. Only where there is no queue. */
  toResource(given: Value): Value<NativeBuffer> {
    const value = storedAs(given as Native);
    const make = (): Native[] => [
      { ...(given as Native), buffer: new ResourceBuffer(this.target, this.handleOf(value), value) },
    ];
    return this.scoped(undefined, make)[0] as Value<NativeBuffer>;
  }

  /** Called before each copy to the device. */
  beforeCopy(_bytes: number): void {}

  newFunction(): FunctionBuilder {
    return new FunctionBuilder(this.queue !== undefined);
  }

  release(buffer: NativeBuffer): void {
    if (buffer instanceof HandleBuffer) buffer.release();
  }

  /** False if the op did not run because the queue has failed, which the next barrier reports. */
  protected execute(plan: Plan, handles: Pointer[]): boolean {
    const { queue } = this;
    if (queue?.broken) return false;
    const error = plan.op.execute(handles);
    if (queue) queue.backlogMs += plan.costMs;
    if (!error) return true;
    if (queue && !queue.confirm()) return false;
    throw withBytes(error, plan);
  }

  private waitForShapes(outputs: Pointer[]): void {
    try {
      this.launch.waitForShape();
    } catch (error) {
      for (const handle of outputs) if (handle) c.TFE_DeleteTensorHandle(handle);
      throw error;
    }
  }

  protected handleOf(value: Native): Pointer {
    const values = value.buffer.literal;
    if (values) return this.cached(value, values, "device");
    const buffer = value.buffer as HandleBuffer;
    return sameShape(value.shape, buffer.shape) ? buffer.handle : this.handleOfView(value, buffer);
  }

  private handleOfView({ shape, dtype }: Native, buffer: HandleBuffer): Pointer {
    const epoch = this.queue?.epoch ?? 0;
    if (buffer.viewsEpoch !== epoch) buffer.dropViews();
    buffer.viewsEpoch = epoch;
    const known = buffer.views?.find((view) => sameShape(view.shape, shape));
    if (known) return known.handle;
    const handle = this.queue
      ? this.keep(this.one("Reshape", [{ shape: buffer.shape, dtype, buffer }, ints(shape)]))
      : viewHandle(buffer.handle, shape, dtype);
    (buffer.views ??= []).push({ shape, handle });
    return handle;
  }

  protected makeConstant({ shape, dtype }: Native, values: NativeValues): Pointer {
    return this.place(values, shape, dtype);
  }

  /** A literal's handle in one of the two memories. That of a small one is made only once. */
  protected cached(value: Native, values: NativeValues, where: "host" | "device"): Pointer {
    const { shape, dtype } = value;
    const isSmall = !Array.isArray(values) && values.byteLength <= MAX_CACHED_BYTES;
    const key = [literal(values, shape, dtype, true)];
    const known = isSmall ? this.constants.find(where, key) : undefined;
    if (known !== undefined) return known;
    const handle = where === "host" ? newHostHandle(values, shape, dtype) : this.makeConstant(value, values);
    return isSmall
      ? this.constants.add(where, key, undefined, handle)
      : handleIn(this.own(handle, dtype, shape));
  }

  private dropConstants(epoch: number): void {
    for (const handle of this.constants.clear()) c.TFE_DeleteTensorHandle(handle);
    this.constantsEpoch = epoch;
  }
}

function isAmong(buffer: NativeBuffer, values: readonly Native[]): boolean {
  for (const value of values) if (value.buffer === buffer) return true;
  return false;
}

function withBytes(error: Error, { bytes }: Plan): Error {
  return error instanceof AllocationError ? new AllocationError(error.message, bytes) : error;
}
