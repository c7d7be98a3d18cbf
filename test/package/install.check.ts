// The package as a student gets it: a plain install in an empty folder with a space in its path, by a user
// who is not root and has no Jupyter and no TensorFlow.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { packageRoot } from "../../kernel/paths";
import { notebookOf } from "../support/notebook";
import { giveToStudent, NOT_INHERITED, STUDENT } from "./environment";

/** Each gives what to pass to `npm install`. */
const SOURCES = {
  tarball(folder: string) {
    const args = ["pack", "--silent", "--pack-destination", folder];
    return join(folder, execFileSync("npm", args, { cwd: packageRoot, encoding: "utf8" }).trim());
  },
  "git URL"(folder: string) {
    execFileSync("git", ["clone", "--quiet", "--no-hardlinks", packageRoot, join(folder, "repository")]);
    return `git+file://${folder}/repository`;
  },
};

describe.each(Object.keys(SOURCES))("from a %s", (source) => {
  // The commands must be free to reach the registries, but no data set may be fetched.
  const emptyMirror = createServer((_, response) => response.writeHead(404).end());
  let root: string;
  let options: { cwd: string; env: NodeJS.ProcessEnv };
  const run = (program: string, ...args: string[]) => promisify(execFile)(program, args, options);
  const devicelab = (...args: string[]) => run("npx", "--no", "devicelab", ...args);
  const write = (file: string, text: string) => writeFileSync(join(options.cwd, file), text);

  beforeAll(async () => {
    root = mkdtempSync(join(tmpdir(), "devicelab-package-"));
    const [cwd, HOME] = [join(root, "my course"), join(root, "my home")];
    for (const folder of [cwd, HOME]) mkdirSync(folder);
    await once(emptyMirror.listen(0, "127.0.0.1"), "listening");
    const DEVICELAB_DATA_MIRROR = `http://127.0.0.1:${(emptyMirror.address() as AddressInfo).port}`;
    const inherited = Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name));
    options = { ...STUDENT, cwd, env: { ...Object.fromEntries(inherited), HOME, DEVICELAB_DATA_MIRROR } };
    const specifier = SOURCES[source](root);
    giveToStudent(root);
    await run("npm", "install", "--no-audit", "--prefix", ".", specifier);
  });

  afterAll(() => {
    emptyMirror.close();
    rmSync(root, { recursive: true, force: true });
  });

  test("the licences and the examples ship, and the tests and sources do not", () => {
    const shipped = (file: string) => existsSync(join(options.cwd, "node_modules/devicelab", file));
    const licences = [
      "LICENSE",
      "dist/THIRD-PARTY-LICENSES.txt",
      "dist/labextension/static/third-party-licenses.json",
      "data/fashion-mnist-sample/LICENSE",
    ];
    expect(licences.filter(shipped)).toEqual(licences);
    expect(shipped("examples/jupyterhub/jupyterhub_config.py")).toBe(true);
    expect(["test", "kernel/paths.ts", "dist/.steps"].filter(shipped)).toEqual([]);
  });

  test("lab 1 runs", async () => {
    await devicelab("labs", "course");
    const first = readdirSync(join(options.cwd, "course")).find((name) => /^01-.*\.ipynb$/.test(name));
    const { stdout, stderr } = await devicelab("run", `course/${first}`);
    expect(stdout).toContain("sim:0");
    expect(stderr).not.toContain("Warning");
  });

  test("cells have native TensorFlow, ONNX Runtime and their types", async () => {
    const notebook = notebookOf(
      "%typecheck strict",
      'import * as ort from "onnxruntime-node"; import { devices } from "devicelab"; import * as tf from "@tensorflow/tfjs";',
      'console.log("native", devices().every((device) => !device.javascript), tf.ones([3]).sum().arraySync())',
      'console.log("onnx", new ort.Tensor(new Float32Array(4)).size)',
      ["const wrong: string = tf.ones([3]).size", "raises-exception"],
    );
    write("parts.ipynb", JSON.stringify(notebook));
    const { stdout, stderr } = await devicelab("run", "parts.ipynb");
    expect(stdout).toMatch(/native true 3\nonnx 4/);
    expect(stderr).toContain("not assignable");
  });

  test("a plain Node program imports it, with types", async () => {
    const program = `
      import { profile, tf, useDevice } from "devicelab";
      useDevice("sim");
      const { transfers } = await profile(() => tf.tensor1d(new Float32Array(1000)).square());
      console.log("uploaded", transfers.h2d.bytes, tf.scalar(1).device);`;
    write("main.mjs", program);
    expect((await run("node", "main.mjs")).stdout).toContain("uploaded 4000 sim:0");
    write("main.mts", program);
    await run(
      "npx",
      "--no",
      "--",
      "tsc",
      "--noEmit",
      "--strict",
      "--skipLibCheck",
      "--module",
      "nodenext",
      "main.mts",
    );
  });

  test("devicelab lab serves the kernel and the extension", async () => {
    const args = ["lab", "--no-browser", "--ip=127.0.0.1"];
    const server = spawn("node_modules/.bin/devicelab", args, options);
    const closed = once(server, "close");
    onTestFinished(async () => {
      server.kill();
      await closed;
    });
    let log = "";
    server.stderr.on("data", (text) => (log += text));
    const address = /(http:\/\/127\.0\.0\.1:\d+)\/\S*token=(\w+)\s/;
    await vi.waitFor(() => expect(log).toMatch(address), { timeout: 800_000 });
    expect(log).not.toContain("Fail to get yarn configuration");
    const [, origin, token] = address.exec(log)!;
    const get = async (path: string) => (await fetch(`${origin}/${path}?token=${token}`)).text();
    expect(await get("api/kernelspecs")).toContain("TypeScript (devicelab)");
    expect(await get("lab")).toMatch(/"federated_extensions": \[.*"name": "devicelab"/);
  });
});
