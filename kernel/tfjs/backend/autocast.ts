// Mixed precision, as `torch.autocast`. The casts go on the tape, so it keeps 16-bit activations.
import * as tf from "@tensorflow/tfjs";
import { isHalf, FORMATS, type Format, type Precision } from "../../core/engine";
import { checkFormat } from "../../devices/formats";
import { activeDevice, anyPrecision, forced, precisionOn, withPrecisionSync } from "../../devices/selection";
import { withCleanup } from "../../session/cleanup";
import { engine, wrap, replaceOp } from "../internals";
import { committedDeviceOf } from "./follow";
import { convert, precisionOf } from "./formats";
import { isOurBackend } from "./index";
import { findKernel, runKernel } from "./run-kernel";

const kernels = (names: string): Set<string> => new Set(names.split(/\s+/));

/** Their inputs are cast to 16 bits. */
const NARROWED = kernels(`BatchMatMul _FusedMatMul Einsum Conv2D FusedConv2D Conv2DBackpropInput Conv3D
  Conv3DBackpropInputV2 DepthwiseConv2dNative FusedDepthwiseConv2D Prelu`);

/** Their results are float32, because they may be too large or too fine for 16 bits. */
const WIDENED =
  kernels(`Acos Asin Cosh Cumprod Cumsum Exp Expm1 Log Log1p Mean Pow Prod Reciprocal Rsqrt Sinh Softmax
  SoftmaxCrossEntropy Softplus Square SquaredDifference Sum Tan`);

type Tensors = Record<string, tf.Tensor | undefined> | (tf.Tensor | undefined)[];

/** The depth of gradients at which a backward pass is running. A rule may start a forward pass of its own, one deeper. */
let backwardDepth = -1;

/** The precision in force on the device where an op on these would run. */
export function precisionFor(tensors: readonly unknown[]): Precision {
  if (!anyPrecision || !isOurBackend()) return "fp32";
  const device = forced?.device ?? committedDeviceOf(tensors) ?? activeDevice();
  const precision = precisionOn(device);
  checkFormat(device, precision);
  return precision;
}

function halfFormatFor(tensors: readonly unknown[]): Format | undefined {
  const precision = precisionFor(tensors);
  return precision === "bf16" || precision === "fp16" ? precision : undefined;
}

const isBackward = (): boolean => backwardDepth === engine.state.gradientDepth;

export function isAutocasting(...tensors: unknown[]): boolean {
  return !isBackward() && halfFormatFor(tensors) !== undefined;
}

/** The tensors in the 16-bit format of mixed precision, or as they are. Call it inside a scope. */
export function autocast<T extends Tensors>(tensors: T): T {
  const format = anyPrecision && halfFormatFor(Object.values(tensors));
  if (!format) return tensors;
  const narrow = (x?: tf.Tensor): typeof x => {
    const own = x && precisionOf(x);
    return own && own !== format && (own === "fp32" || isHalf(FORMATS[own])) ? convert(x, format, true) : x;
  };
  if (Array.isArray(tensors)) return tensors.map(narrow) as T;
  return Object.fromEntries(Object.entries(tensors).map(([name, x]) => [name, narrow(x)])) as T;
}

/** A gradient's products have the precision that its op had, and nothing is widened. */
export function asBackward(precision: Precision, work: () => void): void {
  const outer = backwardDepth;
  backwardDepth = engine.state.gradientDepth;
  withCleanup(
    () => (backwardDepth = outer),
    () => withPrecisionSync(precision, work),
  );
}

export function addAutocast(): void {
  // A float32 bias would widen a layer's 16-bit product.
  replaceOp<(bias: tf.Tensor) => tf.Tensor>("layerBias", () => (bias) => autocast([bias])[0]);
  wrap(engine, "runKernel", (upstream) => {
    const run = (name: string, inputs: object, given?: object, formats?: Format[]): never => {
      const attrs = formats ? { formats, ...given } : given;
      const kernel = findKernel(name);
      return (
        kernel ? runKernel(kernel, inputs, attrs) : upstream.call(engine, name, inputs, attrs)
      ) as never;
    };
    const runNarrowed = (name: string, inputs: Tensors, attrs?: object): never =>
      tf.tidy(() => run(name, autocast(inputs), attrs));
    return (name, given, attrs) => {
      const inputs = given as Record<string, tf.Tensor>;
      // As in PyTorch, its float32 statistics do not widen the activations.
      if (name === "FusedBatchNorm" && isHalf(FORMATS[precisionOf(inputs.x) ?? "fp32"]))
        return run(name, inputs, attrs, [precisionOf(inputs.x)!]);
      if (!anyPrecision) return run(name, inputs, attrs);
      if (NARROWED.has(name) && halfFormatFor(Object.values(inputs))) return runNarrowed(name, inputs, attrs);
      return run(name, inputs, attrs, WIDENED.has(name) && isAutocasting(inputs) ? ["fp32"] : undefined);
    };
  });
}
