// Usage: npm run screenshot -- [SCENE...]
// Retakes the pictures in docs/images. It needs what the browser tests need.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const cwd = fileURLToPath(new URL("..", import.meta.url));
const outfile = "dist/dev-screenshot.mjs";
// Playwright looks for files beside its own, so no package is bundled.
await build({
  absWorkingDir: cwd,
  entryPoints: ["scripts/screenshot-scenes.ts"],
  outfile,
  bundle: true,
  platform: "node",
  format: "esm",
  packages: "external",
});
for (const args of [
  ["scripts/setup.mjs", "--requirements", "test/requirements.txt"],
  [outfile, ...process.argv.slice(2)],
]) {
  execFileSync(process.execPath, args, { cwd, stdio: "inherit" });
}
