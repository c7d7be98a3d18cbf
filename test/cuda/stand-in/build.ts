// Puts TensorFlow's real CUDA build on the stand-in driver: a home for devicelab whose NVIDIA libraries
// are hollow, but for the compilers. CONTRIBUTING.md says what that does and does not prove.

import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { findPackage } from "../../../kernel/session/packages";
import { packageRoot } from "../../../kernel/paths";
import { standInSources } from "../../support/nvidia";
import type { Downloads } from "./downloads";
import { PRELOAD } from "./env";

export const SOURCES = join(packageRoot, "test", "cuda", "stand-in");

/** By library: the source of what must answer sensibly in it. */
const HOLLOWED = {
  cudart: "toolkit.c",
  cublas: "toolkit.c",
  cublasLt: "toolkit.c",
  cufft: "toolkit.c",
  curand: "toolkit.c",
  cudnn: "cudnn.c",
};

/** Each runs a kernel on the stream of the handle that is its first argument. */
const LAUNCHING = /^cublas(?!Lt)\w*(gemm|gemv|dot|geam)|^cudnn(?!Get|Set|Find)\w*(Execute|Forward|Backward)/i;

function compile(path: string, args: string[], input?: string) {
  const flags = ["-shared", "-fPIC", "-w", "-Wl,-Bsymbolic", `-Wl,-soname,${basename(path)}`, "-o", path];
  execFileSync(args[0].endsWith(".cc") ? "c++" : "cc", [...flags, ...args], { input });
}

function compileHollow(path: string, source: string, functions: string[], args: string[]) {
  const idle = [...new Set(functions)].map(
    (name) =>
      `__attribute__((weak)) int ${name}(void **handle) { return ${LAUNCHING.test(name) ? "standInLaunch(*handle)" : 0}; }`,
  );
  const input = ["int standInLaunch(void *);", ...idle].join("\n");
  compile(path, [join(SOURCES, source), ...args, "-xc", "-"], input);
}

function exportsOf(library: string) {
  const listed = execFileSync("nm", ["-D", "--defined-only", library], {
    encoding: "utf8",
    maxBuffer: 2 ** 26,
  });
  return listed.match(/(?<= T )_*cu\w+/g)!;
}

function link(target: string, path: string) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

function buildSourceLine({ site: real }: Downloads, site: string, driver: string) {
  const cudnnMinor = /nvidia_cudnn_cu12-9\.(\d+)/.exec(readdirSync(real).join())![1];
  for (const name of readdirSync(real).filter((name) => name !== "nvidia"))
    link(join(real, name), join(site, name));
  for (const wheel of readdirSync(join(real, "nvidia")).map((name) => join(real, "nvidia", name))) {
    const files = /\.py$/.test(wheel) ? [] : readdirSync(wheel, { recursive: true, encoding: "utf8" });
    const libraries = files.filter((file) => /^lib\/lib\w+\.so/.test(file)).map((file) => join(wheel, file));
    const sourceOf = (library: string) => HOLLOWED[/lib(\w+)\.so/.exec(basename(library))![1]];
    if (!libraries.some(sourceOf)) link(wheel, join(site, relative(real, wheel)));
    else {
      for (const library of libraries) {
        const path = join(site, relative(real, library));
        mkdirSync(dirname(path), { recursive: true });
        // NVIDIA gives each symbol its library's name as a version, and ONNX Runtime asks for that.
        const flags = ["-Wl,--default-symver,--no-as-needed", `-DCUDNN_MINOR=${cudnnMinor}`, driver];
        if (sourceOf(library)) compileHollow(path, sourceOf(library), exportsOf(library), flags);
        else link(library, path);
      }
    }
  }
}

/** The npm package, with the CUDA provider that its install script would download. */
function buildOnnx({ onnxProviders }: Downloads, modules: string) {
  const folder = join(modules, "onnxruntime-node");
  // Under `npm run on:cuda`, the package that is found has providers already.
  const filter = (path: string) => !/napi-v6.(darwin|win32|linux.arm64)|_providers_/.test(path);
  cpSync(findPackage("onnxruntime-node")!, folder, { recursive: true, filter });
  cpSync(realpathSync(findPackage("onnxruntime-common")!), join(modules, "onnxruntime-common"), {
    recursive: true,
  });
  for (const name of ["cuda", "shared"].map((part) => `libonnxruntime_providers_${part}.so`)) {
    link(join(onnxProviders, name), join(folder, "bin", "napi-v6", "linux", "x64", name));
  }
}

export function buildStandIn(downloads: Downloads, home: string) {
  const [lib, driver] = [join(home, "lib"), join(home, "lib", "libcuda.so.1")];
  mkdirSync(lib, { recursive: true });
  const header = readFileSync(join(downloads.site, "nvidia", "cuda_runtime", "include", "cuda.h"), "utf8");
  compileHollow(driver, "driver.c", header.match(/\bcu[A-Z]\w+/g)!, [`-I${standInSources}`, "-pthread"]);
  compile(join(lib, PRELOAD), [join(SOURCES, "preload.c"), "-ldl"]);
  const framework = join(downloads.site, "tensorflow", "libtensorflow_framework.so.2");
  const flags = ["-std=c++17", "-DNDEBUG", `-I${downloads.headers}`, framework];
  compile(join(lib, "libstand-in-values.so"), [join(SOURCES, "values.cc"), ...flags]);
  buildSourceLine(downloads, join(home, "tensorflow"), driver);
  buildOnnx(downloads, join(home, "npm", "node_modules"));
}
