import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { expect, test } from "vitest";
import { platform } from "../../kernel/session/platform";
import { cli } from "../support/cli";
import { scratchFolder } from "../support/folders";
import { testPython } from "../support/python";
import { posixTest } from "../support/posix";

const SPEC = "share/jupyter/kernels/devicelab/kernel.json";
const readSpec = (prefix: string) => JSON.parse(readFileSync(join(prefix, SPEC), "utf8"));

test("installs under a relative prefix, with absolute paths", async () => {
  const cwd = scratchFolder();
  expect((await cli(["install", "--prefix", "env"], { cwd })).status).toBe(0);
  const spec = readSpec(join(cwd, "env"));
  expect(spec).toMatchObject({
    display_name: "TypeScript (devicelab)",
    interrupt_mode: "message",
    kernel_protocol_version: "5.5",
  });
  expect(spec.argv.slice(0, 2).map((path: string) => isAbsolute(path) && existsSync(path))).toEqual([
    true,
    true,
  ]);
  const extension = readFileSync(join(cwd, "env/share/jupyter/labextensions/devicelab/package.json"), "utf8");
  expect(JSON.parse(extension).name).toBe("devicelab");
});

test("Jupyter finds a user's install", async () => {
  const home = scratchFolder();
  const env = {
    HOME: home,
    APPDATA: home,
    XDG_DATA_HOME: undefined,
    JUPYTER_DATA_DIR: undefined,
    JUPYTER_PATH: undefined,
  };
  await cli(["install"], { env });
  const script = "from jupyter_client.kernelspec import find_kernel_specs as f; print(f()['devicelab'])";
  const found = execFileSync(testPython(), ["-X", "utf8", "-c", script], {
    env: { ...process.env, ...env, JUPYTER_PREFER_ENV_PATH: "0" },
  });
  expect(String(found)).toContain(env.HOME);
});

test("--sys-prefix is that of the Python on PATH", async () => {
  const prefix = scratchFolder();
  execFileSync(testPython(), ["-m", "venv", "--without-pip", prefix]);
  await cli(["install", "--sys-prefix"], { env: { PATH: dirname(platform.pythonIn(prefix)) } });
  expect(readSpec(prefix).language).toBe("typescript");
});

posixTest("remembers the TensorFlow in sight, and keeps an administrator's variables", async () => {
  const prefix = scratchFolder({ [SPEC]: '{"env":{"DEVICELAB_DEVICE":"sim"}}', "tf/libtensorflow.so.2": "" });
  await cli(["install", "--prefix", prefix], { env: { DEVICELAB_LIBTENSORFLOW: join(prefix, "tf") } });
  expect(readSpec(prefix).env).toEqual({
    DEVICELAB_DEVICE: "sim",
    DEVICELAB_INSTALLED_TENSORFLOW: join(prefix, "tf"),
  });
});

test("uninstall removes its two folders and its template, and nothing else", async () => {
  const prefix = scratchFolder({ "share/jupyter/kernels/python3/kernel.json": "{}" });
  await cli(["install", "--prefix", prefix]);
  expect((await cli(["uninstall", "--prefix", prefix])).stdout.match(/Removed/g)).toHaveLength(3);
  expect(readdirSync(join(prefix, "share/jupyter")).sort()).toEqual(["kernels", "labextensions"]);
  expect(readdirSync(join(prefix, "share/jupyter/kernels"))).toEqual(["python3"]);
  expect(readdirSync(join(prefix, "share/jupyter/labextensions"))).toEqual([]);
  expect((await cli(["uninstall", "--prefix", prefix])).stdout).toContain("is not installed");
});

test.each([
  [["install", "--user", "--prefix", "x"], /cannot be used with/],
  [["install", "--prefix", ""], /needs a folder/],
  [["install", "--prefix", "file"], /^devicelab: ENOTDIR.*file/],
  [["instal"], /Did you mean install/],
])("refuses %j", async (args, message) => {
  const { status, stderr } = await cli(args, { cwd: scratchFolder({ file: "" }) });
  expect(stderr).toMatch(message);
  expect(status).toBe(1);
});
