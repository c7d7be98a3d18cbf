// Finds the CUDA stream on which TensorFlow computes. Its C API does not give it, so this goes through C++
// symbols that promise no stability, and only for the releases that they have been tried with.
import { ffi, loadPermanently } from "../../../session/ffi";
import type { FoundTensorFlow } from "../../../hardware/tensorflow/locate";

/** A wrong guess at their layout would crash the kernel. test/cuda/releases.check.ts tries a release. */
const TRIED_WITH = /^2\.(19|20|21|22)\./;

const FACTORY = "_ZZN10tensorflow13BaseGPUDevice18StreamGroupFactory6GlobalEvE8instance";
const GET_GROUP =
  "_ZN10tensorflow13BaseGPUDevice18StreamGroupFactory11GetOrCreateEN3tsl3gtl7IntTypeINS2_15TfDeviceId_tag_EiEEiPN15stream_executor14StreamExecutorERKNS_10GPUOptionsE";
const GET_HANDLE = "_ZNK15stream_executor3gpu10CudaStream24platform_specific_handleEv";

/** The card must be one that TensorFlow has listed, so that its group of streams exists. */
export function findStream({ version, libraries }: FoundTensorFlow, index: number): unknown {
  if (!TRIED_WITH.test(version ?? "")) return undefined;
  const framework = loadPermanently(
    libraries.find((path) => path.includes("libtensorflow_framework")) ?? libraries[0],
  );
  const firstField = (address: unknown): unknown => ffi().decode(address, "void *");
  let parts;
  try {
    parts = {
      factory: firstField(framework.symbol(FACTORY)),
      getGroup: framework.func(GET_GROUP, "void *", ["void *", "int", "int", "void *", "void *"]),
      getHandle: framework.func(GET_HANDLE, "void *", ["void *"]),
    };
  } catch {
    // Another build of this release may export less. A profile then says that ops are not timed.
    return undefined;
  }
  return parts.getHandle(firstField(parts.getGroup(parts.factory, index, 0, null, null)));
}
