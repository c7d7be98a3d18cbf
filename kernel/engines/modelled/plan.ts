// What a tfjs kernel would launch on a card: `cuda`'s own kernels, run on shapes alone.
import { sum } from "d3-array";
import type { Timing, Transit } from "../../core/time-model";
import { kernelTime, type Op } from "../../costs/card-model";
import type { Input } from "../../costs/card-model/op";
import { collectiveOver, type Passage, type Place } from "../../costs/card-model/links";
import { isCollective, resultsOf, TAKE_PART, type CollectiveAttrs } from "../../core/collectives";
import {
  NoKernelError,
  outputType,
  tfjsTypeOf,
  type Attrs,
  type Format,
  type Inputs,
  type NativeType,
  type Precision,
  type ValueType,
  bytesOf,
} from "../../core/engine";
import { runInFloat32 } from "../../lowering";
import type { Native, OpAttrs, Ops, NativeBuffer } from "../../core/ops";
import { outputsOf } from "../../lowering/shapes";
import { planForEach, type Row } from "./for-each";

export interface KernelPlan {
  ops: Op[];
  /** The time of each op. */
  kernels: Timing[];
  /** `over` names the input whose buffer it shares, if any. */
  outputs: { shape: readonly number[]; dtype: ValueType; over?: string }[];
  /** Of a multi-tensor op. */
  rows?: Row[];
  /** Of a collective, which takes the links' time and has no kernel. */
  passage?: Passage & Pick<Required<Transit>, "collective">;
}

/** A card runs these on int32 as a wider type, between casts; see tensorflow/card/integers.ts. */
const WIDENED =
  /^(Abs|Add(N|V2)|Arg(Max|Min)|BroadcastTo|ConcatV2|(Not)?Equal|Fill|Floor(Div|Mod)|(Greater|Less)(Equal)?|M(ax|in)(imum)?|MirrorPad|Mul|Neg|(Ones|Zeros)Like|Pack|PadV2|Relu|ReverseV2|Sign|(Strided)?Slice|SplitV|Square(dDifference)?|Su[bm]|Unpack)$/;

/** A card has no integer kernel for these. */
const FLOAT_ONLY = /MatMul|Einsum|Pool|^Pow$/;

const MAX_PLANS = 8192;

type Operands = Inputs<{ shape: readonly number[]; dtype: ValueType }>;
type Typed = Pick<Native, "shape" | "dtype">;

const blank = ({ shape, dtype }: Typed): Native => ({ shape, dtype, buffer: { shape } });

class ShapeOps implements Ops {
  readonly onCard = true;
  readonly launched: Op[] = [];

  one(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native {
    return this.all(op, inputs, attrs)[0];
  }

  all(name: string, inputs: readonly Native[], attrs: OpAttrs = {}): Native[] {
    const outputs = outputsOf(name, inputs, attrs);
    const isInteger = ({ dtype }: Pick<Native, "dtype">): boolean => dtype === "int32";
    if (FLOAT_ONLY.test(name) && isInteger(outputs[0]))
      throw new NoKernelError(`a card has no int32 ${name}`);
    const casts = (values: readonly Pick<Native, "shape" | "dtype">[]): Op[] =>
      (WIDENED.test(name) ? values.filter(isInteger) : []).map((value) => ({
        name: "Cast",
        inputs: [value],
        outputs: [{ shape: value.shape, dtype: "int64" }],
      }));
    const results = outputs.map(blank);
    this.launched.push(
      ...casts(inputs.filter(({ buffer }) => !buffer.literal)),
      { name, inputs, outputs: results, attrs },
      ...casts(name.startsWith("Arg") ? [] : outputs),
    );
    return results;
  }

  whole(name: string, inputs: readonly Native[], outputs: readonly Typed[], attrs: OpAttrs = {}): Native[] {
    const results = outputs.map(blank);
    this.launched.push({ name, inputs, outputs: results, attrs });
    return results;
  }
}

/** Throws `NoKernelError` where `cuda` would. */
export function findOps(kernel: string, inputs: Operands, attrs: Attrs): Pick<KernelPlan, "outputs" | "ops"> {
  const ops = new ShapeOps();
  const blanks: Inputs<Native> = {};
  const owners = new Map<NativeBuffer, string>();
  // Kernels take every float for float32. A card's read and write the real types, with no casts.
  const types = new Map<Input["buffer"], NativeType>();
  for (const [name, { shape, dtype }] of Object.entries(inputs)) {
    if (dtype === "string") throw new NoKernelError("strings stay in JavaScript");
    blanks[name] = blank({ shape, dtype: tfjsTypeOf(dtype) });
    owners.set(blanks[name].buffer, name);
    types.set(blanks[name].buffer, dtype);
  }
  const formats = (attrs.formats ?? ["fp32"]) as Format[];
  const outputs = runInFloat32(ops, kernel, blanks, attrs).map((result, index) => {
    const dtype = (result.dtype === "float32" ? outputType(formats, index) : result.dtype) as ValueType;
    const isConverted = (types.get(result.buffer) ?? dtype) !== dtype;
    const { shape, buffer } = isConverted ? ops.whole("Cast", [result], [result])[0] : result;
    types.set(buffer, dtype);
    return { shape, dtype, over: owners.get(buffer) };
  });
  // The seed is new each time, and a small kernel brings it to the card.
  if (kernel === "Random")
    ops.launched.unshift({ name: "Range", inputs: [], outputs: [{ shape: [1], dtype: "int64" }] });
  const typed = (x: Input): Input =>
    x.dtype === "float32" ? { ...x, dtype: types.get(x.buffer) ?? outputType(formats, 0) } : x;
  const retyped = (op: Op): Op => ({ ...op, inputs: op.inputs.map(typed), outputs: op.outputs.map(typed) });
  return { ops: attrs.formats ? ops.launched.map(retyped) : ops.launched, outputs };
}

export class KernelPlans {
  private readonly byKey = new Map<string, KernelPlan>();

  /** The cards that run each kernel together. */
  constructor(private readonly places: readonly Place[]) {}

  find(kernel: string, inputs: Operands, attrs: Attrs, precision: Precision): KernelPlan {
    let key = `${kernel} ${precision} ${JSON.stringify({ ...attrs, seed: undefined })}`;
    for (const name in inputs) key += `|${name}${inputs[name].dtype}${inputs[name].shape}`;
    let plan = this.byKey.get(key);
    if (plan) return plan;
    plan = this.plan(kernel, inputs, attrs, precision);
    if (this.byKey.size >= MAX_PLANS) this.byKey.clear();
    this.byKey.set(key, plan);
    return plan;
  }

  private plan(kernel: string, inputs: Operands, attrs: Attrs, precision: Precision): KernelPlan {
    if (isCollective(kernel) || kernel === TAKE_PART) {
      const given = Object.values(inputs);
      const outputs = resultsOf(kernel, given, attrs as unknown as CollectiveAttrs);
      const ops = [{ name: kernel, inputs: outputs, outputs }];
      if (!isCollective(kernel)) return { ops, outputs, kernels: [this.timeOf(ops[0], precision)] };
      const bytes = Math.max(sum(given, bytesOf), sum(outputs, bytesOf));
      const collective = { name: kernel, cards: this.places.length, bytes };
      return {
        ops,
        outputs,
        kernels: [],
        passage: { ...collectiveOver(this.places, kernel, bytes), collective },
      };
    }
    const found = attrs.forEach
      ? planForEach(inputs, attrs as never, (...step) => this.find(...step, precision).outputs)
      : findOps(kernel, inputs, attrs);
    return { ...found, kernels: found.ops.map((op) => this.timeOf(op, precision)) };
  }

  timeOf(op: Op, precision: Precision): Timing {
    return kernelTime(this.places[0].card, op, { tf32: precision === "tf32" });
  }
}
