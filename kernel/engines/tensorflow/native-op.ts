import type { Target } from "./context";
import { c, Words, type Pointer } from "./c-api";
import type { AttrProto } from "../../core/protos";
import { labelOf, ONEDNN_OPS } from "./one-dnn";
import { encode } from "./proto";
import { check, failed, lastError, status } from "./status";

const outputCount = new Words(1);

/** An op with its device and attributes set. TensorFlow clears only its inputs, so it can run many times. */
export class NativeOp {
  private pointer: Pointer = 0;
  /** The handles that the last `execute` gave. The caller deletes them. */
  readonly outputs: Words;
  private readonly attrs: [name: string, encoded: Uint8Array][];
  /** Whether TensorFlow has run this very op, and not one in its place. */
  private runsAsItIs = false;

  constructor(
    private readonly target: Target,
    private name: string,
    attrs: Record<string, AttrProto>,
    private readonly outputCount: number,
    /** It uses no matrix kernel and starts no thread, so signals need not be held back. */
    private readonly isUnshielded = false,
  ) {
    this.attrs = Object.entries(attrs).map(([key, value]) => [key, encode("Attr", value)]);
    this.outputs = new Words(Math.max(1, outputCount));
  }

  /** Gives the error, if any. On a queueing executor that may be an earlier op's. */
  execute(inputs: readonly Pointer[]): Error | undefined {
    const op = (this.pointer ||= this.create());
    const report = status();
    for (let index = 0; index < inputs.length; index++) c.TFE_OpAddInput(op, inputs[index], report);
    outputCount.raw[0] = this.outputCount;
    if (this.isUnshielded) c.executeUnshielded(op, this.outputs.address, outputCount.address, report);
    else c.TFE_Execute(op, this.outputs.address, outputCount.address, report);
    const error = failed() ? lastError() : undefined;
    // An op keeps its inputs if it failed, or if TensorFlow ran oneDNN's op in its place.
    const wasReplaced = !error && !this.runsAsItIs && c.TFE_OpGetFlatInputCount(op, report) > 0;
    if (error || wasReplaced) this.dispose();
    else this.runsAsItIs = true;
    // Asking for oneDNN's op by its own name saves making two ops for each launch.
    if (wasReplaced && this.target.device.includes("CPU")) this.name = ONEDNN_OPS[this.name] ?? this.name;
    return error;
  }

  /** For an op of one output, on the context's direct executor. */
  executeNow(...inputs: Pointer[]): Pointer {
    const error = this.execute(inputs);
    if (error) throw error;
    return this.outputs.at(0);
  }

  dispose(): void {
    if (this.pointer) c.TFE_DeleteOp(this.pointer);
    this.pointer = 0;
  }

  private create(): Pointer {
    const { context, device, executor } = this.target;
    // An op keeps the executor that the thread had when it was made.
    context.use(executor);
    const op = check(c.TFE_NewOp(context.pointer, this.name, status()));
    check(c.TFE_OpSetDevice(op, device, status()));
    const set = (name: string, bytes: Uint8Array): void =>
      void check(c.TFE_OpSetAttrValueProto(op, name, bytes, bytes.length, status()));
    for (const [name, bytes] of this.attrs) set(name, bytes);
    const label = labelOf(this.name);
    if (label) set("_kernel", encode("Attr", { s: label }));
    return op;
  }
}
