// A buffer inside a TensorFlow variable, which ops can update in place. TensorFlow copies it first
// if any other tensor still shares it, so a handle that was read earlier keeps its values.
import { HandleBuffer, handleIn } from "./buffer";
import { variableAttrs } from "../../lowering/fused-adam";
import { c, type Pointer } from "./c-api";
import { codeOf } from "../../core/formats";
import type { Target } from "./context";
import { NativeOp } from "./native-op";
import { type Native } from "../../core/ops";

export class ResourceBuffer extends HandleBuffer {
  /** The variable itself, as an op's input. */
  private readonly resource: Native;
  private readonly read: NativeOp;

  /** `initial` stays the caller's. The target must run ops at once. */
  constructor(target: Target, initial: Pointer, { shape, dtype }: Native) {
    super(target, 0, shape);
    const attrs = { dtype: { type: codeOf(dtype) } };
    const create = new NativeOp(target, "VarHandleOp", variableAttrs(dtype), 1);
    const write = new NativeOp(target, "AssignVariableOp", attrs, 0);
    try {
      this.resource = {
        shape: [],
        dtype: "resource",
        buffer: new HandleBuffer(target, create.executeNow(), []),
      };
      write.executeNow(handleIn(this.resource), initial);
    } finally {
      create.dispose();
      write.dispose();
    }
    this.read = new NativeOp(target, "ReadVariableOp", attrs, 1, true);
  }

  /** Read when first needed, which an optimizer's state seldom is. */
  override get handle(): Pointer {
    return (this.held ||= this.read.executeNow(handleIn(this.resource)));
  }

  /** It drops the handles that were read, or TensorFlow would copy. */
  asVariable(): Native {
    super.release();
    return this.resource;
  }

  override release(): void {
    super.release();
    this.read.dispose();
    c.TFE_DeleteTensorHandle(handleIn(this.resource));
  }
}
