// The example configuration in a real JupyterHub, with two students on one read-only install.
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import type { Kernel } from "@jupyterlab/services";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { packageRoot } from "../../kernel/paths";
import { execute, type Hub, startHub } from "./hub";
import { classroomJupyter, PROVIDING_MS, run } from "./tools";

const SEATS = `\ufeffuser,cards,device,memory_limit\r\nstudent1,"2,3",sim:1,64MB\r\nStudent2,,cpu,8MB\r\n`;
// Root writes through any permission, unless it gives that power up.
const BOUND_BY_PERMISSIONS =
  process.getuid?.() === 0 ? ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] : [];

let jupyter, hub: Hub, install: string, folder: string;
let first: Kernel.IKernelConnection, second: Kernel.IKernelConnection;

/** Lays the package out as npm does, and runs its own `install`. */
async function installReadOnly() {
  const modules = join(install, "node_modules");
  const own = join(modules, "devicelab");
  for (const part of ["package.json", "dist", "data", "notebooks", "kernel/cli"]) {
    cpSync(join(packageRoot, part), join(own, part), {
      recursive: true,
      filter: (path) => !/dist.dev-/.test(path),
    });
  }
  for (const part of ["node_modules", ".devicelab"]) symlinkSync(join(packageRoot, part), join(own, part));
  mkdirSync(join(modules, ".bin"));
  symlinkSync("../devicelab/kernel/cli/devicelab.mjs", join(modules, ".bin", "devicelab"));
  await run(join(modules, ".bin", "devicelab"), ["install", "--prefix", install]);
  await run("chmod", ["-R", "a-w", install]);
}

const both = (code: string) => Promise.all([first, second].map((kernel) => execute(kernel, code)));

beforeAll(async () => void (jupyter = await classroomJupyter()), PROVIDING_MS);

beforeAll(async () => {
  [install, folder] = ["shared install", "hub"].map((name) => join(jupyter.prefix, name));
  await installReadOnly();
  cpSync(join(packageRoot, "examples", "jupyterhub"), folder, { recursive: true });
  writeFileSync(join(folder, "seats.csv"), SEATS);
  const env = { ...jupyter.env, DEVICELAB_PREFIX: install };
  hub = await startHub(folder, { env, under: BOUND_BY_PERMISSIONS });
  [first, second] = await Promise.all(["student1", "student2"].map(hub.startStudent));
  await both(`import * as tf from "@tensorflow/tfjs"; import * as fs from "node:fs";`);
});

afterAll(async () => {
  await hub?.stop();
  if (install && existsSync(install)) await run("chmod", ["-R", "u+w", install]);
  jupyter?.remove();
});

test("each student has their own cards and device", async () => {
  const code = `console.log(JSON.stringify(process.env.CUDA_VISIBLE_DEVICES), tf.ones([2]).add(1).device)`;
  expect(await both(code)).toEqual(['"2,3" sim:1', '"" cpu']);
});

test("both get native TensorFlow, although they inherit none of the administrator's variables", async () => {
  const code = `console.log(require("devicelab").devices().some((device) => device.javascript))`;
  expect(await both(code)).toEqual(["false", "false"]);
});

test("each has their own memory limit, which %device limit cannot raise", async () => {
  const [roomy, tight] = await both(`tf.tidy(() => tf.ones([4_000_000]).size)`);
  expect(roomy).toBe("4000000");
  expect(tight).toMatch(/^OutOfMemoryError: .*the limit is 8 MB/);
  expect(await execute(second, "%device limit 1GB")).toMatch(/^UsageError: .*at most 8 MB/);
});

test("one student's endless loop does not hold up the other, and can be interrupted", async () => {
  const endless = execute(first, `fs.writeFileSync("begun", ""); while (true) tf.ones([8]).dispose();`);
  await vi.waitUntil(() => existsSync(join(folder, "homes", "student1", "begun")), { timeout: 60_000 });
  expect(await execute(second, "tf.ones([8]).sum().dataSync()[0]")).toBe("8");
  await first.interrupt();
  expect(await endless).toMatch(/^Interrupted/);
});

test("the install is read-only to students, who can still load data and profile", async () => {
  const probe = JSON.stringify(join(install, "node_modules", "devicelab", "dist", "probe"));
  for (const text of await both(`fs.writeFileSync(${probe}, "")`)) expect(text).toContain("EACCES");
  const [onSim, onCpu] = await both(`%%profile
    const { test } = await require("devicelab").datasets.fashionMnist({ train: 1, test: 100 });
    test.toTensors().x.sum().dispose();`);
  expect(onSim).toMatch(/sim:1 \(simulated\)[^]*318 kB/);
  expect(onCpu).toMatch(/^cpu[^]*Sum/);
});

test("each gets the labs to edit, without the solutions", async () => {
  const labs = readdirSync(join(packageRoot, "notebooks")).filter((name) => name.endsWith(".ipynb"));
  for (const name of ["student1", "student2"]) {
    const copied = readdirSync(join(folder, "homes", name, "course"));
    expect(copied).toEqual(expect.arrayContaining(labs));
    expect(copied).not.toContain("solutions");
  }
  expect(await both(`fs.appendFileSync("course/${labs[0]}", "\\n")`)).toEqual(["", ""]);
});

test("a student's JupyterLab serves the extension from the install", async () => {
  const { load, served } = await hub.extensionOf("student1");
  expect(served).toBe(readFileSync(join(install, "share/jupyter/labextensions/devicelab", load), "utf8"));
});

test("a student with no seat, or a row with an unquoted list, starts no server", async () => {
  await hub.request("/hub/api/users/student3", "POST");
  const refusal = async () => (await hub.request("/hub/api/users/student3/server", "POST")).status;
  expect(await refusal()).toBe(500);
  await vi.waitUntil(() => hub.log().includes("student3 has no row in seats.csv"));
  writeFileSync(join(folder, "seats.csv"), `${SEATS}student3,0,gpu,sim,2GB\n`);
  expect(await refusal()).toBe(500);
  await vi.waitUntil(() => hub.log().includes("Put a list in quotes"));
});
