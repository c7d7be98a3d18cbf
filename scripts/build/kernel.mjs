// Bundles each kernel/**/NAME.entry.ts into dist/NAME.cjs.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { ownTfjs } from "./tfjs.mjs";

const ENTRY = ".entry.ts";

/**
 * For a bundle that lies directly in dist/.
 * @param {string} root
 * @returns {import("esbuild").BuildOptions}
 */
export function bundleOptions(root) {
  const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  return {
    absWorkingDir: root,
    bundle: true,
    platform: "node",
    target: "node20.19",
    // CommonJS lets `require("@tensorflow/tfjs")` in a user's package load the engine on demand.
    format: "cjs",
    // Development dependencies are bundled; the rest is installed beside the package.
    external: Object.keys({
      ...manifest.dependencies,
      ...manifest.optionalDependencies,
      ...manifest.peerDependencies,
    }),
    define: { "import.meta.url": "importMetaUrl" },
    banner: { js: '"use strict"; const importMetaUrl = require("node:url").pathToFileURL(__filename).href;' },
    plugins: [ownTfjs("./tfjs.cjs")],
    logLevel: "warning",
  };
}

/**
 * V8 keeps a script's text, at two bytes a character if any is beyond Latin-1. esbuild escapes those in strings, but not
 * in regular expressions or comments.
 * @param {string} code
 */
function escapeWide(code) {
  return code.replace(/[\u0100-\uffff]/g, (wide) => `\\u${wide.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** @param {string} root */
export async function buildKernel(root) {
  const entryPoints = readdirSync(join(root, "kernel"), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(ENTRY))
    .map((file) => ({ in: join("kernel", file), out: basename(file, ENTRY) }));
  const { metafile, outputFiles } = await build({
    ...bundleOptions(root),
    entryPoints,
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    metafile: true,
    write: false,
  });
  mkdirSync(join(root, "dist"), { recursive: true });
  for (const { path, text } of outputFiles) writeFileSync(path, escapeWide(text));
  return Object.keys(metafile.inputs);
}
