// Real venv and pip, with stand-in wheels in a folder in place of the registry.
import { execFileSync, spawnSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { JUPYTERLAB } from "../../kernel/cli/provide/jupyter";
import { withLock } from "../../kernel/cli/provide/lock";
import { findTensorFlow, type FoundTensorFlow } from "../../kernel/engines/tensorflow/locate";
import { packageRoot } from "../../kernel/paths";
import { cli } from "../support/cli";
import { scratchFolder, writeFiles } from "../support/folders";
import { testPython } from "../support/python";

const python = testPython();
const LIBRARIES = { "tensorflow/libtensorflow_cc.so.2": "", "tensorflow/libtensorflow_framework.so.2": "" };
// Shared, because making its virtual environment takes seconds.
const home = mkdtempSync(join(tmpdir(), "devicelab home-"));
afterAll(() => rmSync(home, { recursive: true }));

let bin: string;
let wheels: string;
let env: NodeJS.ProcessEnv;

beforeEach(() => {
  const machine = scratchFolder();
  [bin, wheels] = [join(machine, "bin"), join(machine, "wheels")];
  for (const folder of [bin, wheels]) mkdirSync(folder);
  symlinkSync(python, join(bin, "python3"));
  for (const name of ["tensorflow", "conda", "tensorflow.failed"])
    rmSync(join(home, name), { recursive: true, force: true });
  env = {
    ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])),
    PATH: bin,
    HOME: machine,
    DEVICELAB_HOME: home,
    DEVICELAB_OFFLINE: "",
    PIP_CONFIG_FILE: "/dev/null",
    PIP_NO_INDEX: "1",
    PIP_FIND_LINKS: `file://${encodeURI(wheels)}`,
  };
});

function addWheel(name: string, version: string, files: Record<string, string>, requires: string[] = []) {
  const record = `${name}-${version}.dist-info`;
  // No Python runs these wheels, so the one that they ask for must not matter.
  const metadata = [
    "Metadata-Version: 2.1",
    `Name: ${name}`,
    `Version: ${version}`,
    "Requires-Python: >=3.99",
  ];
  const folder = scratchFolder({
    ...files,
    [`${record}/METADATA`]: [...metadata, ...requires.map((text) => `Requires-Dist: ${text}`), ""].join("\n"),
    [`${record}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    [`${record}/RECORD`]: "",
  });
  const tops = new Set([record, ...Object.keys(files).map((file) => file.split("/")[0])]);
  const wheel = join(wheels, `${name}-${version}-py3-none-any.whl`);
  execFileSync(python, ["-m", "zipfile", "-c", wheel, ...tops], { cwd: folder });
}

const setup = (...args: string[]) => cli(["setup", ...args], { env });

describe.runIf(process.platform === "linux" && process.arch === "x64")("TensorFlow", () => {
  test("a failure is a warning that only set-up retries, and a second run does nothing", async () => {
    const failed = await setup("--no-jupyter", "--no-cuda");
    expect(failed.stderr).toMatch(/Warning: TensorFlow is not installed[^]*No matching[^]*plain JavaScript/);
    expect(failed.status).toBe(0);

    addWheel("tensorflow_cpu", "2.21.0", LIBRARIES, ["keras"]);
    expect((await cli(["install"], { env })).stderr).toContain("the last attempt failed");
    expect((await setup("--no-jupyter", "--no-cuda")).stderr).toMatch(
      /Installing[^]*TensorFlow 2\.21\.0: devicelab's own/,
    );
    expect((await setup("--no-jupyter", "--no-cuda")).stderr).not.toContain("Installing");
  });

  test("a card replaces the CPU build with the CUDA build and what its extra names", async () => {
    const buildInfo = "tensorflow/python/platform/build_info.py";
    writeFiles(join(home, "tensorflow"), { ...LIBRARIES, [buildInfo]: "('is_cuda_build', False)" });
    addWheel("tensorflow", "2.21.0", { ...LIBRARIES, [buildInfo]: "('is_cuda_build', True)" }, [
      "keras",
      'nvidia-cudnn-cu12<10.0,>=9.3; extra == "and-cuda"',
    ]);
    addWheel("nvidia_cudnn_cu12", "9.3", { "nvidia/cudnn/lib/libcudnn.so.9": "" });
    addWheel("nvidia_cudnn_cu12", "10.0", { "nvidia/cudnn/lib/libcudnn.so.10": "" });
    const onnx = "npm/node_modules/onnxruntime-node";
    writeFiles(home, {
      [`${onnx}/package.json`]: "{}",
      [`${onnx}/script/install.js`]:
        'require("fs").writeFileSync(__dirname + "/asked", process.env.ONNXRUNTIME_NODE_INSTALL)',
    });

    await setup("--no-jupyter", "--no-cuda");
    expect(existsSync(join(home, onnx, "script/asked"))).toBe(false);
    expect((await setup("--no-jupyter", "--cuda")).stderr).toContain("TensorFlow 2.21.0 for CUDA");
    const { cudaLibraries } = findTensorFlow(env) as FoundTensorFlow;
    expect(cudaLibraries.map((path) => basename(path))).toEqual(["libcudnn.so.9"]);
    expect(readFileSync(join(home, onnx, "script/asked"), "utf8")).toBe("cuda12");
  });

  test("conda serves from environment.yml when pip cannot", async () => {
    const script = '[ -f "$6" ] && /bin/mkdir -p "$4/lib" && : > "$4/lib/libtensorflow.so.2.19.1"';
    writeFiles(bin, { mamba: `#!/bin/sh\n${script}\n` });
    chmodSync(join(bin, "mamba"), 0o755);
    const { stderr } = await setup("--no-jupyter", "--no-cuda");
    expect(stderr).toMatch(/Using mamba[^]*TensorFlow 2\.19\.1: devicelab's own conda environment/);
  });

  test("nothing is installed when a library is there, is declined, or downloads are forbidden", async () => {
    const active = scratchFolder({ "lib/libtensorflow.so.2": "" });
    for (const [setting, said] of [
      [{ CONDA_PREFIX: active }, "the active conda environment"],
      [{ DEVICELAB_LIBTENSORFLOW: "none" }, "plain JavaScript"],
      [{ DEVICELAB_OFFLINE: "1" }, "DEVICELAB_OFFLINE forbids"],
    ] as const) {
      const { stderr } = await cli(["setup", "--no-jupyter", "--no-cuda"], { env: { ...env, ...setting } });
      expect(stderr).toContain(said);
      expect(stderr).not.toContain("Installing");
    }
  });
});

test("with no Python, set-up fails and says what to install", async () => {
  const { status, stderr } = await cli(["setup"], {
    env: { ...env, PATH: wheels, DEVICELAB_HOME: scratchFolder() },
  });
  expect(stderr).toMatch(/JupyterLab could not be installed: No Python 3\.9 or later/);
  expect(status).toBe(1);
});

test("environment.yml asks for the same JupyterLab", () => {
  expect(readFileSync(join(packageRoot, "environment.yml"), "utf8")).toContain(`- ${JUPYTERLAB}\n`);
});

test("set-ups take turns, and take over the lock of a dead one", async () => {
  const folder = scratchFolder({ "setup.lock": String(spawnSync(process.execPath, ["-e", ""]).pid) });
  const events: string[] = [];
  const work = async () => {
    events.push("in");
    await new Promise(setImmediate);
    events.push("out");
  };
  await Promise.all([withLock(folder, work), withLock(folder, work)]);
  expect(events).toEqual(["in", "out", "in", "out"]);
});

test("a lock that a crash left empty is taken over", async () => {
  const folder = scratchFolder({ "setup.lock": "" });
  utimesSync(join(folder, "setup.lock"), 0, 0);
  expect(await withLock(folder, async () => "ran")).toBe("ran");
});
