// Takes a fresh clone to a built one. It runs before any package is installed, so it imports none.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { packagesAreInstalled } from "./installed.mjs";

export const root = fileURLToPath(new URL("..", import.meta.url));

/**
 * @param {string} program
 * @param {string[]} [args] Without them, `program` is a line for the shell. On Windows only a shell can start npm.
 */
export function run(program, args) {
  const { status, error } = spawnSync(program, args ?? [], { cwd: root, stdio: "inherit", shell: !args });
  if (status !== 0) stop(error?.message ?? "", status ?? 1);
}

/** @param {string} why */
function stop(why, status = 1) {
  console.error(`${why}\nSet-up stopped. Run the same command again to resume.`);
  process.exit(status);
}

export function installAndBuild() {
  const oldest = JSON.parse(readFileSync(join(root, "package.json"), "utf8")).engines.node.replace(">=", "");
  if (process.versions.node.localeCompare(oldest, "en", { numeric: true }) < 0) {
    console.error(`devicelab needs Node ${oldest} or later, and this is ${process.versions.node}.`);
    process.exit(1);
  }
  if (!packagesAreInstalled(root)) {
    console.error("Installing npm packages");
    run("npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error");
    // npm 10 exits with 0 when every download fails.
    if (!packagesAreInstalled(root)) stop("npm did not install every package. Is the network up?");
  }
  run(process.execPath, ["scripts/build.mjs"]);
}
