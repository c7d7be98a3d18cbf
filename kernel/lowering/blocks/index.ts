// Blocks as TensorFlow's ops, or as PyTorch's kernels on a modelled card.
import { sizeOf, viewOf, type Attrs, type DType, type Inputs } from "../../core/engine";
import {
  bitcast,
  ints,
  literal,
  scalar,
  type Kernel,
  type Kernels,
  type Native,
  type Ops,
} from "../../core/ops";
import type { MaskAttrs } from "../../core/own-kernels";
import { creationKernels } from "../creation";
import { elementwiseKernels } from "../elementwise";
import { indexingKernels } from "../indexing";
import { joiningKernels } from "../joining";
import { productKernels } from "../products";
import { reductionKernels } from "../reduction";
import { upstreamKernels } from "../upstream";
import { interpret, programOf, type Block } from "./block";
import { BLOCKS } from "./table";

const PHILOX = 1;
/** `Random` makes a number from this many of a word's lowest bits. */
const FRACTION_BITS = 23;

/** From whole words, since XLA would make floats of other bits than TensorFlow does. */
function randomMask(ops: Ops, { seed }: Inputs<Native>, { shape, rate, stream }: MaskAttrs): Native {
  if (ops.whole) return ops.whole("RandomMask", [], [{ shape, dtype: "bool" }])[0];
  const words =
    stream === 0 ? seed : ops.one("AddV2", [seed, literal(Int32Array.of(0, stream), [2], "int32")]);
  const key = bitcast(ops, viewOf(words, [1, 2]), "uint64");
  const counter = literal(new Int32Array(4), [2], "uint64");
  const given = [ints([sizeOf(shape)]), key, counter, ints(PHILOX)];
  const drawn = ops.one("StatelessRandomUniformFullIntV2", given, { dtype: "int32" });
  const bits = ops.one("BitwiseAnd", [drawn, scalar(2 ** FRACTION_BITS - 1, "int32")]);
  const least = scalar(Math.fround(rate) * 2 ** FRACTION_BITS);
  return viewOf(ops.one("GreaterEqual", [ops.one("Cast", [bits], { DstT: "float32" }), least]), shape);
}

/** What formulas are made of. */
const parts: Kernels = {
  ...{ ...upstreamKernels, ...creationKernels, ...elementwiseKernels, ...indexingKernels },
  ...{ ...joiningKernels, ...productKernels, ...reductionKernels, RandomMask: randomMask },
};

function runPart(ops: Ops, kernel: string, inputs: Inputs<Native>, attrs: Attrs): Native {
  const { shape, value, dtype } = attrs as { shape: number[]; value: number; dtype: DType };
  if (kernel === "Fill" && shape.length === 0) return scalar(value, dtype);
  return (parts[kernel] as Kernel)(ops, inputs, attrs) as Native;
}

const lower =
  (name: string, block: Block): Kernel =>
  (ops, inputs, attrs) => {
    const program = programOf(block, inputs, attrs);
    if (ops.whole) {
      const outputs = program.results.map(({ shape, dtype }) => ({ shape, dtype }));
      const whole = ops.whole.bind(ops);
      return (
        block.onCard?.({ whole }, inputs, outputs, attrs as never) ??
        whole(name, Object.values(inputs), outputs)
      );
    }
    const result = block.asOneOp?.(ops, inputs);
    if (result) return result;
    // A compiled step then launches it by itself.
    if (!ops.call && block.needsOrder?.(inputs, attrs as never)) throw new Error(`${name} must run op by op`);
    return interpret(program, inputs, {
      run: (kernel, given, settings) => runPart(ops, kernel, given, settings),
      view: viewOf,
    });
  };

export const blockKernels: Kernels = {
  RandomMask: randomMask,
  ...Object.fromEntries(Object.entries(BLOCKS).map(([name, block]) => [name, lower(name, block)])),
};
