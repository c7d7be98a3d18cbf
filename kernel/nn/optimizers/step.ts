// `applyGradients` for every optimizer, in PyTorch's order: accumulate, unscale and clip the gradients, then update.
import * as tf from "@tensorflow/tfjs";
import { isQuantized, sameShape } from "../../core/engine";
import { forced, withDeviceSync } from "../../devices/selection";
import { UsageError } from "../../session/errors";
import { originWatchers, withOrigin } from "../../session/origin";
import { anyCommitted } from "../../tfjs/backend/commitment";
import { committedDeviceOf } from "../../tfjs/backend/follow";
import { isAssigning } from "../../tfjs/backend/variables";
import { engine } from "../../tfjs/internals";
import { addToSums, findClipFactor, findOverflow, sumSquares, type Pair } from "./gradients";
import type { LossScale } from "./loss-scale";
import { findOwners } from "./owners";
import { dropDisposed, startState, type OwnOptimizer } from "./state";
import { updateAll } from "./update";
import { average, differsByCard } from "../../tfjs/parallel/shards";

type Gradients = Parameters<tf.Optimizer["applyGradients"]>[0];
export type NamedGradient = { name: string; tensor: tf.Tensor };

export function applyGradients(this: OwnOptimizer, gradients: Gradients): void {
  applyScaled(this, gradients);
}

/** The gradients are those of the loss times its scale, if there is one. */
export function applyScaled(optimizer: OwnOptimizer, gradients: Gradients, lossScale?: LossScale): void {
  const run = (): void => tf.tidy(() => step(optimizer, gradients, lossScale));
  if (originWatchers.length === 0) run();
  else withOrigin({ phase: "update" }, run);
}

function step(optimizer: OwnOptimizer, gradients: Gradients, lossScale?: LossScale): void {
  const named = Array.isArray(gradients)
    ? gradients
    : Object.entries(gradients).map(([name, tensor]) => ({ name, tensor }));
  const listed = named.map(({ name }) => variableNamed(name));
  // A frozen variable has no gradient, and its state waits. A quantised one is frozen.
  const pairs: Pair[] = [];
  listed.forEach((variable, index) => {
    const { tensor } = named[index];
    if (tensor != null && !isQuantized(variable.precision))
      pairs.push({ variable, gradient: fitted(tensor, variable) });
  });
  if (pairs.some(({ variable }) => !optimizer.states.has(variable))) addStates(optimizer, listed, pairs);
  const home = anyCommitted && !forced && committedDeviceOf(listed);
  const run = (): void => {
    for (const { variable } of pairs) optimizer.states.get(variable)?.follow(optimizer.rule, variable);
    const factor = lossScale && tf.reciprocal(lossScale.scale);
    if ((optimizer.accumulate ?? 1) > 1 || optimizer.accumulated)
      accumulate(optimizer, pairs, factor, lossScale);
    else update(optimizer, pairs, factor, lossScale);
  };
  if (home) withDeviceSync(home, run);
  else run();
  optimizer.incrementIterations();
}

function variableNamed(name: string): tf.Variable {
  const variable = engine.state.registeredVariables[name];
  if (variable instanceof tf.Variable) return variable;
  throw new UsageError(
    `applyGradients got a gradient for "${name}", but no variable has that name, or it is disposed. ` +
      "Name each gradient as its variable, as in { [w.name]: gradient }.",
  );
}

function fitted(gradient: tf.Tensor, { name, shape, dtype }: tf.Variable): tf.Tensor {
  if (dtype !== "float32")
    throw new UsageError(
      `An optimizer updates float32 variables, but "${name}" is ${dtype}. Make it from floats.`,
    );
  if (gradient.dtype === dtype && sameShape(gradient.shape, shape)) return gradient;
  const { rank } = gradient;
  if (
    rank <= shape.length &&
    gradient.shape.every((size, axis) => size === 1 || size === shape.at(axis - rank))
  )
    return gradient.cast(dtype).broadcastTo(shape);
  throw new UsageError(
    `The gradient for "${name}" has the shape [${gradient.shape}]. It must be [${shape}].`,
  );
}

function addStates(optimizer: OwnOptimizer, listed: tf.Variable[], pairs: Pair[]): void {
  const { states, unclaimed } = optimizer;
  const starts = optimizer.rule.slots(optimizer);
  if (Object.keys(starts).length === 0) return;
  dropDisposed(optimizer);
  const stateless = (variables: tf.Variable[]): tf.Variable[] =>
    [...new Set(variables)].filter((variable) => !states.has(variable));
  const updated = pairs.map(({ variable }) => variable);
  if (unclaimed.length > 0) {
    const owners = findOwners(unclaimed, stateless(listed), stateless(updated));
    for (const [{ state }, variable] of owners) states.set(variable, state);
    optimizer.unclaimed = unclaimed.filter((saved) => !owners.has(saved));
  }
  for (const variable of stateless(updated))
    states.set(variable, startState(optimizer.rule, variable, starts));
  // `getWeights` lists them in the step's order, which is all that another run may have to go by.
  for (const variable of listed) {
    const state = states.get(variable);
    if (state && states.delete(variable)) states.set(variable, state);
  }
}

function accumulate(optimizer: OwnOptimizer, pairs: Pair[], factor?: tf.Tensor, lossScale?: LossScale): void {
  if (!isAssigning()) return;
  const { rule, states } = optimizer;
  // The backward pass may have added one already, and then gives its sum.
  addToSums(
    states,
    pairs.filter(({ variable, gradient }) => gradient.dataId !== states.get(variable)!.sum?.dataId),
    factor,
  );
  const calls = (optimizer.accumulated = (optimizer.accumulated ?? 0) + 1);
  if (calls < optimizer.accumulate!) return;
  dropDisposed(optimizer);
  // A variable may have had a gradient in only some of the calls.
  const summed = [...states].filter(([{ precision }, { sum }]) => sum && !isQuantized(precision));
  for (const [variable, state] of summed) state.follow(rule, variable);
  try {
    const sums = summed.map(([variable, { sum }]) => ({ variable, gradient: sum! }));
    update(optimizer, sums, tf.scalar(1 / calls), lossScale);
  } finally {
    for (const state of states.values()) state.dropSum();
    optimizer.accumulated = 0;
  }
}

/** The true gradients are these times `factor`. */
function update(optimizer: OwnOptimizer, given: Pair[], factor?: tf.Tensor, lossScale?: LossScale): void {
  if (given.length === 0) return;
  // What no backward pass has averaged, such as the sum of a variable that the last call did not use.
  const pairs = given.map((pair) =>
    differsByCard(pair.gradient) ? { ...pair, gradient: average([pair.gradient])[0] } : pair,
  );
  const { clipNorm } = optimizer;
  const squares = (clipNorm != null || lossScale) && sumSquares(pairs.map(({ gradient }) => gradient));
  const overflowed = lossScale && findOverflow(squares as tf.Tensor);
  if (clipNorm != null) factor = findClipFactor(squares as tf.Tensor, clipNorm, factor);
  updateAll(optimizer, pairs, { factor, overflowed });
  lossScale?.update(overflowed!);
}
