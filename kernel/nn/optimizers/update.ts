// Updates each variable by its optimizer's rule. The arithmetic is float32, whatever the variable's format.
import * as tf from "@tensorflow/tfjs";
import { activeDevice } from "../../devices/selection";
import { isAssigning } from "../../tfjs/backend/variables";
import { asTensors, beside, deviceOf, forEach } from "./for-each";
import { inFormat, type Formula, type Operand, type Operands, type Tensors } from "./formula";
import { present, type Pair } from "./gradients";
import { readSlot, stateVariable, storeSlot, type OwnOptimizer, type State } from "./state";

export interface Adjustments {
  /** Multiplies each gradient. */
  factor?: tf.Tensor;
  /** 1 leaves everything as it is. */
  overflowed?: tf.Tensor;
}

export function updateAll(optimizer: OwnOptimizer, pairs: Pair[], adjustments: Adjustments): void {
  const { rule, states } = optimizer;
  const stateOf = ({ variable }: Pair): State | undefined => states.get(variable);
  const countsOnDevice =
    rule.correct && (adjustments.overflowed || pairs.some((pair) => stateOf(pair)!.skipped));
  for (const [step, own] of byStep(optimizer, pairs)) {
    const scalars = asTensors(rule.scalars(optimizer, countsOnDevice ? Infinity : step));
    const shared = {
      ...scalars,
      ...present({ ...adjustments }),
      ...(countsOnDevice && countAt(step, optimizer)),
    };
    const rows = own.map((pair): Tensors => {
      const state = stateOf(pair);
      const skipped = countsOnDevice && (state!.skipped ??= stateVariable(tf.scalar(0)));
      return { value: pair.variable, gradient: pair.gradient, ...state?.slots, ...(skipped && { skipped }) };
    });
    const mayWriteOver = rule.writeOver && !countsOnDevice && activeDevice().isHost;
    const left = mayWriteOver ? rows.filter((row) => !writeOver(optimizer, row, scalars, adjustments)) : rows;
    if (left.length > 0)
      forEach(
        { name: rule.name, isFused: rule.isFused ?? false, formula: formulaOf(optimizer) },
        left,
        shared,
      );
    if (rule.correct && isAssigning()) for (const pair of own) stateOf(pair)!.steps = step;
  }
}

/** Variables that joined later have had fewer steps. */
function byStep({ rule, states }: OwnOptimizer, pairs: Pair[]): Map<number, Pair[]> {
  const groups = new Map<number, Pair[]>();
  for (const pair of pairs) {
    const step = rule.correct ? states.get(pair.variable)!.steps + 1 : 0;
    (groups.get(step) ?? groups.set(step, []).get(step)!).push(pair);
  }
  return groups;
}

function writeOver(
  optimizer: OwnOptimizer,
  row: Tensors,
  scalars: Tensors,
  { factor }: Adjustments,
): boolean {
  if (row.value.precision !== "fp32") return false;
  const gradient = factor ? row.gradient.mul(beside(factor, deviceOf(row))) : row.gradient;
  const isDone = optimizer.rule.writeOver!(factor ? { ...row, gradient } : row, scalars, optimizer);
  if (factor) gradient.dispose();
  return isDone;
}

function countAt(step: number, { beta1, beta2 }: OwnOptimizer): Tensors {
  // A beta of 0 must not give an infinite logarithm.
  const [log1, log2] = [beta1, beta2].map((beta) => Math.max(Math.log(Math.fround(beta)), -100));
  return asTensors({ step, log1, log2 });
}

function formulaOf(optimizer: OwnOptimizer): Formula {
  const { rule } = optimizer;
  const names = Object.keys(rule.slots(optimizer));
  return (row, shared) => {
    const { value: stored, gradient: given, skipped } = row;
    const { factor, overflowed, step, log1, log2 } = shared;
    let scalars = shared;
    if (skipped) {
      const count = step.sub(skipped);
      const [first, second] = [log1, log2].map((log) => count.mul(log).expm1().abs());
      scalars = rule.correct!(scalars, first, second);
    }
    const [value, wide] = [inFormat(stored, "fp32"), inFormat(given, "fp32")];
    const slots: Operands = {};
    for (const name of names) slots[name] = readSlot(rule, name, row[name]);
    const next = rule.update({
      value,
      gradient: factor ? wide.mul(factor) : wide,
      slots,
      scalars,
      settings: optimizer,
    });
    const goesOn = overflowed && value.zerosLike().equal(overflowed);
    const choose = (fresh: Operand, old: Operand): Operand => (goesOn ? fresh.where(goesOn, old) : fresh);
    const results: Operands = { value: inFormat(choose(next.value, value), stored.precision!) };
    for (const name in slots)
      results[name] = storeSlot(rule, name, choose(next[name], slots[name]), row[name].precision!);
    if (skipped && overflowed) results.skipped = skipped.add(overflowed);
    return results;
  };
}
