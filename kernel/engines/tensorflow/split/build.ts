// Builds the two functions of a split graph. Each core calls the first for its part of the batch. The second gathers
// their results, and is the rest of the graph.
import { range } from "d3-array";
import { ints, scalar, type Native, type NativeBuffer } from "../../../core/ops";
import type { FunctionBuilder } from "../function";
import type { Split } from "./plan";
import type { BatchRule } from "./rules";
import { AFTER, buffersOf, inputsOf, type TracedOp } from "./trace";

/** What the values of a trace are in one function. */
class Scope {
  private readonly buffers = new Map<NativeBuffer, NativeBuffer>();

  constructor(readonly builder: FunctionBuilder) {}

  has({ buffer }: Native): boolean {
    return this.buffers.has(buffer);
  }

  /** A literal is the same in every function. */
  get(traced: Native): Native {
    return { ...traced, buffer: this.buffers.get(traced.buffer) ?? traced.buffer };
  }

  set(traced: readonly Native[], values: readonly Native[]): void {
    traced.forEach(({ buffer }, at) => this.buffers.set(buffer, values[at].buffer));
  }

  add({ op, inputs, attrs, outputs }: TracedOp, given = inputs.map((input) => this.get(input))): void {
    const { builder } = this;
    this.set(outputs, op === AFTER ? [builder.after(given[0], given[1])] : builder.all(op, given, attrs));
  }
}

/**
 * Makes `builder` a function of the part's number, and then of the graph's parameters at the places in `takes`.
 * Its results are the part's share of `Split.handedOn`.
 */
export function addPart(
  builder: FunctionBuilder,
  split: Split,
  parameters: readonly Native[],
): { takes: number[]; results: Native[] } {
  const { parts, before, inParts, handedOn } = split;
  // One op may want a value in parts, and another whole.
  const [whole, own] = [new Scope(builder), new Scope(builder)];
  const number = builder.parameter([], "int32");
  const used = buffersOf(inputsOf([...before, ...inParts.keys()]));
  const takes = parameters.flatMap(({ buffer }, at) => (used.has(buffer) ? at : []));
  for (const traced of takes.map((at) => parameters[at]))
    whole.set([traced], [builder.parameter(traced.shape, traced.dtype)]);
  for (const op of before) whole.add(op);

  const takePart = (traced: Native): Native => {
    const part = partOf(traced, parts);
    if (!own.has(part)) {
      const begin = builder.one("Mul", [
        number,
        ints(part.shape.map((size, axis) => (axis === 0 ? size : 0))),
      ]);
      own.set([part], [builder.one("Slice", [whole.get(traced), begin, ints(part.shape)])]);
    }
    return own.get(part);
  };
  for (const [op, { cut, sizes }] of inParts) {
    const given = op.inputs.map((input, at) =>
      at === sizes
        ? ints(partOf(op.outputs[0], parts).shape)
        : cut.includes(at)
          ? takePart(input)
          : whole.get(input),
    );
    own.add(op, given);
  }
  const results = handedOn.map((value) => (ruleOf(split, value) ? own : whole).get(shareOf(split, value)));
  return { takes, results };
}

/**
 * Adds the rest of the graph to a function that has the graph's parameters, and gives its results there.
 * It then also takes the results of each part in turn.
 */
export function addRest(
  builder: FunctionBuilder,
  split: Split,
  traced: { parameters: readonly Native[]; results: readonly Native[] },
  parameters: readonly Native[],
): Native[] {
  const scope = new Scope(builder);
  scope.set(traced.parameters, parameters);
  const ofOnePart = split.handedOn.map((value) => shareOf(split, value));
  const given = range(split.parts).map(() =>
    ofOnePart.map(({ shape, dtype }) => builder.parameter(shape, dtype)),
  );
  split.handedOn.forEach((value, at) => {
    const shares = given.map((results) => results[at]);
    scope.set([value], [gather(builder, shares, ruleOf(split, value))]);
  });
  for (const op of split.after) scope.add(op);
  return traced.results.map((value) => scope.get(value));
}

/** Of the op that makes `value`, if that runs in parts. */
function ruleOf({ inParts }: Split, value: Native): BatchRule | undefined {
  return [...inParts].find(([{ outputs }]) => outputs.includes(value))?.[1];
}

/** What one part has of `value`. */
function shareOf(split: Split, value: Native): Native {
  const rule = ruleOf(split, value);
  return rule && !rule.total ? partOf(value, split.parts) : value;
}

/** Each part is one stretch of the value's memory, so all views of a value have the same parts. */
function partOf(whole: Native, parts: number): Native {
  return { ...whole, shape: whole.shape.with(0, whole.shape[0] / parts) };
}

function gather(builder: FunctionBuilder, shares: Native[], rule: BatchRule | undefined): Native {
  if (!rule) return shares[0];
  if (!rule.total) return builder.one("ConcatV2", [...shares, ints(0)]);
  const sum = builder.one("AddN", shares);
  return rule.total === "sum" ? sum : builder.one("RealDiv", [sum, scalar(shares.length)]);
}
