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

/** Roughly how many ops XLA does in one pass over memory. */
const OPS_PER_PASS = 8;

export interface Work {
  /** Of the inputs and outputs together. Infinity for an op whose size does not say what it costs, such as a sort. */
  values: number;
  multiplyAdds: number;
}

/** A shape is missing where it depends on the data. */
type Operand = { shape?: readonly number[] };

export function workOf(op: string, inputs: readonly Operand[], outputs: readonly Operand[]): Work {
  if (isView(op)) return { values: 0, multiplyAdds: 0 };
  const values = countValues([...inputs, ...outputs]);
  if (!PRODUCT.test(op)) return { values: isStreaming(op) ? values : Infinity, multiplyAdds: 0 };
  const [first, result] = [inputs[0].shape!, outputs[0].shape!];
  // The first matrix has the result's rows, whether or not it is transposed.
  const inner = sizeOf(first.slice(-2)) / (result.at(-2) || 1);
  return { values, multiplyAdds: sizeOf(result) * inner };
}

/** Of ops that XLA compiles together. `operands` are the parameters and results of the whole. */
export function fusedWork(parts: readonly Work[], operands: readonly Operand[]): Work {
  const total = (field: keyof Work): number => parts.reduce((sum, part) => sum + part[field], 0);
  const values = Math.max(countValues(operands), total("values") / OPS_PER_PASS);
  return { values, multiplyAdds: total("multiplyAdds") };
}

export function isSmall({ values, multiplyAdds }: Work): boolean {
  return values <= LIMITS.values && multiplyAdds <= LIMITS.multiplyAdds;
}

export function isStreaming(op: string): boolean {
  return STREAMING.has(op);
}

export function isView(op: string): boolean {
  return op === "Reshape" || op === "Bitcast";
}

function countValues(operands: readonly Operand[]): number {
  return operands.reduce((sum, { shape }) => sum + (shape ? sizeOf(shape) : Infinity), 0);
}
