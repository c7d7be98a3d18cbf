// Usage: node scripts/setup.mjs [options of `devicelab setup`]
// Takes a fresh clone to a working one.
import { installAndBuild, run } from "./checkout.mjs";

installAndBuild();
run(process.execPath, ["dist/cli.cjs", "setup", ...process.argv.slice(2)]);
