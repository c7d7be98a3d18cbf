import { basename, join } from "node:path";
import { expect } from "vitest";
import { restoreLoaderPath, withLoaderPath } from "../../../kernel/hardware/tensorflow/loader-path";
import { findTensorFlow, type FoundTensorFlow } from "../../../kernel/hardware/tensorflow/locate";
import { scratchFolder } from "../../support/folders";
import { posixTest } from "../../support/posix";

const SITE = "lib/python3.12/site-packages";

function wheel(site: string, version = "2.21.0", cuda = false) {
  return {
    [`${site}/tensorflow/libtensorflow_cc.so.2`]: "",
    [`${site}/tensorflow/libtensorflow_framework.so.2`]: "",
    [`${site}/tensorflow/python/platform/build_info.py`]: `[('is_cuda_build', ${cuda ? "True" : "False"})]`,
    [`${site}/tensorflow-${version}.dist-info/METADATA`]: "",
  };
}

const CONDA = {
  "conda-meta/libtensorflow-2.19.1-cuda128h1_0.json": "",
  "lib/libstdc++.so.6": "",
  "lib/libtensorflow.so": "",
  "lib/libtensorflow.so.2": "",
  "lib/libtensorflow.so.2.19.1": "",
  "lib/libtensorflow_framework.so.2": "",
};

function bare(env: NodeJS.ProcessEnv) {
  return { DEVICELAB_HOME: scratchFolder(), HOME: scratchFolder(), ...env };
}

const find = (env: NodeJS.ProcessEnv) => findTensorFlow(bare(env)) as FoundTensorFlow;
const names = (paths: string[]) => paths.map((path) => basename(path));

posixTest("finds the wheel of the active environment, framework first", () => {
  const found = find({ VIRTUAL_ENV: scratchFolder(wheel(SITE)) });
  expect(names(found.libraries)).toEqual(["libtensorflow_framework.so.2", "libtensorflow_cc.so.2"]);
  expect(found).toMatchObject({ version: "2.21.0", cudaBuild: false, cudaLibraries: [] });
});

posixTest("finds the wheel of the Python on PATH, and macOS's names", () => {
  const prefix = scratchFolder({
    "bin/python3": "",
    [`${SITE}/tensorflow/libtensorflow_cc.2.dylib`]: "",
    [`${SITE}/tensorflow/libtensorflow_framework.dylib`]: "",
    [`${SITE}/tensorflow/libtensorflow_framework.2.dylib`]: "",
  });
  const { libraries } = find({ PATH: `/nowhere:${join(prefix, "bin")}` });
  expect(names(libraries)).toEqual(["libtensorflow_framework.2.dylib", "libtensorflow_cc.2.dylib"]);
});

posixTest("lists NVIDIA's libraries after those that they link", () => {
  const prefix = scratchFolder({
    ...wheel(SITE, "2.21.0", true),
    [`${SITE}/nvidia/cublas/lib/libcublas.so.12`]: "",
    [`${SITE}/nvidia/cublas/lib/libcublasLt.so.12`]: "",
    [`${SITE}/nvidia/cuda_runtime/lib/libcudart.so.12`]: "",
    [`${SITE}/nvidia/cuda_nvcc/bin/ptxas`]: "",
  });
  const found = find({ VIRTUAL_ENV: prefix });
  expect(names(found.cudaLibraries)).toEqual(["libcudart.so.12", "libcublasLt.so.12", "libcublas.so.12"]);
  expect(found).toMatchObject({ cudaBuild: true, cudaToolkit: join(prefix, SITE, "nvidia/cuda_nvcc") });
});

posixTest("prefers the private copy to the active environment", () => {
  const home = scratchFolder(wheel("tensorflow"));
  const { libraries } = find({ DEVICELAB_HOME: home, VIRTUAL_ENV: scratchFolder(wheel(SITE)) });
  expect(libraries[1]).toBe(join(home, "tensorflow/tensorflow/libtensorflow_cc.so.2"));
});

posixTest.each(["", SITE, `${SITE}/tensorflow`, `${SITE}/tensorflow/libtensorflow_cc.so.2`])(
  "DEVICELAB_LIBTENSORFLOW may name PREFIX/%s, of any version",
  (inside) => {
    const prefix = scratchFolder(wheel(SITE, "2.15.0"));
    const found = find({ DEVICELAB_LIBTENSORFLOW: join(prefix, inside) });
    expect(names(found.libraries)).toEqual(["libtensorflow_framework.so.2", "libtensorflow_cc.so.2"]);
    expect(found.version).toBe("2.15.0");
  },
);

posixTest.each([
  ["none", /is none/],
  ["/no/such/folder", /\/no\/such\/folder, which does not exist/],
  [import.meta.dirname, /holds no libtensorflow/],
])("DEVICELAB_LIBTENSORFLOW=%s never falls back", (setting, reason) => {
  const found = find({ DEVICELAB_LIBTENSORFLOW: setting, VIRTUAL_ENV: scratchFolder(wheel(SITE)) });
  expect(found).toEqual({ reason: expect.stringMatching(reason), remedy: expect.any(String) });
});

posixTest("passes over a release that is too old", () => {
  const found = find({
    VIRTUAL_ENV: scratchFolder(wheel(SITE, "2.9.1")),
    CONDA_PREFIX: scratchFolder(CONDA),
  });
  expect(found).toMatchObject({ version: "2.19.1", cudaBuild: true });
  expect(names(found.libraries)).toEqual(["libtensorflow_framework.so.2", "libtensorflow.so.2"]);
});

posixTest.each([undefined, "/opt/mine"])(
  "conda's libraries are on the loader's path only at start (%s)",
  (own) => {
    const prefix = scratchFolder(CONDA);
    const env = bare({ CONDA_PREFIX: prefix, LD_LIBRARY_PATH: own });
    const started = withLoaderPath(env);
    expect(started.LD_LIBRARY_PATH).toBe(own ? `${prefix}/lib:${own}` : `${prefix}/lib`);
    restoreLoaderPath(started);
    expect(started).toEqual(env);
  },
);
