// Runs the suites bench/NAME.bench.ts. Exits with 1 if one fails or misses a target.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { Argument, program } from "commander";
import { bundleScript } from "../scripts/build/script.mjs";

const SUFFIX = ".bench.ts";
const root = fileURLToPath(new URL("..", import.meta.url));
const require = createRequire(import.meta.url);
const all = readdirSync(new URL(".", import.meta.url))
  .filter((file) => file.endsWith(SUFFIX))
  .map((file) => basename(file, SUFFIX));

program
  .name("npm run bench --")
  .addArgument(new Argument("[suite...]", "the suites to run; all by default").choices(all))
  .option("--device <name>", "the device that tensor code runs on", "cpu")
  .option("--quick", "fewer repeats, to see that the suites run", false)
  .parse();

const names = program.args.length > 0 ? program.args : all;
const { device, quick } = program.opts();
if (names.length === 1) {
  /** @type {import("./main")} */
  const { runSuite } = require(await bundleScript(root, "bench/main.ts"));
  const { suite } = require(await bundleScript(root, `bench/${names[0]}${SUFFIX}`));
  process.exitCode = (await runSuite(names[0], suite, { device, quick })) ? 0 : 1;
} else {
  // A process for each, since a suite may load the kernel, which one process can do only once.
  for (const name of names) {
    const args = [fileURLToPath(import.meta.url), name, "--device", device, ...(quick ? ["--quick"] : [])];
    if (spawnSync(process.execPath, args, { stdio: "inherit" }).status !== 0) process.exitCode = 1;
  }
}
