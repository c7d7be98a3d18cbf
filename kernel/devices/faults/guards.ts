// Index checks. CUDA returns zeros for a bad index, and reading the indices back would be a hidden wait.
// So the device makes them safe and saves their extent (lowest and highest) for the next barrier.
import { sizeOf, type Attrs, type Inputs, type LaunchContext, type Value } from "../../core/engine";
import { extentOf, safeIndices } from "../../engines/javascript/guard";
import type { GuardAttrs } from "../../core/own-kernels";
import { cursor, type SourceLine } from "../../session/position";
import type { Device } from "../device";
import { DeviceError, whereLine } from "../errors";
import { describeFault } from "./raise";
import type { PendingCheck, Fault } from "./pending";

export interface Guard extends GuardAttrs {
  /** The name of the input that holds the indices. */
  input: string;
  /** Indices past the limit are ignored by the op, and only negative ones are wrong. */
  skipsLarge?: boolean;
  /** Present if the indices are class labels: the lowest that is allowed. */
  lowestLabel?: number;
}

type Operands = Inputs<Pick<Value, "shape" | "dtype">>;
type Rule = (inputs: Operands, attrs: never) => Guard | undefined;

const within = (input: string, limits: readonly number[]): Guard => ({
  input,
  limits: [...limits],
  skipsNegative: false,
});

/** The last axis of the indices says how many of the target's axes each one addresses. */
const addressing = (indices: Operands[string], shape: readonly number[]): number[] =>
  shape.slice(0, indices.shape.at(-1) ?? 1);

const counting: Rule = () => ({ ...within("x", [2 ** 31]), skipsLarge: true });

const RULES = new Map(
  Object.entries<Rule>({
    GatherV2: ({ x }, { axis, areLabels }: { axis: number; areLabels?: boolean }) => ({
      ...within("indices", [x.shape.at(axis) ?? Infinity]),
      ...(areLabels && { lowestLabel: 0 }),
    }),
    // -1 asks for a row of zeros, except in a loss or a metric.
    OneHot: (_, { depth, areLabels }: { depth: number; areLabels?: boolean }) => ({
      ...within("indices", [depth]),
      skipsNegative: true,
      lowestLabel: areLabels ? 0 : -1,
    }),
    CrossEntropy: ({ logits }) => ({ ...within("labels", [logits.shape[1]]), lowestLabel: 0 }),
    GatherNd: ({ params, indices }) => within("indices", addressing(indices, params.shape)),
    ScatterNd: ({ indices }, { shape }: { shape: number[] }) =>
      within("indices", indices.shape.length > 1 ? addressing(indices, shape) : shape.slice(0, 1)),
    // Only a KV cache is written in place, at rows that devicelab computed.
    TensorScatterUpdate: ({ tensor, indices }, { inPlace }: { inPlace?: boolean }) =>
      inPlace
        ? undefined
        : within(
            "indices",
            indices.shape.length > 1 ? addressing(indices, tensor.shape) : tensor.shape.slice(0, 1),
          ),
    SparseToDense: (_, { outputShape }: { outputShape: number[] }) => within("sparseIndices", outputShape),
    UnsortedSegmentSum: (_, { numSegments }: { numSegments: number }) => ({
      ...within("segmentIds", [numSegments]),
      skipsNegative: true,
    }),
    SparseSegmentSum: ({ data }) => within("indices", data.shape.slice(0, 1)),
    SparseSegmentMean: ({ data }) => within("indices", data.shape.slice(0, 1)),
    CropAndResize: ({ image }) => within("boxInd", image.shape.slice(0, 1)),
    Bincount: counting,
    DenseBincount: counting,
  }),
);

export const takesIndices = (kernel: string): boolean => RULES.has(kernel);

export function findGuard(kernel: string, inputs: Operands, attrs: Attrs): Guard | undefined {
  const guard = RULES.get(kernel)?.(inputs, attrs as never);
  if (!guard) return undefined;
  const count = sizeOf(inputs[guard.input].shape);
  // Shapes that make no sense are left for the kernel to report.
  const isValid = count > 0 && count % guard.limits.length === 0 && guard.limits.every(Number.isFinite);
  return isValid && inputs[guard.input].dtype === "int32" ? guard : undefined;
}

export function describeBadLabel(label: number, classes: number): string {
  return `label ${label} is outside 0..${classes - 1} (count the classes from 0, and check how many there are)`;
}

function explainExtent(guard: Guard, extent: Int32Array): string | undefined {
  const { limits, skipsNegative, skipsLarge, lowestLabel } = guard;
  for (const [axis, limit] of limits.entries()) {
    const [low, high] = [extent[axis], extent[limits.length + axis]];
    const lowest = lowestLabel ?? (skipsNegative ? -Infinity : 0);
    const bad = high >= limit ? high : low < lowest ? low : undefined;
    if (bad === undefined) continue;
    if (lowestLabel !== undefined) return describeBadLabel(bad, limit);
    if (skipsLarge) return `value ${bad} is negative`;
    const where = limits.length > 1 ? ` on axis ${axis}` : "";
    return `index ${bad} is outside 0..${limit - 1}${where}`;
  }
  return undefined;
}

export interface Guarded {
  /** To use in place of the indices. The caller releases its buffer. */
  safe?: Value;
  pendingCheck?: PendingCheck;
}

export function applyGuard(
  device: Device,
  kernel: string,
  guard: Guard,
  indices: Value,
  context: LaunchContext,
): Guarded {
  const engine = device.engine!;
  const known = (engine.peek(indices) ?? (engine.queue ? undefined : engine.download(indices))) as
    Int32Array | undefined;
  if (guard.limits.includes(0) && !guard.skipsNegative) {
    throw faultNow(device, {
      kernel,
      sourceLine: cursor.sourceLine,
      problem: "no index is inside an empty axis",
    });
  }
  if (!known) {
    const { limits, skipsNegative } = guard;
    const [safe, extent] = engine.run("GuardIndices", { indices }, { limits, skipsNegative }, context);
    return { safe, pendingCheck: deferBoundsCheck(device, kernel, cursor.sourceLine, guard, extent) };
  }
  const extent = extentOf(known, guard.limits.length);
  if (!explainExtent(guard, extent)) return {};
  const pendingCheck = deferBoundsCheck(device, kernel, cursor.sourceLine, guard, extent);
  return { safe: engine.upload(safeIndices(known, guard), indices.shape, "int32"), pendingCheck };
}

/** Takes ownership of the extent. A bad index is thrown at once on `cpu`, elsewhere at the next barrier. */
export function deferBoundsCheck(
  device: Device,
  kernel: string,
  sourceLine: SourceLine,
  guard: Guard,
  extent: Value | Int32Array,
): PendingCheck | undefined {
  const { pending } = device;
  const explain = (values: Int32Array): string | undefined => explainExtent(guard, values);
  if (!device.isHost)
    return pending.addCheck({ check: { kernel, sourceLine, serial: pending.serial, explain, extent } });
  const problem = explain(takeExtent(device, extent));
  if (problem) throw faultNow(device, { kernel, sourceLine, problem });
  return undefined;
}

function faultNow(device: Device, fault: Fault): DeviceError {
  return new DeviceError(describeFault(device, fault) + whereLine("launched at", fault.sourceLine));
}

function takeExtent({ engine }: Device, extent: Value | Int32Array): Int32Array {
  if (extent instanceof Int32Array) return extent;
  const values = engine!.download(extent) as Int32Array;
  engine!.release(extent.buffer);
  return values;
}
