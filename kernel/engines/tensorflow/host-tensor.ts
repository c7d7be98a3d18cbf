// Between typed arrays and TensorFlow's tensors in host memory.
import type { NativeValues } from "../../core/ops";
import { AllocationError, bytesOf, codeOf, isHalf, sizeOf, TYPES, type NativeType } from "../../core/engine";
import { fromHalves } from "../narrow-values";
import { c, readBytes, Words, type Pointer } from "./c-api";
import { check, failed, lastError, status } from "./status";

/** Of TensorFlow's record of one string, which may point to the text. */
const STRING_BYTES = 24;

/** TensorFlow ends the process for more. */
const MAX_AXES = 253;
const sizes = new Words(MAX_AXES);

/** A shape as C takes it, until the next call. */
function sizesOf(shape: readonly number[]): Pointer {
  if (shape.length > MAX_AXES) throw new Error(`A tensor can have ${MAX_AXES} axes, not ${shape.length}.`);
  for (let axis = 0; axis < shape.length; axis++) sizes.set(axis, shape[axis]);
  return sizes.address;
}

export function typeNamed(code: number): NativeType {
  const name = (Object.keys(TYPES) as NativeType[]).find((name) => codeOf(name) === code);
  if (!name) throw new Error(`TensorFlow gave a tensor of type ${code}, which tfjs cannot hold`);
  return name;
}

/** The caller deletes the tensor. That frees no strings, so those go through `withStrings`. */
export function newHostTensor(values: NativeValues, shape: readonly number[], dtype: NativeType): Pointer {
  const bytes = dtype === "string" ? STRING_BYTES : bytesOf({ shape: [], dtype });
  const length = sizeOf(shape) * bytes;
  if (!Array.isArray(values) && values.byteLength < length) {
    throw new Error(`${values.byteLength} bytes cannot fill a ${dtype} tensor of shape [${shape}]`);
  }
  const tensor = c.TF_AllocateTensor(codeOf(dtype), sizesOf(shape), shape.length, length);
  const data = tensor && c.TF_TensorData(tensor);
  if (length === 0) return tensor;
  if (!data) throw new AllocationError("the host has no memory for the tensor", length);
  if (!Array.isArray(values)) c.memcpy(data, values, length);
  else {
    values.forEach((text, index) => {
      c.TF_StringInit(data + index * bytes);
      c.TF_StringCopy(data + index * bytes, text, text.length);
    });
  }
  return tensor;
}

/** Lends a handle of the strings to `use`, which must keep no reference to its buffer. */
export function withStrings<T>(
  texts: Uint8Array[],
  shape: readonly number[],
  use: (handle: Pointer) => T,
): T {
  const tensor = newHostTensor(texts, shape, "string");
  const data = c.TF_TensorData(tensor);
  const handle = handleOfTensor(tensor);
  try {
    return use(handle);
  } finally {
    // A string gives its memory back when it becomes short.
    texts.forEach((text, index) => c.TF_StringCopy(data + index * STRING_BYTES, text, 0));
    c.TFE_DeleteTensorHandle(handle);
  }
}

export function handleOfTensor(tensor: Pointer): Pointer {
  const handle = c.TFE_NewTensorHandle(tensor, status());
  c.TF_DeleteTensor(tensor);
  return check(handle);
}

export function newHostHandle(values: NativeValues, shape: readonly number[], dtype: NativeType): Pointer {
  return handleOfTensor(newHostTensor(values, shape, dtype));
}

/** A new handle of the same buffer. This takes a fraction of the time of a `Reshape` op. */
export function viewHandle(handle: Pointer, shape: readonly number[], dtype: NativeType): Pointer {
  const axes = sizesOf(shape);
  const tensor = check(c.TFE_TensorHandleResolve(handle, status()));
  c.TF_TensorBitcastFrom(tensor, codeOf(dtype), tensor, axes, shape.length, status());
  if (!failed()) return handleOfTensor(tensor);
  c.TF_DeleteTensor(tensor);
  throw lastError();
}

/** Blocks until the handle is ready. Types that tfjs lacks arrive as the nearest one that it has. */
export function readHandle(
  handle: Pointer,
  dtype: NativeType,
): Float32Array | Int32Array | Uint8Array | Uint8Array[] {
  const tensor = check(c.TFE_TensorHandleResolve(handle, status()));
  try {
    const data = c.TF_TensorData(tensor);
    const length = c.TF_TensorByteSize(tensor);
    if (dtype === "string") return readStrings(data, length / STRING_BYTES);
    const bytes = readBytes(data, length);
    if (dtype === "float32" || dtype === "complex64") return new Float32Array(bytes.buffer);
    if (isHalf(dtype)) return fromHalves(new Uint16Array(bytes.buffer), dtype);
    if (dtype === "int32") return new Int32Array(bytes.buffer);
    if (dtype === "int64") return Int32Array.from(new BigInt64Array(bytes.buffer), Number);
    if (dtype === "uint8") return Int32Array.from(bytes);
    if (dtype === "float64") return Float32Array.from(new Float64Array(bytes.buffer));
    return bytes;
  } finally {
    c.TF_DeleteTensor(tensor);
  }
}

function readStrings(data: Pointer, count: number): Uint8Array[] {
  return Array.from({ length: count }, (_, index) => {
    const text = data + index * STRING_BYTES;
    return readBytes(c.TF_StringGetDataPointer(text), c.TF_StringGetSize(text));
  });
}

/** Blocks until the handle is ready. */
export function shapeOfHandle(handle: Pointer): number[] {
  const rank = check(c.TFE_TensorHandleNumDims(handle, status()));
  return Array.from({ length: rank }, (_, axis) => c.TFE_TensorHandleDim(handle, axis, status()));
}
