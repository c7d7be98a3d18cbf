import type { Target } from "./context";
import { c, Words, type Pointer } from "./c-api";
import type { AttrProto } from "../../core/protos";
import { encode } from "./proto";
import { useOneThread } from "./threads";
import { check, failed, lastError, status } from "./status";

/** Ops for which TensorFlow may run oneDNN's, whose attributes are the same. */
const ONEDNN_OPS: Record<string, string | undefined> = {
  MatMul: "_MklMatMul",
  BatchMatMulV2: "_MklBatchMatMulV2",
};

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
    /** By `isSmallOp`. */
    private readonly isSmall = false,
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
    useOneThread(this.isSmall);
    if (this.isSmall) c.executeUnshielded(op, this.outputs.address, outputCount.address, report);
    else c.TFE_Execute(op, this.outputs.address, outputCount.address, report);
    const error = failed() ? lastError() : undefined;
    // An op keeps its inputs if it failed, or if TensorFlow ran oneDNN's op in its place.
    const wasReplaced = !error && !this.runsAsItIs && c.TFE_OpGetFlatInputCount(op, report) > 0;
    if (error || wasReplaced) this.dispose();
    else this.runsAsItIs = true;
    if (wasReplaced) this.nameReplacement();
    return error;
  }

  /** Asking for oneDNN's op by its own name saves making two ops for each launch. */
  private nameReplacement(): void {
    const name = ONEDNN_OPS[this.name];
    if (!name || !this.target.device.includes("CPU")) return;
    this.name = name;
    this.attrs.push(["_kernel", encode("Attr", { s: "MklNameChangeOp" })]);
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
    for (const [name, bytes] of this.attrs) {
      check(c.TFE_OpSetAttrValueProto(op, name, bytes, bytes.length, status()));
    }
    return op;
  }
}
