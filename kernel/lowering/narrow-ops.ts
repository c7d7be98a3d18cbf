// Lets kernels take every float for float32. An op reads a narrow input as it is where that loses nothing, and otherwise
// a widened copy. Results are rounded once, at the end, as a card's kernels do.
import {
  isHalf,
  isNarrow,
  isQuantized,
  NoKernelError,
  outputType,
  viewOf,
  type Format,
  type NativeType,
} from "../core/engine";
import { cast, type Native, type NativeBuffer, type OpAttrs, type Ops } from "../core/ops";
import { dequantize, gatherRows, quantize } from "./quantized";

const MOVES =
  /^(BroadcastTo|ConcatV2|Gather(V2|Nd)|InplaceUpdate|Pack|ReverseV2|Select(V2)?|(Strided)?Slice|SplitV|TensorScatterUpdate|Tile|Transpose|Unpack)$/;

/** A card's 16-bit kernels for these work in float32 inside. A processor's may truncate, or add in 16 bits. */
const ON_CARD = /MatMul|^Einsum$|^Conv|^Depthwise|^(AddV2|BiasAdd|Mul|RealDiv|Relu|Sub)$/;

export class NarrowOps implements Ops {
  readonly onCard: boolean;
  readonly hasOneDnn: Ops["hasOneDnn"];
  readonly call: Ops["call"];
  private readonly types = new Map<NativeBuffer, NativeType>();
  private readonly widened = new Map<NativeBuffer, Native>();

  constructor(
    private readonly ops: Ops,
    private readonly formats: readonly Format[],
    /** False where a value on the way could pass the largest fp16, as a score of attention does. */
    private readonly mayRoundEarly: boolean,
  ) {
    ({ onCard: this.onCard, hasOneDnn: this.hasOneDnn } = ops);
    this.call =
      ops.call && ((definition, inputs, like) => ops.call!(definition, inputs.map(this.widen), like));
  }

  /** As the kernel is to see it. */
  readonly show = (x: Native): Native => {
    if (!isNarrow(x.dtype)) return x;
    this.types.set(x.buffer, x.dtype);
    return { ...x, dtype: "float32" };
  };

  /** One of the kernel's results, in its format. */
  finish(x: Native, index: number): Native {
    if (x.dtype !== "float32") return x;
    const type = outputType(this.formats, index);
    if (type === this.stored(x).dtype) return this.stored(x);
    if (!isQuantized(type)) return cast(this.ops, this.widen(x), type);
    return quantize(this.ops, this.widen(x), type);
  }

  one(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native {
    return this.all(op, inputs, attrs)[0];
  }

  all(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native[] {
    const stored = inputs.map(this.stored);
    if (op === "GatherV2" && isQuantizedRows(stored, attrs))
      return [this.show(gatherRows(this.ops, stored[0], stored[1]))];
    if (this.takesAsStored(op, stored)) {
      try {
        return this.ops.all(op, stored, attrs).map(this.show);
      } catch (error) {
        if (!(error instanceof NoKernelError)) throw error;
      }
    }
    return this.ops.all(op, inputs.map(this.widen), attrs);
  }

  private takesAsStored(op: string, stored: Native[]): boolean {
    const [type, ...others] = new Set(
      stored.map(({ dtype }) => dtype).filter((dtype) => dtype === "float32" || isNarrow(dtype)),
    );
    if (!isHalf(type) || others.length > 0) return false;
    if (MOVES.test(op)) return true;
    return this.onCard && this.mayRoundEarly && type === outputType(this.formats, 0) && ON_CARD.test(op);
  }

  private readonly stored = (x: Native): Native => ({ ...x, dtype: this.types.get(x.buffer) ?? x.dtype });

  private readonly widen = (x: Native): Native => {
    if (!this.types.has(x.buffer)) return x;
    const stored = this.stored(x);
    if (!this.widened.has(x.buffer)) {
      const wide = isQuantized(stored.dtype)
        ? dequantize(this.ops, stored)
        : cast(this.ops, stored, "float32");
      this.widened.set(x.buffer, wide);
    }
    return viewOf(this.widened.get(x.buffer)!, x.shape);
  };
}

function isQuantizedRows([table, , axis]: Native[], attrs?: OpAttrs): boolean {
  const isFirstAxis = (axis.buffer.literal as Int32Array)[0] === 0 && !attrs?.batch_dims;
  return isQuantized(table.dtype) && table.shape.length === 2 && isFirstAxis;
}
