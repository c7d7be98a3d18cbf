// tfjs kernels as TensorFlow ops: tfjs-node-gpu's, and our own where those are missing, wrong or slow.
import { NoKernelError, type Attrs, type Format, type Inputs } from "../core/engine";
import { flatInputs } from "../core/kernel-inputs";
import { cast, type Kernel, type Kernels, type Native, type Ops } from "../core/ops";
import { blockKernels } from "./blocks";
import { convolutionKernels } from "./convolution";
import { creationKernels } from "./creation";
import { elementwiseKernels } from "./elementwise";
import { imageKernels } from "./image";
import { indexingKernels } from "./indexing";
import { joiningKernels } from "./joining";
import { NarrowOps } from "./narrow-ops";
import { poolingKernels } from "./pooling";
import { productKernels } from "./products";
import { reductionKernels } from "./reduction";
import { sparseKernels } from "./sparse";
import { upstreamKernels } from "./upstream";
import { trainingKernels } from "./training";

const kernels = new Map(
  Object.entries<Kernels[string]>({
    ...upstreamKernels,
    ...blockKernels,
    ...convolutionKernels,
    ...creationKernels,
    ...elementwiseKernels,
    ...imageKernels,
    ...indexingKernels,
    ...joiningKernels,
    ...poolingKernels,
    ...productKernels,
    ...reductionKernels,
    ...sparseKernels,
    ...trainingKernels,
  }),
);

export function runKernel(ops: Ops, name: string, inputs: Inputs<Native>, attrs: Attrs): Native[] {
  if (attrs.formats === undefined) return runInFloat32(ops, name, inputs, attrs);
  const narrowOps = new NarrowOps(ops, attrs.formats as Format[], !name.startsWith("Attention"));
  const outputs = runInFloat32(narrowOps, name, flatInputs(inputs, narrowOps.show), attrs);
  return outputs.map((output, index) => narrowOps.finish(output, index));
}

/** For inputs that are no narrower than float32. It takes no notice of `attrs.formats`. */
export function runInFloat32(ops: Ops, name: string, inputs: Inputs<Native>, attrs: Attrs): Native[] {
  const kernel = kernels.get(name) as Kernel | undefined;
  if (!kernel) throw new NoKernelError(`TensorFlow has no op for ${name}`);
  const result = kernel(ops, inputs, attrs);
  if (Array.isArray(result)) return result.map((output) => narrow(ops, output));
  return [narrow(ops, result)];
}

/** tfjs has one integer type. */
function narrow(ops: Ops, x: Native): Native {
  if (x.dtype === "float64") return cast(ops, x, "float32");
  return x.dtype === "int64" || x.dtype === "uint8" ? cast(ops, x, "int32") : x;
}
