// Launches ops on a card, from the calling thread, as PyTorch does. Every value lies in the card's memory,
// and TensorFlow may copy nothing unasked, so each copy and each wait is made here and announced.
import { handleIn } from "../buffer";
import { AllocationError, LITERAL_BYTES, NoKernelError, bytesOf } from "../../../core/engine";
import type { Pointer } from "../c-api";
import { HOST } from "../context";
import { Launcher } from "../launcher";
import { literal, type Native, type OpAttrs, type NativeValues } from "../../../core/ops";
import type { Plan } from "../plans";
import type { Step } from "../script";
import { buildConstant } from "./constants";
import { CardFunctionBuilder } from "./function";
import { Headroom } from "./headroom";
import { keepOnCard } from "./integers";
import type { CardHooks, CardQueue } from "./queue";
import { READS_BACK, type CardKernel, type Registry } from "./registry";
import { now } from "../../../session/clock";

/** A first launch that takes longer than this has compiled, loaded or tuned a kernel. */
const SLOW_FIRST_LAUNCH_MS = 1;

const long = (value: bigint, fixed = false): Native => literal(BigInt64Array.of(value), [], "int64", fixed);

export class CardLauncher extends Launcher {
  override readonly onCard = true;
  override readonly hasOneDnn = false;
  private readonly launchedBefore = new WeakSet<Plan>();
  private readonly headroom: Headroom;

  constructor(
    override readonly queue: CardQueue,
    private readonly registry: Registry,
    private readonly hooks: CardHooks,
  ) {
    super(queue.target, queue);
    this.headroom = new Headroom(queue.target, hooks.compiled);
  }

  override all(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native[] {
    const rerouted = keepOnCard(this, this.registry, op, inputs, attrs);
    if (rerouted) return rerouted;
    const plan = this.plans.find(op, inputs, attrs);
    const kernel = this.registry.require(op, inputs, attrs);
    if (READS_BACK.has(op) && plan.outputs.every(({ shape }) => shape)) this.queue.waitForStream();
    return this.launchKernel(plan, kernel, inputs);
  }

  override runStep({ op, attrs }: Step, inputs: readonly Native[]): Native[] {
    return this.all(op, inputs, attrs);
  }

  protected override launchWhole(plan: Plan, inputs: readonly Native[]): Native[] {
    return this.launchKernel(plan, { hostInputs: [], hostOutputs: [] }, inputs);
  }

  /** TensorFlow's copies wait for all the work before them, which must not be taken for the copy's time. */
  override beforeCopy(bytes: number): void {
    this.headroom.take(bytes);
    this.queue.waitForStream();
  }

  override newFunction(): CardFunctionBuilder {
    return new CardFunctionBuilder(this.registry);
  }

  protected override makeConstant(value: Native, values: NativeValues): Pointer {
    const bytes = bytesOf(value);
    if (bytes === 0) return super.makeConstant(value, values);
    if (bytes <= LITERAL_BYTES) return this.keep(buildConstant(this, value, (bits) => this.word(bits)));
    return this.copy("h2d", bytes, () => super.makeConstant(value, values));
  }

  protected override execute(plan: Plan, handles: Pointer[]): boolean {
    const { queue } = this;
    if (queue.broken) return false;
    const start = this.launchedBefore.has(plan) ? undefined : now();
    const error = plan.op.execute(handles);
    if (start !== undefined) {
      if (!error) this.launchedBefore.add(plan);
      if (now() - start > SLOW_FIRST_LAUNCH_MS) this.hooks.compiled(start);
    }
    if (!error) return true;
    if (error instanceof AllocationError) throw new AllocationError(error.message, plan.bytes);
    if (error instanceof NoKernelError) throw error;
    // A fault in the data is reported at the next barrier, as on every device with a queue.
    queue.fail(error);
    return false;
  }

  private launchKernel(
    plan: Plan,
    { hostInputs, hostOutputs }: CardKernel,
    inputs: readonly Native[],
  ): Native[] {
    this.launch.reserve(plan.bytes);
    const handles = inputs.map((input, index) =>
      hostInputs[index] ? this.onHost(input) : this.handleOf(input),
    );
    // Such a kernel waits for the card by itself, which must not be taken for launch time.
    const shapeNeedsData = plan.outputs.some(({ shape }) => !shape);
    if (shapeNeedsData) this.launch.waitForShape();
    this.headroom.take(plan.bytes);
    const isQueued = plan.kernels > 0 && !hostOutputs.includes(true);
    if (isQueued) this.queue.add(plan);
    const ran = this.execute(plan, handles);
    if (isQueued) this.queue.launched();
    if (shapeNeedsData && !ran) this.launch.waitForShape();
    return plan.outputs
      .map(({ dtype, shape }, index) => this.own(ran ? plan.op.outputs.at(index) : 0, dtype, shape))
      .map((output, index) => (ran && hostOutputs[index] ? this.fromHost(output) : output));
  }

  private word(bits: bigint): Native {
    const plan = this.plans.find("Range", [long(0n, true), long(1n, true), long(1n, true)], undefined);
    // Towards zero, so that the limit cannot overflow.
    const step = bits > 0n ? -1n : 1n;
    const inputs = [long(bits), long(bits + step), long(step)];
    return this.launchKernel(plan, this.registry.require("Range", inputs), inputs)[0];
  }

  private onHost(value: Native): Pointer {
    const { buffer, shape, dtype } = value;
    const values = buffer.literal;
    if (values) return this.cached(value, values, "host");
    const handle = this.handleOf(value);
    if (this.queue.broken) return 0;
    const copy = this.copy("d2h", bytesOf(value), () => this.target.context.copy(handle, HOST));
    return handleIn(this.own(copy, dtype, shape));
  }

  private fromHost(value: Native): Native {
    const { context, device } = this.target;
    const copy = this.copy("h2d", bytesOf(value), () => context.copy(handleIn(value), device));
    return this.own(copy, value.dtype, value.shape);
  }

  private copy(direction: "h2d" | "d2h", bytes: number, make: () => Pointer): Pointer {
    if (bytes === 0) return make();
    this.beforeCopy(direction === "h2d" ? bytes : 0);
    const start = now();
    const handle = make();
    this.hooks.copied(direction, bytes, start);
    return handle;
  }
}
