// The backward pass. Unlike tfjs's, it stops at comparisons and integers, and does no work for what lies behind them.
import * as tf from "@tensorflow/tfjs";
import type { Precision } from "../../core/formats";
import { opName } from "../../devices/errors";
import { UsageError } from "../../session/errors";
import type { Origin } from "../../session/origin";
import { engine, internals, replaceOp } from "../internals";
import { asBackward } from "../backend/autocast";
import { convert, precisionOf } from "../backend/formats";
import { asBackwardOf } from "../backend/origins";
import { setRule, STEPWISE, type Gradients } from "./rule";
import { parallelStep } from "../../devices/selection";
import { GradientAverager } from "../parallel/gradients";
import { registerCleanup } from "../../session/cleanup";

interface Node {
  kernelName: string;
  /** Only those that come from the tensors to differentiate by. */
  inputs: Record<string, tf.Tensor>;
  outputs: tf.Tensor[];
  saved: tf.Tensor[];
  gradient?: (dys: tf.Tensor[]) => Gradients;
  origin?: Origin;
  precision?: Precision;
}

/** By tensor id. */
type Sums = Map<number, tf.Tensor>;

/** Kernels of gradients that have no rule themselves, and the op that each belongs to. */
const FIRST_ORDER_ONLY: Record<string, string | undefined> = {
  CumprodGrad: "cumprod",
  Dilation2DBackpropFilter: "dilation2d",
  Dilation2DBackpropInput: "dilation2d",
  LRNGrad: "localResponseNormalization",
  MaxPool3DGrad: "maxPool3d",
};

const isComplex = ({ dtype }: tf.Tensor): boolean => dtype === "complex64";
const isContinuous = (x: tf.Tensor): boolean => x.dtype === "float32" || isComplex(x);

const REMEDY = "Write it with other ops, or give it a gradient with tf.customGrad.";

function hasAny(inputs: Node["inputs"], test: (x: tf.Tensor) => boolean): boolean {
  for (const name in inputs) if (test(inputs[name])) return true;
  return false;
}

function checkDifferentiable({ kernelName, inputs, outputs, gradient }: Node): void {
  // A custom op has no kernel, and answers for its own types.
  if ((outputs.some(isComplex) || hasAny(inputs, isComplex)) && tf.getKernel(kernelName, "cpu")) {
    throw new UsageError(
      `${opName(kernelName)} has no gradient for complex numbers, so fft, rfft and stft have none. ${REMEDY}`,
    );
  }
  if (gradient) return;
  const op = FIRST_ORDER_ONLY[kernelName];
  const problem = op ? `${op} has no second derivative` : `${opName(kernelName)} has no gradient`;
  throw new UsageError(`${problem} (gradient function not found for ${kernelName}). ${REMEDY}`);
}

function checkGradient({ kernelName, inputs }: Node, name: string, dx: tf.Tensor): void {
  const { shape } = inputs[name];
  if (dx.dtype === "float32" && tf.util.arraysEqual(dx.shape, shape)) return;
  throw new Error(
    `Error in gradient for op ${kernelName}. The gradient of input '${name}' must be float32 with shape ` +
      `[${shape}], but is ${dx.dtype} with shape [${dx.shape}].`,
  );
}

/** On the device of `x`, which may have been disposed of. */
function zerosFor(x: tf.Tensor): tf.Tensor {
  return internals.hooks.aroundOp(() => tf.tidy(() => inFormatOf(x, tf.zeros(x.shape))), [x]) as tf.Tensor;
}

/** A gradient has the format of its tensor. That of quantised weights or of integers is float32. */
function inFormatOf(x: tf.Tensor, dx: tf.Tensor): tf.Tensor {
  const own = precisionOf(x);
  const format = own === "bf16" || own === "fp16" ? own : "fp32";
  return precisionOf(dx) === format ? dx : convert(dx, format);
}

/** The ops between `xs` and `y`, each with only its inputs that come from `xs`. tfjs's own search is far slower. */
function filterTape(tape: Node[], xs: tf.Tensor[], y: tf.Tensor): Node[] {
  const fromXs = new Set(xs.map(({ id }) => id));
  const reached: Node[] = [];
  for (const node of tape) {
    let inputs: Node["inputs"] | undefined;
    for (const name in node.inputs)
      if (fromXs.has(node.inputs[name].id)) (inputs ??= {})[name] = node.inputs[name];
    if (!inputs) continue;
    for (const { id } of node.outputs) fromXs.add(id);
    const { kernelName, outputs, saved, gradient, origin, precision } = node;
    reached.push({ kernelName, inputs, outputs, saved, gradient, origin, precision });
  }
  const toY = new Set([y.id]);
  const between: Node[] = [];
  for (const node of reached.reverse()) {
    if (!node.outputs.some(({ id }) => toY.has(id))) continue;
    for (const name in node.inputs) toY.add(node.inputs[name].id);
    between.push(node);
  }
  return between.reverse();
}

/** The ids of the tensors that vary smoothly with `xs`. */
function findVarying(xs: tf.Tensor[], tape: Node[]): Set<number> {
  const varying = new Set(xs.map(({ id }) => id));
  for (const { inputs, outputs } of tape) {
    let [isReached, fromIntegers] = [false, false];
    for (const name in inputs) {
      if (!varying.has(inputs[name].id)) continue;
      isReached = true;
      // tfjs lets one differentiate by integers, and then treats them as floats.
      fromIntegers ||= !isContinuous(inputs[name]);
    }
    if (!isReached) continue;
    for (const output of outputs) if (fromIntegers || isContinuous(output)) varying.add(output.id);
  }
  return varying;
}

/** Outputs that nothing used get zeros, which are made once for each shape. */
function outputGradients({ outputs }: Node, sums: Sums): tf.Tensor[] {
  let zeros: Record<string, tf.Tensor> | undefined;
  return outputs.map((y) => sums.get(y.id) ?? ((zeros ??= {})[y.shape.join()] ??= zerosFor(y)));
}

/** Adds to `ids` each input that varies, and to `dxs` its gradient, as a tensor that is nobody else's. */
function findGradients(node: Node, varying: Set<number>, sums: Sums, ids: number[], dxs: tf.Tensor[]): void {
  const dys = outputGradients(node, sums);
  const firstInner = engine.nextTensorId();
  const gradients = node.gradient!(dys);
  for (const name in node.inputs) {
    const input = node.inputs[name];
    if (!varying.has(input.id)) continue;
    if (!(name in gradients)) {
      if (!isContinuous(input)) continue;
      throw new UsageError(`${opName(node.kernelName)} has no gradient for its input ${name}.`);
    }
    const given = gradients[name]();
    if (!given) continue;
    checkGradient(node, name, given);
    const dx = inFormatOf(input, given);
    const isOwn = dx.id > firstInner && !dx.kept && !dxs.includes(dx);
    ids.push(input.id);
    dxs.push(isOwn ? dx : engine.runKernel("Identity", { x: dx }));
  }
}

/** `engine.endScope(survivors)` for tensors that the scope made, without its search through containers. */
function endScopeWith(survivors: tf.Tensor[]): void {
  for (const tensor of survivors) tensor.kept = true;
  engine.endScope();
  for (const tensor of survivors) engine.track(tensor).kept = false;
}

function passThrough(node: Node, varying: Set<number>, sums: Sums): void {
  checkDifferentiable(node);
  const ids: number[] = [];
  const dxs: tf.Tensor[] = [];
  engine.startScope();
  try {
    findGradients(node, varying, sums, ids, dxs);
  } finally {
    endScopeWith(dxs);
  }
  for (let index = 0; index < ids.length; index++) {
    const sum = sums.get(ids[index]);
    sums.set(ids[index], sum ? engine.runKernel("Add", { a: sum, b: dxs[index] }) : dxs[index]);
    if (!sum) continue;
    sum.dispose();
    dxs[index].dispose();
  }
}

/** Frees what only this op's rule needed, as PyTorch does. An outer gradient may pass through the op again. */
function release({ outputs, saved }: Node, sums: Sums, wanted: Set<number>): void {
  for (const { id } of outputs) {
    const sum = sums.get(id);
    if (sum && !sum.kept && !wanted.has(id)) sum.dispose();
  }
  if (engine.state.gradientDepth === 0) for (const tensor of saved) tensor.dispose();
}

let passes = 0;

/** `tape` holds the ops between `xs` and `y`. Gives the gradient of each of `xs` that `y` depends on. */
function backpropagate(
  xs: tf.Tensor[],
  y: tf.Tensor,
  dy: tf.Tensor,
  tape: Node[],
): (tf.Tensor | undefined)[] {
  const smooth = tape.filter(
    ({ kernelName }) => (tf.getGradient(kernelName)?.gradFunc as unknown) !== STEPWISE,
  );
  const varying = findVarying(xs, smooth);
  // The gradient of `y` may be the caller's.
  const wanted = new Set([y, ...xs].map(({ id }) => id));
  const { activeTape } = engine.state;
  const sums: Sums = new Map().set(y.id, dy.dtype === "float32" ? inFormatOf(y, dy) : dy);
  // A checkpoint's own pass, or one inside a second derivative, gives only a part of a weight's gradient.
  const isOutermost = passes++ === 0 && engine.state.gradientDepth === 0;
  // It also runs after an interrupt that skips `finally`.
  const endPass = registerCleanup(() => passes--);
  try {
    const averager = parallelStep && isOutermost ? new GradientAverager(xs, smooth, sums) : undefined;
    const varies = ({ id }: tf.Tensor): boolean => varying.has(id);
    const isReached = ({ id }: tf.Tensor): boolean => sums.has(id) && varying.has(id);
    const passAsItRan = (node: Node): void => {
      const plain = (): void => passThrough(node, varying, sums);
      const pass = node.precision ? () => asBackward(node.precision!, plain) : plain;
      if (node.origin) asBackwardOf(node.origin, pass);
      else pass();
    };
    for (const node of smooth.reverse()) {
      if (node.outputs.some(isReached) && hasAny(node.inputs, varies)) {
        if (node.precision || node.origin) passAsItRan(node);
        else passThrough(node, varying, sums);
      }
      release(node, sums, wanted);
      averager?.passed(node);
    }
    averager?.finish();
  } finally {
    endPass();
    // tfjs has one tape, which a rule replaces if it takes a gradient of its own.
    engine.state.activeTape = activeTape;
  }
  const missing = xs.filter(({ id }) => !sums.has(id));
  if (missing.length > 0) {
    const used = new Set(tape.flatMap(({ inputs }) => Object.values(inputs).map(({ id }) => id)));
    for (const x of missing) if (used.has(x.id)) sums.set(x.id, zerosFor(x));
  }
  const results = xs.map(({ id }) => sums.get(id));
  // The gradient of a linear function uses nothing that the function used. Its derivative is 0, and no error.
  if (engine.isTapeOn())
    engine.addTapeNode(
      "Gradient",
      { y },
      results.filter((dx) => dx !== undefined),
      null,
      [],
      {},
    );
  return results;
}

export function replaceBackpropagation(): void {
  setRule("Gradient", [], STEPWISE);
  replaceOp("filterTape", () => filterTape);
  replaceOp("backpropagate", () => backpropagate);
}
