// Which ops stay on the calling thread. Sharing a small op with TensorFlow's pool costs more than it saves: its threads
// must wake, and its data must move between the cores' caches. It costs far more on a host whose cores a class shares.
import { availableParallelism } from "node:os";
import { sum } from "d3-array";
import { sizeOf } from "../../core/engine";
import { ELEMENTWISE, VIEWS } from "../../costs/card-model/traffic";
import { c } from "./c-api";

/** With the element-wise ops, these do little for each value, and use no matrix kernel. */
const STREAMING = new Set([
  ...VIEWS,
  ...ELEMENTWISE,
  ...`BiasAddGrad Sum Mean Max Min All Any ArgMax ArgMin Softmax LogSoftmax BroadcastTo Transpose ConcatV2 Slice
    ResourceApplyAdam ResourceApplyProximalGradientDescent ReadVariableOp`.split(/\s+/),
]);

const PRODUCT = /MatMul|XlaDot/;

/** On two cores. One does either in 0.05 to 0.1 ms, and sharing it costs about as much as it saves. */
const LIMITS: Work = { values: 2 ** 20, multiplyAdds: 2 ** 23 };
/** The threads in TensorFlow's pool. */
export const CORES =
  Math.max(0, parseInt(process.env.TF_NUM_INTRAOP_THREADS ?? "")) || availableParallelism();
/** What sharing saves with this machine's cores, as a multiple of what it saves with two. */
const SAVING = 2 - 2 / Math.max(2, CORES);

/** How much longer than their mean the slower of a dense layer's two gradients takes. */
const IMBALANCE = 0.15;

export interface Work {
  /** Of the inputs and outputs together. Infinity for an op whose size does not say what it costs, such as a sort. */
  values: number;
  multiplyAdds: number;
}

/** A shape is missing where it depends on the data. */
type Operand = { shape?: readonly number[] };

export function workOf(op: string, inputs: readonly Operand[], outputs: readonly Operand[]): Work {
  if (isView(op)) return { values: 0, multiplyAdds: 0 };
  const values = sum([...inputs, ...outputs], ({ shape }) => (shape ? sizeOf(shape) : Infinity));
  if (!PRODUCT.test(op)) return { values: isStreaming(op) ? values : Infinity, multiplyAdds: 0 };
  const [first, result] = [inputs[0].shape!, outputs[0].shape!];
  // The first matrix has the result's rows, whether or not it is transposed.
  const inner = sizeOf(first.slice(-2)) / (result.at(-2) || 1);
  return { values, multiplyAdds: sizeOf(result) * inner };
}

export function isSmall({ values, multiplyAdds }: Work): boolean {
  return values * SAVING <= LIMITS.values && multiplyAdds * SAVING <= LIMITS.multiplyAdds;
}

/** XLA shares each of a function's kernels by itself, so their number does not matter. It stores about half the values. */
export function isSmallWhenFused(ops: readonly Work[]): boolean {
  return ops.every(({ values, multiplyAdds }) => isSmall({ values: values / 2, multiplyAdds }));
}

/**
 * Whether two products had better run at once, each on one thread, than be shared by all cores in turn. That saves
 * a wake, which takes as long as the largest small product. It loses the time for which cores are idle.
 */
export function suitsPair(products: readonly Work[]): boolean {
  const loss = 1 + IMBALANCE - 2 / CORES;
  const suits = (work: Work): boolean =>
    !isSmall({ ...work, values: 0 }) && work.multiplyAdds * loss <= LIMITS.multiplyAdds;
  return CORES > 1 && products.every(suits);
}

/** In a large function, other versions may hand work to the one thread of a context's pool. The parts of a batch would queue there. */
export function xlaStaysOnItsThread(): boolean {
  return c.TF_Version().startsWith("2.21.");
}

export function isStreaming(op: string): boolean {
  return STREAMING.has(op);
}

export function isView(op: string): boolean {
  return op === "Reshape" || op === "Bitcast";
}
