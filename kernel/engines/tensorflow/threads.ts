// Which ops stay on the calling thread. Waking TensorFlow's pool takes longer than a pass over a small tensor, and
// far longer on a host whose cores a class shares.
import { ELEMENTWISE, VIEWS } from "../../costs/card-model/traffic";
import { c } from "./c-api";

/** With the element-wise ops, these do little for each value, and use no matrix kernel. */
const STREAMING = new Set([
  ...VIEWS,
  ...ELEMENTWISE,
  ...`BiasAddGrad Sum Mean Max Min All Any ArgMax ArgMin Softmax LogSoftmax BroadcastTo Transpose ConcatV2 Slice
    ResourceApplyAdam ResourceApplyProximalGradientDescent ReadVariableOp`.split(/\s+/),
]);

/** Of the inputs and outputs together. One core streams them in about the time that the pool takes to wake. */
const MAX_VALUES = 2 ** 20;

/** TensorFlow's own default. */
const ANY_NUMBER = 1_000_000;

export function isSmallOp(op: string, values: number): boolean {
  return values <= MAX_VALUES && STREAMING.has(op);
}

let isAlone = false;

/** For the ops that this thread runs from now on. */
export function useOneThread(alone: boolean): void {
  if (alone === isAlone) return;
  isAlone = alone;
  c.limitThreads?.(alone ? 1 : ANY_NUMBER);
}
