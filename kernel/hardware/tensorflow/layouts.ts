// The ways in which TensorFlow's native library lies on disk: a PyPI wheel, a conda package, a C archive.
import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { entriesOf } from "../../session/folders";
import { platform } from "../../session/platform";

export interface TensorFlowFiles {
  /** To load in this order: what the library needs first, the framework, then the C API. */
  libraries: string[];
  /** The wheel's NVIDIA libraries, each after those it links. The system loader would not find them. */
  cudaLibraries: string[];
  /** Holds ptxas and libdevice, which TensorFlow compiles kernels with; see toolkit.ts. */
  cudaToolkit?: string;
  /** A folder that must be on the loader's path when the process starts; see loader-path.ts. */
  loaderPath?: string;
  version?: string;
  cudaBuild?: boolean;
}

/** In the wheel's tensorflow/python. Its tensorflow_cc.2.dll is empty. */
export const WINDOWS_LIBRARY = "_pywrap_tensorflow_common.dll";

const CUDA_LOAD_ORDER = [
  ["cuda_runtime", "cudart"],
  ["nvjitlink", "nvJitLink"],
  ["cuda_nvrtc", "nvrtc"],
  ["cublas", "cublasLt"],
  ["cublas", "cublas"],
  ["cufft", "cufft"],
  ["curand", "curand"],
  ["cusparse", "cusparse"],
  ["cusolver", "cusolver"],
  ["cudnn", "cudnn"],
  ["nccl", "nccl"],
  ["cuda_cupti", "cupti"],
];

/** Looks in a folder of libraries, a site-packages folder, or the prefix of an environment. */
export function findUnder(folder: string): TensorFlowFiles | undefined {
  const wheels = [folder, ...platform.sitePackages(folder)].map((site) => join(site, "tensorflow"));
  for (const candidate of [folder, ...wheels, join(folder, "lib")]) {
    const files = findIn(candidate);
    if (files) return files;
  }
}

function findIn(folder: string): TensorFlowFiles | undefined {
  if (platform.tensorflowLinksPython) {
    const api = [folder, join(folder, "python")]
      .map((place) => join(place, WINDOWS_LIBRARY))
      .find(existsSync);
    return api === undefined ? undefined : describeWindowsWheel(api);
  }
  const api = findLibrary(folder, "tensorflow") ?? findLibrary(folder, "tensorflow_cc");
  return api === undefined ? undefined : filesAround(api);
}

/** Everything that belongs with the library that holds the C API. */
export function filesAround(api: string): TensorFlowFiles {
  const wheel = basename(api) === WINDOWS_LIBRARY && describeWindowsWheel(api);
  if (wheel) return wheel;
  const folder = dirname(api);
  const parent = dirname(folder);
  const framework = findLibrary(folder, "tensorflow_framework");
  const libraries = framework && framework !== api ? [framework, api] : [api];
  if (existsSync(join(parent, "conda-meta"))) return describeConda(parent, libraries);
  if (basename(folder) === "tensorflow") return describeWheel(parent, libraries);
  const version = entriesOf(folder).map((name) => /^libtensorflow\D*(\d+\.\d+\.\d+)/.exec(name)?.[1]);
  return { libraries, cudaLibraries: [], version: version.find(Boolean) };
}

function describeWheel(site: string, libraries: string[]): TensorFlowFiles {
  const version = entriesOf(site)
    .map((name) => /^(?:tensorflow(?:_cpu)?|tf_nightly(?:_cpu)?)-(\d.*)\.dist-info$/.exec(name)?.[1])
    .find(Boolean);
  const buildInfo = join(site, "tensorflow", "python", "platform", "build_info.py");
  const cudaBuild = existsSync(buildInfo)
    ? /is_cuda_build\W+True/.test(readFileSync(buildInfo, "utf8"))
    : undefined;
  // Linux on Arm ships OpenMP in a folder of its own.
  const bundled = entriesOf(join(site, "tensorflow.libs")).map((name) => join(site, "tensorflow.libs", name));
  const toolkit = join(site, "nvidia", "cuda_nvcc");
  return {
    libraries: [...bundled, ...libraries],
    cudaLibraries: CUDA_LOAD_ORDER.flatMap(
      ([wheel, name]) => findLibrary(join(site, "nvidia", wheel, "lib"), name) ?? [],
    ),
    cudaToolkit: existsSync(toolkit) ? toolkit : undefined,
    version,
    cudaBuild,
  };
}

/** The library links that of the Python which the wheel was built for. Undefined if that is not to be found. */
function describeWindowsWheel(api: string): TensorFlowFiles | undefined {
  const site = join(api, "..", "..", "..");
  const prefix = join(site, "..", "..");
  const records = entriesOf(site).filter((name) =>
    /^(tensorflow|tf_nightly)(_cpu)?-.*\.dist-info$/.test(name),
  );
  const tag = /^Tag: cp(\d+)/m.exec(records.map((name) => textOf(join(site, name, "WHEEL"))).join("\n"))?.[1];
  const base = /^home *= *(.*)/m.exec(textOf(join(prefix, "pyvenv.cfg")))?.[1] ?? prefix;
  // Set-up puts a copy beside the library.
  const folder = [dirname(api), base].find((place) => existsSync(join(place, `python${tag}.dll`)));
  if (!folder) return undefined;
  const needed = ["zlib.dll", `python${tag}.dll`].map((name) => join(folder, name)).filter(existsSync);
  return describeWheel(site, [...needed, api]);
}

function textOf(file: string): string {
  return existsSync(file) ? readFileSync(file, "utf8") : "";
}

function describeConda(prefix: string, libraries: string[]): TensorFlowFiles {
  const record = entriesOf(join(prefix, "conda-meta"))
    .map((name) => /^libtensorflow(?:_cc)?-([\d.]+)-(.*)\.json$/.exec(name))
    .find(Boolean);
  const lib = join(prefix, "lib");
  return {
    libraries,
    cudaLibraries: [],
    loaderPath: findLibrary(lib, "stdc++") && lib,
    cudaToolkit: existsSync(join(prefix, "nvvm")) ? prefix : undefined,
    version: record?.[1],
    cudaBuild: record?.[2].startsWith("cuda"),
  };
}

/** Prefers the name with one version number, under which other libraries link it. */
function findLibrary(folder: string, name: string): string | undefined {
  const suffixes = entriesOf(folder)
    .filter((file) => file.startsWith(`lib${name}.`))
    .map((file) => file.slice(`lib${name}`.length));
  const suffix =
    suffixes.find((text) => /^(\.so\.\d+|\.\d+\.dylib)$/.test(text)) ??
    suffixes.find((text) => /^(\.so[.\d]*|[.\d]*\.dylib)$/.test(text));
  return suffix && join(folder, `lib${name}${suffix}`);
}
