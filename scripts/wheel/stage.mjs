// Usage: node scripts/wheel/stage.mjs FOLDER
// python/hatch_build.py runs this, in a clone that may have no packages yet.
import { createRequire } from "node:module";
import { installAndBuild, root } from "../checkout.mjs";

installAndBuild();
const { bundleScript } = await import("../build/script.mjs");
const { stageWheel } = createRequire(import.meta.url)(await bundleScript(root, "scripts/wheel/contents.ts"));
await stageWheel(process.argv[2]);
