// Kernels that launch nothing: their result is their input's buffer under another shape.
import { util } from "@tensorflow/tfjs";
import {
  FORMATS,
  isQuantized,
  sizeOf,
  tfjsTypeOf,
  viewOf,
  type Attrs,
  type Format,
  type Inputs,
} from "../../core/engine";
import type { Storage } from "../memory/storage";
import { quantizedError } from "./promotion";

export function viewFor(kernel: string, inputs: Inputs<Storage>, attrs: Attrs): Storage | undefined {
  switch (kernel) {
    case "Identity":
      return again(inputs.x);
    case "Cast":
      return isCastAlready(inputs.x, attrs) ? again(inputs.x) : undefined;
    case "Transpose":
      return (attrs.perm as number[]).every((from, axis) => from === axis) ? again(inputs.x) : undefined;
    case "Reshape":
      return shaped(kernel, inputs.x, reshaped(inputs.x.value.shape, attrs.shape as number[]));
    case "ExpandDims":
      return shaped(kernel, inputs.input, expanded(inputs.input.value.shape, attrs.dim as number));
    default:
      return undefined;
  }
}

/** Inside its ops tfjs casts to float32 to be sure of a float, which must not widen one. Users' casts name a format. */
function isCastAlready({ value: { dtype } }: Storage, attrs: Attrs): boolean {
  const [format] = (attrs.formats ?? []) as Format[];
  return format ? dtype === FORMATS[format] : tfjsTypeOf(dtype) === attrs.dtype;
}

function shaped(kernel: string, storage: Storage, shape: number[]): Storage {
  const { value } = storage;
  // Scales belong to parts of the last axis.
  if (isQuantized(value.dtype) && shape.at(-1) !== value.shape.at(-1))
    throw quantizedError(kernel, value.dtype);
  return storage.share(viewOf(value, shape));
}

function again(storage: Storage): Storage {
  storage.refs++;
  return storage;
}

export function reshaped(from: readonly number[], to: number[]): number[] {
  const size = sizeOf(from);
  if (sizeOf(to) === size && to.every((length) => length >= 0)) return to.slice();
  const shape = util.inferFromImplicitShape(to, size).slice();
  if (sizeOf(shape) !== size) {
    throw new Error(
      `A tensor of shape [${from}] has ${size} values, so it cannot take the shape [${shape}].`,
    );
  }
  return shape;
}

export function expanded(shape: readonly number[], axis: number): number[] {
  const rank = shape.length;
  if (axis < -rank - 1) throw new Error(`Axis must be in the interval [${-rank - 1}, ${rank}]`);
  return shape.toSpliced(axis < 0 ? rank + axis + 1 : axis, 0, 1);
}
