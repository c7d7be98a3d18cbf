/**
 * Each number type, with TensorFlow's code and the size of an element. Those that tfjs lacks appear only inside
 * kernels and other libraries. Strings stay in host memory on every device, and count as nothing.
 */
export const TYPES = {
  float32: { code: 1, bytes: 4 },
  float64: { code: 2, bytes: 8 },
  int32: { code: 3, bytes: 4 },
  uint8: { code: 4, bytes: 1 },
  string: { code: 7, bytes: 0 },
  complex64: { code: 8, bytes: 8 },
  int64: { code: 9, bytes: 8 },
  bool: { code: 10, bytes: 1 },
  bfloat16: { code: 14, bytes: 2 },
  float16: { code: 19, bytes: 2 },
  resource: { code: 20, bytes: 0 },
  uint64: { code: 23, bytes: 8 },
} as const;

export type NativeType = keyof typeof TYPES | QuantizedType;

/** The types that tfjs has. */
export type DType = "float32" | "int32" | "bool" | "complex64" | "string";

export type HalfType = "bfloat16" | "float16";
export type QuantizedType = "int8" | "int4";

/** What a tensor is stored as. tfjs takes every float for float32. */
export type ValueType = DType | HalfType | QuantizedType;

/** The formats of a float tensor, by the names that users see. */
export const FORMATS = {
  fp32: "float32",
  bf16: "bfloat16",
  fp16: "float16",
  int8: "int8",
  int4: "int4",
} as const;
export type Format = keyof typeof FORMATS;

/** Undefined if it is no float. */
export function formatOf(dtype: string): Format | undefined {
  if (dtype === "float32") return "fp32";
  if (isHalf(dtype)) return dtype === "bfloat16" ? "bf16" : "fp16";
  return isQuantized(dtype) ? dtype : undefined;
}
export const isHalf = (dtype?: string): dtype is HalfType => dtype === "bfloat16" || dtype === "float16";
export const isQuantized = (dtype?: string): dtype is QuantizedType => dtype === "int8" || dtype === "int4";
export const isNarrow = (dtype?: string): dtype is HalfType | QuantizedType =>
  isHalf(dtype) || isQuantized(dtype);
export const tfjsTypeOf = (dtype: ValueType): DType => (isNarrow(dtype) ? "float32" : dtype);

/** The type of a launch's float output. `formats` is an attribute of the launch, and its last entry repeats. */
export function outputType(formats: readonly Format[], index: number): ValueType {
  return FORMATS[formats[index] ?? formats.at(-1)];
}

/** What products may be computed in. */
export const PRECISIONS = ["fp32", "tf32", "bf16", "fp16"] as const;
export type Precision = (typeof PRECISIONS)[number];

/** A tensor, as far as its cost goes. */
export interface Operand {
  shape: readonly number[];
  dtype: string;
}

export function sizeOf(shape: readonly number[]): number {
  let size = 1;
  for (let axis = 0; axis < shape.length; axis++) size *= shape[axis];
  return size;
}

/** The axes before the last as one. */
export function matrixShape(shape: readonly number[]): [rows: number, columns: number] {
  return [sizeOf(shape.slice(0, -1)), shape.at(-1)!];
}

export function bytesOf({ shape, dtype }: Operand): number {
  if (dtype === "float32") return sizeOf(shape) * 4;
  if (isQuantized(dtype)) return sizeOf(layoutOf(shape, dtype).stored);
  return sizeOf(shape) * (TYPES[dtype as keyof typeof TYPES]?.bytes ?? 4);
}

/** TensorFlow's. A quantised tensor is bytes to it. */
export function codeOf(dtype: NativeType): number {
  return TYPES[isQuantized(dtype) ? "uint8" : dtype].code;
}

const QUANTIZED = { int8: { bits: 8, group: 128 }, int4: { bits: 4, group: 64 } };
export const SCALE_BYTES = 4;

/**
 * The last axis is cut into equal groups, the last one padded. A group is stored as its integers, each plus `offset`,
 * then its float32 scale. In int4 a group's first half lies in the low bits, and its second half in the high ones.
 */
export interface Layout {
  /** In a row. */
  groups: number;
  groupSize: number;
  offset: number;
  /** The shape as bytes: rows, groups, and the bytes of a group. */
  stored: [number, number, number];
}

/** The tensor as TensorFlow holds it. */
export function storedAs<T extends { shape: readonly number[]; dtype: NativeType }>(x: T): T {
  return isQuantized(x.dtype) ? { ...x, shape: layoutOf(x.shape, x.dtype).stored, dtype: "uint8" } : x;
}

export function layoutOf(shape: readonly number[], dtype: QuantizedType): Layout {
  const { bits, group } = QUANTIZED[dtype];
  const columns = shape.at(-1) ?? 1;
  const groups = Math.ceil(columns / group);
  // So that a group is whole words of 32 bits.
  const groupSize = 8 * Math.ceil(columns / Math.max(groups, 1) / 8);
  const stored: Layout["stored"] = [sizeOf(shape.slice(0, -1)), groups, (groupSize * bits) / 8 + SCALE_BYTES];
  return { groups, groupSize, offset: 2 ** (bits - 1), stored };
}
