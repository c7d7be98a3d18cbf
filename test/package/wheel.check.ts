// The wheel as a class gets it: installed by one user, outside the checkout and with no Node, and used by another.
import { execFileSync, spawn, type SpawnOptions } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  copyFileSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { packageRoot } from "../../kernel/paths";
import { readBlocks } from "../docs/blocks";
import { cli } from "../support/cli";
import { scratchFolder, writeFiles } from "../support/folders";
import { findChromium } from "../support/lab";
import { notebookOf } from "../support/notebook";
import { drawnTraces, NotebookPage } from "../support/notebook-page";
import { type Environment, makeEnvironment, packWheel } from "./environment";

const LAB_1 = readdirSync(join(packageRoot, "notebooks")).find((name) => name.startsWith("01-"))!;

let root: string;
let wheel: string;
let environment: Environment;

const pip = (...args: string[]) => environment.asOwner(["pip", ...args]);
const listFiles = (folder: string) => readdirSync(folder, { recursive: true, encoding: "utf8" });

async function runCells(...cells: Parameters<typeof notebookOf>) {
  writeFileSync(join(environment.cwd, "cells.ipynb"), JSON.stringify(notebookOf(...cells)));
  return environment.asStudent(["devicelab", "run", "cells.ipynb"]);
}

/** Starts JupyterLab with a shell's command, and waits in Chromium for the notebook that it opens by itself. */
async function openLab(command: string, options: SpawnOptions, notebook: string) {
  const flags = "--no-browser --ip=127.0.0.1 --port=0 --LabApp.expose_app_in_browser=True";
  const offline = "--LabApp.extension_manager=readonly --LabApp.news_url=None";
  const noUpdates = "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate";
  const server = spawn("sh", ["-c", `exec ${command} ${flags} ${offline} ${noUpdates}`], options);
  const closed = once(server, "close");
  const browser = await chromium.launch({ executablePath: findChromium() });
  onTestFinished(async () => {
    await browser.close();
    server.kill();
    await closed;
  });
  let log = "";
  server.stderr!.on("data", (text) => (log += text));
  const address = /http:\/\/127\.0\.0\.1:[1-9]\d*\/\S*token=\w+(?=\s)/;
  await vi.waitFor(() => expect(log).toMatch(address), { timeout: 300_000 });
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  const opened = new NotebookPage(page);
  await opened.load(address.exec(log)![0]);
  await opened.ready(notebook);
  return opened;
}

beforeAll(async () => {
  root = mkdtempSync(join(tmpdir(), "devicelab-wheel-"));
  chmodSync(root, 0o755);
  environment = makeEnvironment(root);
  await expect(environment.asOwner(["node", "--version"])).rejects.toThrow("ENOENT");
  wheel = packWheel(root);
  await pip("install", wheel);
});

afterAll(() => rmSync(root, { recursive: true, force: true }));

describe("the wheel alone", () => {
  test("lab 1 runs with no further step, and nothing is written outside its folder", async () => {
    const { stdout: advice } = await environment.asStudent(["devicelab", "labs", "course"]);
    expect(advice).toContain("To start: devicelab lab course");
    const { stdout, stderr } = await environment.asStudent(["devicelab", "run", `course/${LAB_1}`]);
    expect(stdout).toMatch(/with TensorFlow 2\.21[^]*sim:t4:0/);
    expect(stderr).not.toContain("Warning");
    expect(listFiles(environment.HOME)).toEqual([]);
  });

  test("cells have types, other files, npm and tslab's module", async () => {
    writeFiles(environment.cwd, { "double.ts": "export const double = (x: number) => 2 * x;" });
    const { stdout, stderr } = await runCells(
      "%typecheck strict",
      'import * as tf from "@tensorflow/tfjs"; import { double } from "./double"; import { versions } from "tslab";',
      'console.log("sum", double(tf.ones([3]).sum().dataSync()[0]), versions.tslab, Buffer.from("ab").length)',
      "%npm --version",
      ["const wrong: string = tf.layers.dense({ units: 1 }).trainable", "raises-exception"],
    );
    expect(stdout).toMatch(/sum 6 1\.0\.22 2\n\d+\.\d+\.\d+\n/);
    expect(stderr).toContain("'boolean' is not assignable");
  });

  test("ONNX names its extra, and doctor finds nothing broken", async () => {
    const { stderr } = await runCells([
      'import * as ort from "onnxruntime-node"; ort.env',
      "raises-exception",
    ]);
    expect(stderr).toMatch(/extra "onnx".*pip install onnxruntime/);
    const { stdout } = await environment.asStudent(["devicelab", "doctor"]);
    expect(stdout).toContain("Nothing is broken");
  });

  test("its tag is true of every native file that the kernel needs", () => {
    const [, glibc] = /manylinux_2_(\d+)_x86_64/.exec(wheel)!;
    const native = listFiles(environment.prefix).filter((file) =>
      /^lib\/.*\/devicelab\/.*\.node$/.test(file),
    );
    expect(native.filter((file) => /darwin|win32|arm64/.test(file))).toEqual([]);
    const needed = native.filter((file) => !file.includes("webgpu"));
    expect(needed.map((file) => basename(file))).toContain("addon.node");
    for (const file of needed) {
      const versions =
        readFileSync(join(environment.prefix, file), "latin1").match(/(?<=GLIBC_2\.)\d+/g) ?? [];
      expect(Math.max(...versions.map(Number)), file).toBeLessThanOrEqual(Number(glibc));
    }
  });
});

describe("the wheel with its extras", () => {
  beforeAll(() => pip("install", `${wheel}[lab,onnx]`).then(() => {}));

  test("JupyterLab has the kernel and the extension, and draws a chart", async () => {
    await environment.asStudent(["devicelab", "labs", "shown"]);
    // Python would import this in place of its own.
    writeFiles(environment.cwd, { "shown/pathlib.py": "raise SystemExit" });
    const notebook = await openLab("devicelab lab shown", environment.student, LAB_1);
    await notebook.run('import * as tf from "@tensorflow/tfjs";\n%device sim:t4');
    const cell = await notebook.run("%%profile\nvoid tf.tensor(new Float32Array(1e6)).square().dataSync()");
    const [uploads] = await drawnTraces(cell.locator('[data-figures^="transfers"]'));
    expect(uploads.y.at(-1)).toBe(4e6);
    expect(listFiles(environment.HOME).filter((file) => file.includes("devicelab"))).toEqual([]);
  });

  test("a model gives the same on ONNX Runtime's own wheel as on npm's package", async () => {
    copyFileSync(join(packageRoot, "notebooks/models/fashion.onnx"), join(environment.cwd, "fashion.onnx"));
    const { stdout } = await runCells(`
      import * as ort from "onnxruntime-node";
      const session = await ort.InferenceSession.create("fashion.onnx");
      const shape = session.inputMetadata[0].shape.map((size) => Number(size) || 1);
      const outputs = await session.run({ [session.inputNames[0]]: new ort.Tensor(Float32Array.from({ length: 784 }, (_, i) => i % 2), shape) });
      console.log("class", ...outputs[session.outputNames[0]].data);`);
    expect(stdout).toMatch(/^class \d/);
    expect(stdout).toBe((await cli(["run", "cells.ipynb"], { cwd: environment.cwd })).stdout);
  });

  test("another Jupyter gets the kernel from devicelab install", async () => {
    await environment.asStudent(["devicelab", "install", "--prefix", "other"]);
    const spec = readFileSync(
      join(environment.cwd, "other/share/jupyter/kernels/devicelab/kernel.json"),
      "utf8",
    );
    expect(JSON.parse(spec).argv).toEqual([
      environment.python,
      "-m",
      "devicelab.kernel",
      "{connection_file}",
    ]);
  });

  test("%%devicelab passes its checks under ipykernel", async () => {
    copyFileSync(join(import.meta.dirname, "magic_checks.py"), join(environment.cwd, "magic_checks.py"));
    const { stderr } = await environment.asStudent(["python", "magic_checks.py"]);
    expect(stderr).toMatch(/Ran [1-9]\d* tests.*\s+OK\n/);
  });

  test("pip uninstall leaves nothing, also after its owner has used it", async () => {
    await environment.asOwner(["devicelab", "setup", "--no-cuda"]);
    await pip("uninstall", "--yes", "devicelab");
    const ours = /devicelab|lab\/display_priority/;
    expect(listFiles(environment.prefix).filter((file) => ours.test(file))).toEqual([]);
  });
});

describe("with no Node, lab 1 opens", () => {
  const read = (file: string) => readFileSync(join(packageRoot, file), "utf8");
  const documented = ["README.md", "docs/install.md"].map(
    (page) => readBlocks(page).find(({ mark }) => mark === "run-by=test/package/wheel.check.ts")!.code,
  );
  const devcontainer = JSON.parse(read(".devcontainer/devcontainer.json"));

  /** The commands, of which the last starts JupyterLab, and the notebook that it opens. */
  const ROUTES: Record<string, [commands: string[], notebook: string]> = {
    "from a clone": [documented[0].split("\n"), LAB_1],
    "from a git URL": [['pip install "devicelab[lab] @ git+file://$PWD"', "devicelab lab notebooks"], LAB_1],
    "by Codespaces' steps": [
      [devcontainer.onCreateCommand, "devicelab lab"],
      devcontainer.customizations.codespaces.openFiles[0],
    ],
    "by Binder's steps": [
      ["pip install -r .binder/requirements.txt", ".binder/postBuild", "jupyter lab --allow-root"],
      `notebooks/${LAB_1}`,
    ],
  };

  let cwd: string;

  // The routes share it, so that only the first installs npm's packages.
  beforeAll(() => {
    cwd = join(root, "clone");
    execFileSync("git", ["clone", "--quiet", packageRoot, cwd]);
  });

  test.each(Object.keys(ROUTES))("%s", async (route) => {
    expect(documented[1]).toBe(documented[0]);
    const [commands, notebook] = ROUTES[route];
    const jupyter = { JUPYTER_CONFIG_DIR: scratchFolder(), JUPYTER_DATA_DIR: scratchFolder() };
    const options = { cwd, env: { ...environment.owner.env, ...jupyter } };
    await pip("uninstall", "--yes", "devicelab");
    await environment.asOwner(["sh", "-ec", commands.slice(0, -1).join("\n")], options);
    const opened = await openLab(commands.at(-1)!, options, notebook);
    await opened.run("const answer: number = 6 * 7; answer");
    expect((await opened.outputs())[0].data).toEqual({ "text/plain": "42" });
  });
});
