// The work in an op, from its shapes. A multiply-add is 2 FLOPs, and any other arithmetic is 1 for
// each element. Bytes are the least an op must read and write. ONNX nodes bring their own costs.

import * as sizes from "../core/formats";
import type { Operand } from "../core/formats";

export interface Shapes {
  /** A tfjs kernel name or an ONNX op type. */
  name: string;
  /** By the kernel's input names; list inputs are keyed "0", "1" and so on. */
  inputs: Readonly<Record<string, Operand | undefined>>;
  outputs: readonly Operand[];
  attrs: Readonly<Record<string, unknown>>;
}

export interface Cost {
  flops(op: Shapes): number;
  bytes(op: Shapes): number;
}

function sizeOf(operand: Operand | undefined): number {
  return operand ? sizes.sizeOf(operand.shape) : 0;
}

function bytesOf(operand: Operand | undefined): number {
  return operand ? sizes.bytesOf(operand) : 0;
}

const none = (): number => 0;
const outputSize = (op: Shapes): number => sizeOf(op.outputs[0]);

/** The largest input's. A multi-tensor op works on each of its gradients. */
function inputSize({ inputs, attrs }: Shapes): number {
  if (attrs.forEach)
    return Object.keys(inputs).reduce(
      (sum, key) => sum + (/^gradient\./.test(key) ? sizeOf(inputs[key]) : 0),
      0,
    );
  let largest = 0;
  for (const key in inputs) largest = Math.max(largest, sizeOf(inputs[key]));
  return largest;
}

function written({ outputs }: Shapes): number {
  let bytes = 0;
  for (const output of outputs) bytes += bytesOf(output);
  return bytes;
}

function readAndWritten(op: Shapes): number {
  let bytes = written(op);
  for (const key in op.inputs) bytes += bytesOf(op.inputs[key]);
  return bytes;
}

/** A fused bias and activation cost what they would apart. */
function fusedFlops(op: Shapes): number {
  const { activation = "linear" } = op.attrs;
  return outputSize(op) * (Number(op.inputs.bias != null) + Number(activation !== "linear"));
}

function productFlops(op: Shapes): number {
  const inner = op.inputs.a?.shape.at(op.attrs.transposeA ? -2 : -1) ?? 0;
  return 2 * outputSize(op) * inner + fusedFlops(op);
}

/** Each element of the result takes one multiply-add for each weight of its output channel. */
function convolutionFlops(op: Shapes): number {
  const filter = op.inputs.filter ?? op.outputs[0];
  const shape = filter?.shape ?? [];
  const channels = shape.at(-1)! * (op.name.includes("Depthwise") ? shape.at(-2)! : 1);
  return (2 * sizeOf(op.inputs.dy ?? op.outputs[0]) * (sizeOf(filter) / channels) || 0) + fusedFlops(op);
}

function poolingFlops(op: Shapes): number {
  const size = (op.attrs.filterSize ?? 1) as number | number[];
  const window =
    typeof size === "number" ? size ** (op.name.includes("3D") ? 3 : 2) : size.reduce((a, b) => a * b, 1);
  return sizeOf(op.inputs.dy ?? op.outputs[0]) * window;
}

/** Two operands take one multiply-add for each combination of their indices. */
function einsumFlops({ attrs, inputs }: Shapes): number {
  const terms = String(attrs.equation).replace(/\s/g, "").split("->")[0].split(",");
  const lengths = new Map(
    terms.flatMap((term, at) => [...term].map((index, axis) => [index, inputs[at]?.shape[axis] ?? 1])),
  );
  return [...lengths.values()].reduce((a, b) => a * b, Math.min(2, terms.length));
}

function transformFlops(op: Shapes): number {
  return Math.round(5 * outputSize(op) * Math.log2(op.outputs[0]?.shape.at(-1) || 1));
}

/** Each pair of a query and a key that it may see takes a multiply-add for each of this many widths of q and of v. */
const attentionFlops =
  (ofQ: number, ofV: number) =>
  ({ inputs: { q, v }, attrs }: Shapes): number => {
    if (!q || !v) return 0;
    const [queries, keys] = [q, v].map(({ shape }) => shape[attrs.tokensFirst ? 1 : 2]);
    const pairs = queries * keys - (attrs.causal ? (queries * (queries - 1)) / 2 : 0);
    const heads = q.shape[0] * q.shape[attrs.tokensFirst ? 2 : 1];
    return 2 * heads * pairs * (ofQ * q.shape[3] + ofV * v.shape[3]);
  };

function linearFlops(op: Shapes): number {
  return outputSize(op) * (2 * (op.inputs.x?.shape.at(-1) ?? 0) + Number(op.inputs.bias != null));
}

/** The gradients of `x` and of the weight are products, each as large as the forward one. The bias's is a sum. */
function linearGradientFlops({ inputs, outputs, attrs }: Shapes): number {
  const perSlope = (attrs.wanted as string[]).map((name, index) =>
    name === "bias" ? 1 : 2 * outputs[index].shape.at(name === "x" ? -1 : 0)!,
  );
  return sizeOf(inputs.dy) * perSlope.reduce((a, b) => a + b, 0);
}

const perElement = (flops: number) => (op: Shapes) => flops * Math.max(inputSize(op), outputSize(op));
const arithmetic = (flops: Cost["flops"]): Cost => ({ flops, bytes: readAndWritten });

/** The first pattern that matches an op's name gives its cost. */
const COSTS: [RegExp, Cost][] = [
  [/^(Reshape|Identity|ExpandDims)$/, { flops: none, bytes: none }],
  [/^(Fill|ZerosLike|OnesLike|Range|LinSpace|Random\w*|TruncatedNormal)$/, { flops: none, bytes: written }],
  [
    /^TensorScatterUpdate$/,
    { flops: none, bytes: (op) => (op.attrs.inPlace ? 2 * bytesOf(op.inputs.updates) : readAndWritten(op)) },
  ],
  // These read only what they write, however large their input.
  [
    /^(Gather\w*|Slice|StridedSlice)$/,
    { flops: none, bytes: (op) => 2 * written(op) + bytesOf(op.inputs.indices) },
  ],
  [
    /^(Cast|CopyToDevice|Transpose|Concat|Pack|Unpack|Split\w*|Tile|\w*Pad(V2)?|Reverse|OneHot|BroadcastTo|\w+To(Space|Batch)\w*|Complex|Real|Imag)$/,
    arithmetic(none),
  ],
  [/^(BatchMatMul|_FusedMatMul)$/, arithmetic(productFlops)],
  [/Conv[23]D/i, arithmetic(convolutionFlops)],
  [/^(Max|Avg)Pool/, arithmetic(poolingFlops)],
  [/^Einsum$/, arithmetic(einsumFlops)],
  [/^I?FFT$/, arithmetic(transformFlops)],
  [/^AddN$/, arithmetic((op) => outputSize(op) * (Object.keys(op.inputs).length - 1))],
  [/^AdamUpdate$/, arithmetic(perElement(12))],
  [/^Attention$/, arithmetic(attentionFlops(1, 1))],
  // It computes the scores again, and then four products.
  [/^AttentionGrad$/, arithmetic(attentionFlops(3, 2))],
  [/^Linear$/, arithmetic(linearFlops)],
  [/^LinearGrad$/, arithmetic(linearGradientFlops)],
  [/^(LayerNorm|Gelu)Grad$/, arithmetic(perElement(12))],
  [/^(LayerNorm|Gelu|RmsNormGrad)$/, arithmetic(perElement(8))],
  [/^(RmsNorm|CrossEntropy(Grad)?|SoftmaxGrad)$/, arithmetic(perElement(4))],
  [/^Dropout(Grad)?$/, arithmetic(perElement(2))],
  [/Softmax/, arithmetic(perElement(5))],
  [/^FusedBatchNorm$/, arithmetic(perElement(4))],
];

const ELEMENTWISE = arithmetic(perElement(1));

/** Slow enough to be worth keeping for each name. */
export function findCost(name: string): Cost {
  return COSTS.find(([pattern]) => pattern.test(name))?.[1] ?? ELEMENTWISE;
}
