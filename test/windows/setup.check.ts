// A first set-up, with the real wheel. The other files use what it installs.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/cli";

const home = process.env.DEVICELAB_HOME!;
const ONLINE = { DEVICELAB_OFFLINE: "0" };

test("a fresh set-up takes the wheel of the Python that is there", { timeout: 600_000 }, async () => {
  rmSync(home, { recursive: true, force: true });
  const { status, stderr } = await cli(["setup", "--no-jupyter"], { env: ONLINE });
  expect(stderr).toMatch(/Installing TensorFlow[^]*TensorFlow 2\.\d+\.\d+: devicelab's own copy/);
  expect(stderr).not.toContain("Warning");
  expect(status).toBe(0);
  expect(readdirSync(join(home, "tensorflow/tensorflow/python")).join()).toMatch(/python3\d+\.dll/);
  expect(existsSync(join(home, "tensorflow.partial"))).toBe(false);
});

test("a second one, by npm from cmd, installs nothing, and --cuda leads to WSL 2", () => {
  const { status, stderr } = spawnSync("npm run setup -- --no-jupyter --cuda", {
    shell: true,
    env: { ...process.env, ...ONLINE },
    encoding: "utf8",
    timeout: 100_000,
  });
  expect(stderr).toMatch(/--cuda is ignored: .*WSL 2/);
  expect(stderr).not.toContain("Installing");
  expect(status).toBe(0);
});
