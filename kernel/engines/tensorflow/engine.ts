// The engine of `cpu`, `sim:N` and `cuda:N`. They differ in their launcher and their queue, and `cpu` has none.
import {
  bytesOf,
  codeOf,
  copyOf,
  isHalf,
  isNarrow,
  LITERAL_BYTES,
  NoKernelError,
  sameShape,
  storedAs,
  type Attrs,
  type Engine,
  type Format,
  type HostValues,
  type Inputs,
  type LaunchContext,
  type Precision,
  type Value,
  type ValueType,
} from "../../core/engine";
import { toHalves } from "../narrow-values";
import { HandleBuffer, handleIn } from "./buffer";
import { c, type Pointer } from "./c-api";
import { switchTf32 } from "./card/tf32";
import { TensorFlowCompiler } from "./compiler";
import { HOST, type Context } from "./context";
import { handleOfTensor, readHandle } from "./host-tensor";
import { runKernel } from "../../lowering";
import { BLOCKS } from "../../lowering/blocks/table";
import { Launcher, type NativeQueue } from "./launcher";
import { NativeOp } from "./native-op";
import { literal, type NativeBuffer } from "../../core/ops";
import { ExecutorQueue } from "./queue";
import { ResourceBuffer } from "./resource";
import { check, status } from "./status";

const BLOCK_NAMES = new Set(Object.keys(BLOCKS));

export function openOnProcessor(context: Context, device: string): TensorFlowEngine {
  const queue = device === HOST ? undefined : new ExecutorQueue(context, device);
  return new TensorFlowEngine(new Launcher(queue?.target ?? context.directly(device), queue));
}

export class TensorFlowEngine implements Engine<NativeBuffer> {
  readonly queue?: NativeQueue;
  readonly compiler: TensorFlowCompiler;
  readonly donate?: Engine<NativeBuffer>["donate"];
  private readonly context: Context;
  private readonly device: string;
  private readonly onCard: boolean;

  constructor(private readonly launcher: Launcher) {
    ({ queue: this.queue, onCard: this.onCard } = launcher);
    ({ context: this.context, device: this.device } = launcher.target);
    this.compiler = new TensorFlowCompiler(launcher);
    // With a queue, an earlier op may still fail, and the old value must then come back.
    if (!this.queue)
      this.donate = (value, isAlone) => (isAlone && isResource(value) ? value : launcher.toResource(value));
  }

  upload(values: HostValues, shape: readonly number[], dtype: ValueType): Value<NativeBuffer> {
    if (bytesOf({ shape, dtype }) <= LITERAL_BYTES && !isNarrow(dtype))
      return literal(copyOf(values), shape, dtype) as Value<NativeBuffer>;
    const stored = storedAs({ shape, dtype });
    const contents = isHalf(dtype) ? toHalves(values as Float32Array, dtype) : values;
    const handle = this.launcher.place(contents, stored.shape, stored.dtype);
    return { shape, dtype, buffer: new HandleBuffer(this.launcher.target, handle, stored.shape) };
  }

  peek(value: Value<NativeBuffer>): HostValues | undefined {
    return value.buffer.literal as HostValues | undefined;
  }

  download(value: Value<NativeBuffer>): HostValues {
    const known = this.peek(value);
    if (known) return copyOf(known);
    // Reading a card's handle directly would leave a host copy attached to it for life.
    return using(this.context.copy(handleIn(value), HOST), (host) => readHandle(host, value.dtype));
  }

  copyFrom(value: Value): Value<NativeBuffer> | undefined {
    if (!(value.buffer instanceof HandleBuffer) || !value.buffer.handle) return undefined;
    const { target: source, handle, shape } = value.buffer;
    this.launcher.beforeCopy(bytesOf(value));
    let copy =
      source.context === this.context
        ? this.context.copy(handle, this.device)
        : using(hostHandleOf(source.context, handle), (host) => this.context.copy(host, this.device));
    // Between logical CPUs, TensorFlow shares the buffer and copies nothing.
    if (!this.onCard && source.device.includes("CPU"))
      copy = using(copy, (shared) => this.duplicate(shared, value.dtype));
    return {
      shape: value.shape,
      dtype: value.dtype,
      buffer: new HandleBuffer(this.launcher.target, copy, shape),
    };
  }

  release(buffer: NativeBuffer): void {
    this.launcher.release(buffer);
  }

  run(
    kernel: string,
    inputs: Inputs<Value<NativeBuffer>>,
    attrs: Attrs,
    context: LaunchContext,
  ): Value<NativeBuffer>[] {
    for (const name in inputs) {
      if (inputs[name].dtype === "string") throw new NoKernelError("strings stay in JavaScript");
    }
    if (this.onCard) switchTf32(context.precision, attrs.formats ? undefined : kernel);
    const { launcher } = this;
    return launcher.scoped(context, () =>
      BLOCK_NAMES.has(kernel)
        ? launcher.runBlock(kernel, inputs, attrs)
        : runKernel(launcher, kernel, inputs, attrs),
    ) as Value<NativeBuffer>[];
  }

  supports(precision: Precision | Format): boolean {
    return precision !== "tf32" || (this.onCard && c.allowTf32 !== undefined);
  }

  private duplicate(handle: Pointer, dtype: ValueType): Pointer {
    const op = new NativeOp(
      this.context.directly(this.device),
      "DeepCopy",
      { T: { type: codeOf(dtype) } },
      1,
    );
    try {
      return op.executeNow(handle);
    } finally {
      op.dispose();
    }
  }
}

/** A handle in host memory that belongs to no context. */
function hostHandleOf(context: Context, handle: Pointer): Pointer {
  const tensor = using(context.copy(handle, HOST), (host) =>
    check(c.TFE_TensorHandleResolve(host, status())),
  );
  return handleOfTensor(tensor);
}

function isResource({ buffer, shape }: Value): boolean {
  return buffer instanceof ResourceBuffer && sameShape(shape, buffer.shape);
}

function using<T>(handle: Pointer, use: (handle: Pointer) => T): T {
  try {
    return use(handle);
  } finally {
    c.TFE_DeleteTensorHandle(handle);
  }
}
