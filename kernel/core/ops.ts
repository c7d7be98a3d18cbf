// What kernels are written against: TensorFlow ops on values. Launching them and adding them to a
// function are two implementations of `Ops`, so a compiled step runs the very ops of an eager one.
import type { Attrs, Inputs, Value } from "./value";
import type { NativeType } from "./formats";
import type { FunctionProto } from "./protos";

export type NativeValues = ArrayBufferView | Uint8Array[];

/** What a kernel may know of a buffer. Each implementation of `Ops` adds where the data is. */
export interface NativeBuffer {
  /** As it was made. A view may have another. */
  readonly shape: readonly number[];
  /** Contents that the host knows: a small upload, a kernel's argument, or strings. */
  readonly literal?: NativeValues;
  /** Shapes may depend on this literal, so it is part of what identifies an op. */
  readonly fixed?: boolean;
  /** On a buffer from `Engine.donate`. Gives it as a variable, for an op that writes over it next. */
  asVariable?(): Native;
}

export type Native = Value<NativeBuffer, NativeType>;

/** Types are given by name. Those that follow from the inputs, and list lengths, are filled in. */
export type OpAttrs = Record<string, boolean | number | string | readonly (number | string)[] | undefined>;

export interface Ops {
  readonly onCard: boolean;
  /** Each op is launched by itself on a processor, where TensorFlow uses oneDNN. */
  readonly hasOneDnn?: boolean;
  all(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native[];
  one(op: string, inputs: readonly Native[], attrs?: OpAttrs): Native;
  /**
   * One kernel of PyTorch's that TensorFlow lacks, with these results. It is present where ops are only costed. Those
   * stand for PyTorch's, which need no further passes to be right at the edges.
   */
  whole?(
    op: string,
    inputs: readonly Native[],
    outputs: readonly Pick<Native, "shape" | "dtype">[],
    attrs?: OpAttrs,
  ): Native[];
  /** `value`, for ops that must not start until `first` is ready. Present in a function, whose ops may run in any order. */
  after?(first: Native, value: Native): Native;
  /** Launches a function whose results are shaped as `like`. Absent inside a function, where XLA does the fusing. */
  call?(definition: FunctionProto, inputs: readonly Native[], like: readonly Native[]): Native[];
}

export type Kernel<A = Attrs> = (ops: Ops, inputs: Inputs<Native>, attrs: A) => Native | Native[];

/** Each kernel names the type of its own attributes. */
export type Kernels = Record<string, Kernel<never>>;

export function literal(
  values: NativeValues,
  shape: readonly number[],
  dtype: NativeType,
  fixed = false,
): Native {
  return { shape, dtype, buffer: { shape, literal: values, fixed } };
}

/** An argument that decides a shape, such as axes or sizes. */
export function ints(values: number | readonly number[], shape?: readonly number[]): Native {
  if (typeof values === "number") return ints([values], []);
  // `Int32Array.from` leaves JavaScript, which takes longer than this loop.
  const contents = new Int32Array(values.length);
  for (let at = 0; at < values.length; at++) contents[at] = values[at];
  return literal(contents, shape ?? [values.length], "int32", true);
}

export function longs(values: readonly number[]): Native {
  return literal(BigInt64Array.from(values, BigInt), [values.length], "int64");
}

export function scalar(value: number | boolean, dtype: NativeType = "float32"): Native {
  const number = Number(value);
  if (dtype === "int32") return literal(Int32Array.of(number), [], dtype);
  if (dtype === "bool") return literal(Uint8Array.of(number === 0 ? 0 : 1), [], dtype);
  if (dtype === "complex64") return literal(Float32Array.of(number, 0), [], dtype);
  return literal(Float32Array.of(number), [], "float32");
}

export function cast(ops: Ops, x: Native, dtype: NativeType): Native {
  return x.dtype === dtype ? x : ops.one("Cast", [x], { DstT: dtype });
}

/** The same bytes as another type. It launches no kernel. */
export function bitcast(ops: Ops, x: Native, type: NativeType): Native {
  return x.dtype === type ? x : ops.one("Bitcast", [x], { type });
}
