// A block is one op of devicelab's that is defined as a formula of tfjs's kernels. Each engine runs that formula
// in its own way, and a modelled card times the kernel that PyTorch has for it.
import type { Attrs, DType, Inputs, Value } from "../../core/engine";
import { findLastUses, type Node, type Ref } from "../../core/graph";
import type { Native, Ops } from "../../core/ops";
import { OpCache } from "../op-cache";
import { Formula, type Expression } from "./formula";

export type Typed = Pick<Native, "shape" | "dtype">;
export type CardOps = Required<Pick<Ops, "whole">>;

export interface Block<A = never> {
  formula(inputs: Inputs<Expression>, attrs: A): Expression[];
  /** Its kernels on a modelled card. By default there is one, of its own name, over all inputs and outputs. */
  onCard?(ops: CardOps, inputs: Inputs<Native>, outputs: Typed[], attrs: A): Native[];
  /** Its result from one op of TensorFlow's, where there is one. */
  asOneOp?(ops: Ops, inputs: Inputs<Native>): Native | undefined;
  /** Makes many passes over tensors as large as its first input, which XLA can turn into few. */
  suitsXla?: boolean;
  /** It saves memory by the order of its ops, which a compiler would not keep. */
  needsOrder?(inputs: Inputs<Typed>, attrs: A): boolean;
}

/** A block's formula for some shapes. */
export interface Program {
  parameters: Inputs<Ref>;
  nodes: Node[];
  results: Ref[];
  /** For each node, the slots that are not needed after it. */
  lastUses: number[][];
}

const MAX_PROGRAMS = 256;

const programs = new Map<Block, OpCache<Program>>();

export function programOf(
  block: Block,
  inputs: Inputs<Pick<Value<unknown, string>, "shape" | "dtype">>,
  attrs: Attrs,
): Program {
  const known = programs.get(block) ?? programs.set(block, new OpCache()).get(block)!;
  const names = Object.keys(inputs).join();
  // Without their buffers, so that a fixed one's contents do not count.
  const types = Object.values(inputs).map(({ shape, dtype }) => ({ shape, dtype }));
  const program = known.find(names, types, attrs);
  if (program) return program;
  const formula = new Formula();
  const parameters: Inputs<Expression> = {};
  for (const [name, { shape, dtype }] of Object.entries(inputs))
    parameters[name] = formula.tensor(
      [...shape],
      dtype === "int32" || dtype === "bool" ? dtype : ("float32" as DType),
    );
  const results = block.formula(parameters, attrs as never);
  const kept = results.map(({ slot }) => slot);
  const nodes = neededFor(kept, formula.nodes);
  if (known.size >= MAX_PROGRAMS) known.clear();
  return known.add(names, types, attrs, { parameters, nodes, results, lastUses: findLastUses(nodes, kept) });
}

/** So a gradient's formula can describe every gradient, and give those that are wanted. */
function neededFor(slots: number[], nodes: Node[]): Node[] {
  const needed = new Set(slots);
  const isNeeded = ({ inputs, outputs }: Node): boolean => {
    if (!needed.has(outputs[0].slot)) return false;
    for (const { slot } of Object.values(inputs)) needed.add(slot);
    return true;
  };
  return nodes.toReversed().filter(isNeeded).reverse();
}

/** How to run tfjs's kernels on values of some kind. */
export interface Interpreter<T> {
  /** Gives a value of its own. */
  run(kernel: string, inputs: Inputs<T>, attrs: Attrs): T;
  view(value: T, shape: readonly number[]): T;
  /** Called after the last use of each value that is neither an input nor a result. */
  release?(value: T): void;
}

export function interpret<T>(program: Program, inputs: Inputs<T>, interpreter: Interpreter<T>): T[] {
  const { parameters, nodes, results, lastUses } = program;
  const slots: (T | undefined)[] = [];
  for (const name in parameters) slots[parameters[name].slot] = inputs[name];
  const valueOf = ({ slot, shape }: Ref): T => interpreter.view(slots[slot]!, shape);
  nodes.forEach(({ kernel, inputs: refs, attrs, outputs }, index) => {
    const given: Inputs<T> = {};
    for (const name in refs) given[name] = valueOf(refs[name]);
    slots[outputs[0].slot] = interpreter.run(kernel, given, attrs);
    for (const slot of lastUses[index]) {
      interpreter.release?.(slots[slot]!);
      slots[slot] = undefined;
    }
  });
  return results.map(valueOf);
}
