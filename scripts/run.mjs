// Usage: node scripts/run.mjs SCRIPT.ts [ARGUMENTS]
import { createRequire } from "node:module";
import { bundleScript } from "./build/script.mjs";
import { root } from "./checkout.mjs";

const [script] = process.argv.splice(2, 1);
createRequire(import.meta.url)(await bundleScript(root, script));
