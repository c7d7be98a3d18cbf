// Usage: npm run on:windows -- ARGS...
//        npm run on:windows -- --exec PROGRAM ARGS...
// Runs `devicelab ARGS` with Windows' Node, Python and TensorFlow under Wine. `--exec` runs another program there,
// in the checkout, and does not fetch TensorFlow first.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { bundleScript } from "../../scripts/build/script.mjs";

const root = fileURLToPath(new URL("../..", import.meta.url));
const args = process.argv.slice(2);

function fail(message) {
  console.error(message);
  process.exit(1);
}

if (args.length === 0) fail("Name one of devicelab's commands, as in: npm run on:windows -- doctor");
if (args.join() === "--exec") fail("Name a program, as in: npm run on:windows -- --exec node --version");

const { places, provideWindows, startOnWindows, toWindowsPath } = createRequire(import.meta.url)(
  await bundleScript(root, "test/windows/provide.ts"),
);
await provideWindows().catch((error) => fail(`Windows under Wine is not ready: ${error.message}`));
console.error("Under Wine, not on Windows itself.");

/** Resolves to the exit status. */
function run(command, options) {
  const child = startOnWindows(command, { stdio: ["ignore", "inherit", "inherit"], ...options });
  // The terminal sends Ctrl-C to the command as well.
  process.on("SIGINT", () => {});
  process.on("SIGTERM", () => child.kill());
  child.on("error", (error) => fail(`Wine could not start: ${error.message}`));
  return new Promise((resolve) => {
    child.on("exit", (status, signal) => resolve(status ?? 128 + constants.signals[signal]));
  });
}

if (args[0] === "--exec") process.exit(await run(args.slice(1), { cwd: places.checkout }));

const devicelab = ["node", toWindowsPath(join(places.checkout, "kernel/cli/devicelab.mjs"))];
const hasTensorFlow = () => existsSync(join(places.home, "tensorflow"));
if (args[0] !== "setup" && !process.env.DEVICELAB_LIBTENSORFLOW && !hasTensorFlow()) {
  await run([...devicelab, "setup", "--no-jupyter"], { env: { DEVICELAB_OFFLINE: "0" } });
  if (!hasTensorFlow()) fail("Windows under Wine is not ready: set-up did not install TensorFlow.");
}
// npm starts its scripts in the package's folder.
process.exit(await run([...devicelab, ...args], { cwd: process.env.INIT_CWD }));
