// Which ops can run on each part of a batch by itself. The batch is the first axis.
import { ELEMENTWISE } from "../../../costs/card-model/traffic";
import type { Native, OpAttrs } from "../../../core/ops";
import { AFTER, type TracedOp } from "./trace";

export interface BatchRule {
  /** The inputs that are cut along the batch. Every part gets the others whole. */
  cut: number[];
  /** The input that lists the result's shape. */
  sizes?: number;
  /** Set where the result has no batch, to how the parts' results give it. */
  total?: "sum" | "mean";
}

type Finder = (inputs: readonly Native[], result: readonly number[], attrs: OpAttrs) => BatchRule | undefined;

const FIRST: BatchRule = { cut: [0] };

/** An input with fewer axes, or with a batch of one, is broadcast. */
const broadcasting: Finder = (inputs, result) => ({
  cut: inputs.flatMap(({ shape }, at) =>
    shape.length === result.length && shape[0] === result[0] ? at : [],
  ),
});

const alongLastAxis: Finder = (_, result) => (result.length > 1 ? FIRST : undefined);

const reduction =
  (total?: BatchRule["total"]): Finder =>
  ([{ shape }, axes]) => {
    const keepsBatch = listOf(axes)?.every((axis) => axis % shape.length !== 0);
    if (keepsBatch === undefined) return undefined;
    return keepsBatch ? FIRST : total && { ...FIRST, total };
  };

const RULES: Record<string, BatchRule | Finder | undefined> = {
  [AFTER]: { cut: [0, 1] },
  Conv2D: FIRST,
  Conv2DBackpropInput: { cut: [2], sizes: 0 },
  Conv2DBackpropFilter: { cut: [0, 2], total: "sum" },
  DepthwiseConv2dNative: FIRST,
  DepthwiseConv2dNativeBackpropInput: { cut: [2], sizes: 0 },
  DepthwiseConv2dNativeBackpropFilter: { cut: [0, 2], total: "sum" },
  MaxPool: FIRST,
  MaxPoolGrad: { cut: [0, 1, 2] },
  AvgPool: FIRST,
  AvgPoolGrad: { cut: [1], sizes: 0 },
  BiasAddGrad: { ...FIRST, total: "sum" },
  MatMul: (_, __, { transpose_a, transpose_b }) =>
    !transpose_a ? FIRST : transpose_b ? undefined : { cut: [0, 1], total: "sum" },
  BatchMatMulV2: (inputs, result, attrs) =>
    result.length > 2 ? broadcasting(inputs, result, attrs) : undefined,
  Sum: reduction("sum"),
  Mean: reduction("mean"),
  Max: reduction(),
  Min: reduction(),
  Softmax: alongLastAxis,
  LogSoftmax: alongLastAxis,
  Transpose: ([, order]) => (listOf(order)?.[0] === 0 ? FIRST : undefined),
  BroadcastTo: ([x], result, attrs) => ({ ...broadcasting([x], result, attrs)!, sizes: 1 }),
  // Its condition may be a vector that lies along the batch.
  Select: ([condition]) => ({ cut: condition.shape.length > 0 ? [0, 1, 2] : [1, 2] }),
};

export function findBatchRule({ op, inputs, attrs = {}, outputs }: TracedOp): BatchRule | undefined {
  const rule = RULES[op] ?? (ELEMENTWISE.has(op) ? broadcasting : undefined);
  return typeof rule === "function" ? rule(inputs, outputs[0].shape, attrs) : rule;
}

function listOf({ buffer: { literal } }: Native): Int32Array | undefined {
  return literal instanceof Int32Array ? literal : undefined;
}
