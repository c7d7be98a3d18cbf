// Usage: npm run on:windows -- ARGS...
//        npm run on:windows -- --exec PROGRAM ARGS...
// Runs `devicelab ARGS`, or another program, with Windows' Node and Python under Wine.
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

const { provideWindows, startOnWindows, toWindowsPath } = createRequire(import.meta.url)(
  await bundleScript(root, "test/windows/provide.ts"),
);
await provideWindows().catch((error) => fail(`Windows under Wine is not ready: ${error.message}`));
console.error("Under Wine, not on Windows itself.");

const devicelab = toWindowsPath(join(root, "kernel/cli/devicelab.mjs"));
const command = args[0] === "--exec" ? args.slice(1) : ["node", devicelab, ...args];
// npm starts its scripts in the package's folder.
const child = startOnWindows(command, { cwd: process.env.INIT_CWD, stdio: ["ignore", "inherit", "inherit"] });
// The terminal sends Ctrl-C to the command as well.
process.on("SIGINT", () => {});
process.on("SIGTERM", () => child.kill());
child.on("error", (error) => fail(`Wine could not start: ${error.message}`));
child.on("exit", (status, signal) => process.exit(status ?? 128 + constants.signals[signal]));
