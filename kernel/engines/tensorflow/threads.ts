// Which ops stay on the calling thread. Sharing a small op with TensorFlow's pool costs more than it saves: the workers
// must wake, and its data must move between the cores' caches. It costs far more on a host whose cores a class shares.
import { sizeOf } from "../../core/engine";
import { ELEMENTWISE, VIEWS } from "../../costs/card-model/traffic";

/** With the element-wise ops, these do little for each value, and use no matrix kernel. */
const STREAMING = new Set([
  ...VIEWS,
  ...ELEMENTWISE,
  ...`BiasAddGrad Sum Mean Max Min All Any ArgMax ArgMin Softmax LogSoftmax BroadcastTo Transpose ConcatV2 Slice
    ResourceApplyAdam ResourceApplyProximalGradientDescent ReadVariableOp`.split(/\s+/),
]);

const PRODUCT = /MatMul|XlaDot/;

/** One core does either in 0.05 to 0.1 ms, which is about what sharing it costs. */
const LIMITS: Work = { values: 2 ** 20, multiplyAdds: 2 ** 23 };

export interface Work {
  /** Of the inputs and outputs together. */
  values: number;
  multiplyAdds: number;
}

/** A shape is missing where it depends on the data. */
type Operand = { shape?: readonly number[] };

export function countValues(operands: readonly Operand[]): number {
  return operands.reduce((sum, { shape }) => sum + (shape ? sizeOf(shape) : Infinity), 0);
}

export function workOf(op: string, inputs: readonly Operand[], outputs: readonly Operand[]): Work {
  const values = countValues([...inputs, ...outputs]);
  if (!PRODUCT.test(op)) return { values, multiplyAdds: 0 };
  const [first, result] = [inputs[0].shape!, outputs[0].shape!];
  // The first matrix has the result's rows, whether or not it is transposed.
  const inner = sizeOf(first.slice(-2)) / (result.at(-2) || 1);
  return { values, multiplyAdds: sizeOf(result) * inner };
}

export function isSmall({ values, multiplyAdds }: Work): boolean {
  return values <= LIMITS.values && multiplyAdds <= LIMITS.multiplyAdds;
}

export function isStreaming(op: string): boolean {
  return STREAMING.has(op);
}

/** Whether `workOf` says what it costs. A convolution or a sort does more. */
export function hasPlainCost(op: string): boolean {
  return isStreaming(op) || PRODUCT.test(op);
}
