// Usage: npm run on:cuda -- COMMAND...
// Runs a command with TensorFlow's real CUDA build on the stand-in driver.
// STAND_IN_TENSORFLOW=2.20.0 picks another release than set-up's.
import { spawn, spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";
import { bundleScript } from "../../scripts/build/script.mjs";

const root = fileURLToPath(new URL("../..", import.meta.url));
const [program, ...args] = process.argv.slice(2);

function fail(message) {
  console.error(message);
  process.exit(1);
}

if (!program) fail("Name a command, as in: npm run on:cuda -- npx devicelab doctor");
if (process.platform !== "linux" || process.arch !== "x64")
  fail("TensorFlow's CUDA build needs Linux on x86-64.");
if (["cc", "c++", "nm"].some((tool) => spawnSync(tool, ["--version"]).status !== 0)) {
  fail("The stand-in needs a C and a C++ compiler. On Debian and Ubuntu: sudo apt install g++");
}

const { provideStandIn } = createRequire(import.meta.url)(
  await bundleScript(root, "test/cuda/stand-in/index.ts"),
);
const env = await provideStandIn(process.env.STAND_IN_TENSORFLOW).catch((error) =>
  fail(`The stand-in is not ready: ${error.message}`),
);
console.error("On a stand-in for NVIDIA's driver, not a GPU: values are the CPU's, and times mean nothing.");

// npm starts its scripts in the package's folder.
const child = spawn(program, args, {
  cwd: process.env.INIT_CWD,
  env: { ...process.env, ...env },
  stdio: "inherit",
});
// The terminal sends Ctrl-C to the command as well.
process.on("SIGINT", () => {});
process.on("SIGTERM", () => child.kill());
child.on("error", (error) => fail(`${program} could not start: ${error.message}`));
child.on("exit", (status, signal) => process.exit(status ?? 128 + constants.signals[signal]));
