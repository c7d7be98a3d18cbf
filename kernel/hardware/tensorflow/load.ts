import type { LibraryHandle } from "koffi";
import { loadPermanently } from "../../session/ffi";
import { loadCudaLibrary } from "../nvidia/cuda-libraries";
import { diagnoseVisualCpp, exportVariables, withCRuntime } from "../windows";
import type { FoundTensorFlow } from "./locate";

/** Left to itself, XLA drops NaN from a maximum, and simplifies as if floats were real numbers: log(exp(x)) is x. */
const EXACT_ARITHMETIC = ["--xla_cpu_enable_fast_min_max=false", "--xla_disable_hlo_passes=algsimp"];

/** Each has its versions of TensorFlow, since an older XLA may abort on a flag that it lacks. */
const FASTER: [flag: string, versions: RegExp][] = [
  // Without it, XLA copies an optimizer's state before each update.
  ["--xla_cpu_copy_insertion_use_region_analysis=true", /^2\.2[1-9]\./],
  // Where the processor has vectors this wide. With them, 2.22's code for atan crashes.
  ["--xla_cpu_prefer_vector_width=512", /^2\.21\./],
];

export function fasterFlagsFor(version = ""): string[] {
  return FASTER.filter(([, versions]) => versions.test(version)).map(([flag]) => flag);
}

/** Sets the variables that TensorFlow reads while it loads, then loads it. The C API's library comes first. */
export function loadTensorFlow(found: FoundTensorFlow): LibraryHandle[] {
  // Its start-up messages mean nothing to a student, and errors come as statuses.
  process.env.TF_CPP_MIN_LOG_LEVEL ??= "3";
  // TensorFlow turns oneDNN on only for recent Intel processors. It halves a convolution's time on others too.
  if (process.arch === "x64") process.env.TF_ENABLE_ONEDNN_OPTS ??= "1";
  // The calling thread takes a share of oneDNN's work, where it would sleep and have to be woken.
  process.env.TF_ONEDNN_THREADPOOL_USE_CALLER_THREAD ??= "1";
  const { XLA_FLAGS = "" } = process.env;
  // Quoted, because a space would cut the path short.
  const wanted = [
    ...EXACT_ARITHMETIC,
    ...fasterFlagsFor(found.version),
    ...(found.cudaToolkit ? [`--xla_gpu_cuda_data_dir="${found.cudaToolkit}"`] : []),
  ];
  process.env.XLA_FLAGS = [XLA_FLAGS, ...wanted.filter((flag) => !XLA_FLAGS.includes(flag.split("=")[0]))]
    .join(" ")
    .trim();
  // TensorFlow looks for the CUDA runtime once, even for `cpu`, and keeps what it finds. If that is the
  // wrong one, a later op on a card aborts. Loading the runtime touches no card.
  if (found.cudaBuild) loadCudaLibrary(found, "libcudart.so.12");
  exportVariables(/^(TF|XLA|ONEDNN|OMP)_/);
  try {
    const libraries = found.libraries.map((path) => loadPermanently(path)).reverse();
    return withCRuntime(libraries);
  } catch (error) {
    const noRuntime = diagnoseVisualCpp();
    throw noRuntime ? new Error(noRuntime.reason, { cause: error }) : error;
  }
}
