// Builds the functions of a split graph. The first calls one inner function for each part of the batch, all at once,
// and gathers their results. The second is the rest of the graph.
import { range } from "d3-array";
import { ints, scalar, type Native, type NativeBuffer } from "../../../core/ops";
import type { Target } from "../context";
import { FunctionBuilder } from "../function";
import type { Plan } from "../plans";
import { XlaBuilder } from "../xla";
import type { Split } from "./plan";
import type { BatchRule } from "./rules";
import { AFTER, buffersOf, inputsOf, type TracedOp } from "./trace";

/** It gives `Split.handedOn`. */
export interface FirstFunction {
  plan: Plan;
  /** The places of the graph's parameters that it takes. */
  takes: number[];
}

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

  addParameter(traced: Native): void {
    this.set([traced], [this.builder.parameter(traced.shape, traced.dtype)]);
  }

  add({ op, inputs, attrs, outputs }: TracedOp, given = inputs.map((input) => this.get(input))): void {
    const { builder } = this;
    this.set(outputs, op === AFTER ? [builder.after(given[0], given[1])] : builder.all(op, given, attrs));
  }
}

/** `target` gives each op one thread, and runs as many at once as there are cores. */
export function buildFirst(
  split: Split,
  parameters: readonly Native[],
  target: Target,
  xla: boolean,
): FirstFunction {
  const { parts, before, inParts, handedOn } = split;
  const outer = new Scope(new FunctionBuilder(false));
  const used = buffersOf(inputsOf([...before, ...inParts.keys()]));
  const takes = parameters.flatMap(({ buffer }, at) => (used.has(buffer) ? at : []));
  for (const at of takes) outer.addParameter(parameters[at]);
  for (const op of before) outer.add(op);

  const { inner, argumentsOf } = addPart(
    split,
    outer,
    xla ? new XlaBuilder(false) : new FunctionBuilder(false),
  );
  const returned = [...inParts].filter(([{ outputs }]) => handedOn.includes(outputs[0]));
  const part = inner.builder.define(
    returned.map(([{ outputs }, { total }]) => inner.get(total ? outputs[0] : partOf(outputs[0], parts))),
    target.context,
    xla,
  );
  const calls = range(parts).map((index) => outer.builder.invoke(part, argumentsOf(index)));
  returned.forEach(([{ outputs }, { total }], at) => {
    const values = calls.map((results) => results[at]);
    outer.set(outputs, [gather(outer.builder, values, total)]);
  });
  const results = handedOn.map((value) => outer.get(value));
  return { plan: outer.builder.finish(results, target, false), takes };
}

/** Adds the rest of the graph to a function that has the graph's parameters, and gives its results there. */
export function addRest(
  builder: FunctionBuilder,
  { after, handedOn }: Split,
  traced: { parameters: readonly Native[]; results: readonly Native[] },
  parameters: readonly Native[],
): Native[] {
  const scope = new Scope(builder);
  scope.set(traced.parameters, parameters);
  for (const value of handedOn) scope.addParameter(value);
  for (const op of after) scope.add(op);
  return traced.results.map((value) => scope.get(value));
}

function addPart(
  { parts, inParts }: Split,
  outer: Scope,
  builder: FunctionBuilder,
): { inner: Scope; argumentsOf(part: number): Native[] } {
  // One op may want a value in parts, and another whole.
  const [inner, shared] = [new Scope(builder), new Scope(builder)];
  const taken: ((part: number) => Native)[] = [];
  const takePart = (whole: Native): Native => {
    const { shape } = partOf(whole, parts);
    if (!inner.has(whole)) {
      const begin = (part: number): Native => ints(shape.map((size, axis) => (axis === 0 ? part * size : 0)));
      inner.addParameter({ ...whole, shape });
      taken.push((part) => outer.builder.one("Slice", [outer.get(whole), begin(part), ints(shape)]));
    }
    return inner.get({ ...whole, shape });
  };
  const takeWhole = (whole: Native): Native => {
    if (!whole.buffer.literal && !shared.has(whole)) {
      shared.addParameter(whole);
      taken.push(() => outer.get(whole));
    }
    return shared.get(whole);
  };
  for (const [op, { cut, sizes }] of inParts) {
    const given = op.inputs.map((input, at) =>
      at === sizes
        ? ints(partOf(op.outputs[0], parts).shape)
        : cut.includes(at)
          ? takePart(input)
          : takeWhole(input),
    );
    inner.add(op, given);
  }
  return { inner, argumentsOf: (part) => taken.map((take) => take(part)) };
}

/** Each part is one stretch of the value's memory, so all views of a value have the same parts. */
function partOf(whole: Native, parts: number): Native {
  return { ...whole, shape: whole.shape.with(0, whole.shape[0] / parts) };
}

function gather(builder: FunctionBuilder, values: Native[], total: BatchRule["total"]): Native {
  if (!total) return builder.one("ConcatV2", [...values, ints(0)]);
  const sum = builder.one("AddN", values);
  return total === "sum" ? sum : builder.one("RealDiv", [sum, scalar(values.length)]);
}
