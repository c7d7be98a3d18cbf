// Launches ops on one TensorFlow device, and turns values into the handles that ops take.
import { AllocationError, sameShape, type LaunchContext, type Precision } from "../engine";
import { c, type Pointer } from "./c-api";
import { newHostHandle, shapeOfHandle, type NativeValues } from "./host-tensor";
import type { NativeType } from "./dtypes";
import type { Target } from "./native-op";
import { Block, ints, type Native, type OpAttrs, type Ops } from "./ops";
import { Plans, type Plan } from "./plans";
import type { FunctionProto } from "./proto";
import type { ExecutorQueue } from "./queue";

const MOST_CONSTANTS = 4096;
const MOST_CACHED_BYTES = 256;

const UNCHECKED: LaunchContext = { reserve() {}, waitForShape() {}, precision: "fp32" };

export class Launcher implements Ops {
  private launch = UNCHECKED;
  private made: Block[] = [];
  private readonly plans: Plans;
  /** Small literals that are on the device already, by their contents. */
  private readonly constants = new Map<string | number, Pointer>();
  private constantsEpoch = 0;

  constructor(
    readonly target: Target,
    readonly onCard: boolean,
    private readonly queue?: ExecutorQueue,
  ) {
    this.plans = new Plans(target);
  }

  get precision(): Precision {
    return this.launch.precision;
  }

  /** Runs the ops of one kernel, and releases all that they made but its results. */
  scoped(launch: LaunchContext | undefined, work: () => Native[]): Native[] {
    const epoch = this.queue?.epoch ?? 0;
    if (this.constants.size > MOST_CONSTANTS || epoch !== this.constantsEpoch) this.dropConstants(epoch);
    this.launch = launch ?? UNCHECKED;
    const made: Block[] = (this.made = []);
    let results: Native[] = [];
    try {
      return (results = work());
    } finally {
      for (const block of made) if (!results.some(({ buffer }) => buffer === block)) this.release(block);
    }
  }

  one(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native {
    return this.all(op, inputs, attrs)[0];
  }

  all(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native[] {
    return this.launchPlan(this.plans.find(op, inputs, attrs), inputs);
  }

  call(definition: FunctionProto, inputs: readonly Native[], like: readonly Native[]): Native[] {
    return this.launchPlan(this.plans.forFunction(definition, inputs, like), inputs);
  }

  launchPlan(plan: Plan, inputs: readonly Native[]): Native[] {
    this.launch.reserve(plan.bytes);
    const handles = inputs.map((input) => this.handleOf(input));
    const ran = this.execute(plan, handles);
    const outputs = plan.outputs.map((_, index) => (ran ? plan.op.outputs.at(index) : 0));
    if (this.queue && plan.outputs.some(({ shape }) => !shape)) this.waitForShapes(outputs);
    return plan.outputs.map(({ dtype, shape }, index) => {
      const buffer = new Block(outputs[index], shape ?? shapeOfHandle(outputs[index]));
      this.made.push(buffer);
      return { shape: buffer.shape, dtype, buffer };
    });
  }

  /** A new handle on the device, with a copy of the values. */
  place(values: NativeValues, shape: readonly number[], dtype: NativeType): Pointer {
    const host = newHostHandle(values, shape, dtype);
    if (!this.queue) return host;
    try {
      return this.target.context.copy(host, this.target.device);
    } finally {
      c.TFE_DeleteTensorHandle(host);
    }
  }

  release(block: Block): void {
    if (block.handle) c.TFE_DeleteTensorHandle(block.handle);
    dropViews(block);
  }

  /** False if the op did not run because the queue has failed, which the next barrier reports. */
  private execute(plan: Plan, handles: Pointer[]): boolean {
    const { queue } = this;
    if (queue?.broken) return false;
    const error = plan.op.execute(handles);
    if (queue) queue.backlogMs += plan.costMs;
    if (!error) return true;
    if (queue && !queue.confirm()) return false;
    throw error instanceof AllocationError ? new AllocationError(error.message, plan.bytes) : error;
  }

  private waitForShapes(outputs: Pointer[]): void {
    try {
      this.launch.waitForShape();
    } catch (error) {
      for (const handle of outputs) if (handle) c.TFE_DeleteTensorHandle(handle);
      throw error;
    }
  }

  private handleOf(value: Native): Pointer {
    const { buffer: block, shape, dtype } = value;
    if (block.literal) return this.constantOf(value, block.literal);
    if (sameShape(shape, block.shape)) return block.handle;
    const epoch = this.queue?.epoch ?? 0;
    if (block.viewsEpoch !== epoch) dropViews(block);
    block.viewsEpoch = epoch;
    const known = block.views?.find((view) => sameShape(view.shape, shape));
    if (known) return known.handle;
    const sizes = ints(shape);
    const plan = this.plans.find("Reshape", [{ shape: block.shape, dtype, buffer: block }, sizes], undefined);
    if (!this.execute(plan, [block.handle, this.handleOf(sizes)])) return 0;
    const handle = plan.op.outputs.at(0);
    (block.views ??= []).push({ shape, handle });
    return handle;
  }

  private constantOf({ shape, dtype }: Native, values: NativeValues): Pointer {
    if (Array.isArray(values) || values.byteLength > MOST_CACHED_BYTES) {
      const block = new Block(this.place(values, shape, dtype), shape);
      this.made.push(block);
      return block.handle;
    }
    const key = keyOf(values, shape, dtype);
    let handle = this.constants.get(key);
    if (handle === undefined) {
      // A card's kernels take their int32 arguments from host memory.
      handle =
        this.onCard && dtype === "int32"
          ? newHostHandle(values, shape, dtype)
          : this.place(values, shape, dtype);
      this.constants.set(key, handle);
    }
    return handle;
  }

  private dropConstants(epoch: number): void {
    for (const handle of this.constants.values()) c.TFE_DeleteTensorHandle(handle);
    this.constants.clear();
    this.constantsEpoch = epoch;
  }
}

function keyOf(values: ArrayBufferView, shape: readonly number[], dtype: NativeType): string | number {
  if (!(values instanceof Float32Array)) return `${dtype}${shape}=${values}`;
  // By bits, so that -0 is not taken for 0. A scalar, the commonest, needs no text.
  if (dtype === "float32" && shape.length === 0 && !Object.is(values[0], -0)) return values[0];
  return `${dtype}${shape}=${new Int32Array(values.buffer, values.byteOffset, values.length)}`;
}

function dropViews(block: Block): void {
  if (!block.views) return;
  for (const { handle } of block.views) c.TFE_DeleteTensorHandle(handle);
  block.views = undefined;
}
