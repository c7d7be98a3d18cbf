import { spawn } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bundlePath } from "../../kernel/paths";
import { startKernel } from "../support/kernel";
import { shareKernel } from "../support/shared-kernel";
import { posixTest } from "../support/posix";

const kernel = shareKernel();
const PATIENT = { timeout: 60_000 };

function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    // A process that nobody reaps still has its id.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

posixTest.each([
  ["process.abort()", /aborted \(SIGABRT\)/],
  ["\nprocess.exit(3)", /process.exit\(3\) was called at cell \d+, line 2/],
  ["process.kill(process.pid, 'SIGKILL')", /killed \(SIGKILL\)/],
  [
    "require('fs').writeSync(2, 'F0000 00:00:1.5 7 event.cc:9] CUDA_ERROR_ILLEGAL_ADDRESS\\n'); process.abort()",
    /last message +CUDA_ERROR_ILLEGAL_ADDRESS/,
  ],
])("%j is a cell error, and the next cell runs", async (code, cause) => {
  const { text, error } = await kernel.run(`const lost = 1; console.log("before"); ${code}`);
  expect(error.evalue).toMatch(cause);
  expect(text).toMatch(/^before\nKernelCrash[^]*variables are gone/);
  expect((await kernel.run("typeof lost")).text).toBe("'undefined'\n");
});

test("a full heap is named as the cause", async () => {
  const small = await startKernel({ env: { NODE_OPTIONS: "--max-old-space-size=64" } });
  onTestFinished(small.stop);
  await small.run("%typecheck off");
  expect((await small.run("const all = []; for (;;) all.push([all.length])")).text).toMatch(
    /^KernelCrash.*heap ran out/,
  );
});

posixTest("a crash between cells is told under the next one", async () => {
  const pid = Number((await kernel.run("process.pid")).value);
  process.kill(pid, "SIGKILL");
  await expect.poll(() => isRunning(pid), PATIENT).toBe(false);
  expect((await kernel.run("1")).text).toMatch(/ended[^]*SIGKILL[^]*variables are gone/);
});

posixTest("a crash names the last op, and keeps settings, even those of its own cell", async () => {
  await kernel.run("%device sync on");
  const { text } =
    await kernel.run(`import * as tf from "@tensorflow/tfjs"; import { useDevice } from "devicelab";
    useDevice("sim:1");
    tf.ones([2]).neg();
    process.abort();`);
  expect(text).toMatch(/last op launched +Neg on sim:1, cell \d+, line 3/);
  await kernel.run("process.abort()");
  expect((await kernel.run('require("devicelab").currentDevice()')).value).toBe("'sim:1'");
  expect((await kernel.run("%typecheck")).text).toContain("%typecheck off");
});

posixTest.each(["shutdown", "SIGKILL", "SIGTERM"])(
  "after %s no process is left, though a cell is busy",
  async (how) => {
    const doomed = await startKernel();
    onTestFinished(doomed.stop);
    const pids = JSON.parse(
      (await doomed.run("[process.pid, require('child_process').spawn('sleep', ['1000']).pid]")).value,
    );
    await new Promise((busy) => {
      const onMessage = ({ header }) => header.msg_type === "stream" && busy(true);
      doomed.request("execute_request", { code: "console.log(1); for (;;);" }, { onMessage }).catch(() => {});
    });
    if (how === "shutdown") await doomed.stop();
    else process.kill(doomed.pid, how);
    await expect.poll(() => [doomed.pid, ...pids].filter(isRunning), PATIENT).toEqual([]);
  },
);

test("a shutdown lets exit handlers run", async () => {
  const polite = await startKernel({ cwd: kernel.cwd });
  await polite.run("process.on('exit', () => require('fs').writeFileSync('farewell', ''))");
  await polite.stop();
  expect(existsSync(join(kernel.cwd, "farewell"))).toBe(true);
});

posixTest("the kernel ends when Jupyter is killed", async () => {
  const file = join(kernel.cwd, "orphan.json");
  writeFileSync(
    file,
    JSON.stringify({ ...kernel.connection, transport: "ipc", shell_port: 1, ip: join(kernel.cwd, "o") }),
  );
  const script = `JPY_PARENT_PID=$$ "$0" "$1" "$2" & echo $!; wait`;
  const jupyter = spawn("sh", ["-c", script, process.execPath, bundlePath("supervisor"), file]);
  const pid = Number(await new Promise((read) => jupyter.stdout.once("data", read)));
  await expect.poll(() => existsSync(join(kernel.cwd, "o-1")), PATIENT).toBe(true);
  expect(isRunning(pid)).toBe(true);
  jupyter.kill("SIGKILL");
  await expect.poll(() => isRunning(pid), PATIENT).toBe(false);
});
