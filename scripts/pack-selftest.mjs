// Usage: node scripts/pack-selftest.mjs [--output FILE] [--node BINARY]
// Packs the self-test with Node into one archive, for a machine of this platform that has no network.
import { execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const NAME = "devicelab-selftest";
const MAX_BYTES = 60 * 2 ** 20;

const root = fileURLToPath(new URL("..", import.meta.url));
const platform = `${process.platform}-${process.arch}`;
const BUNDLES = ["cli", "diagnostics", "tfjs", "webgpu-kernels", "webgpu-probe", "webgpu-worker"];

const FILES = [
  "package.json",
  "LICENSE",
  "docs/troubleshooting.md",
  "dist/THIRD-PARTY-LICENSES.txt",
  ...BUNDLES.map((name) => `dist/${name}.cjs`),
  "node_modules/koffi",
  `node_modules/@koromix/koffi-${platform}`,
  ...["package.json", "LICENSE.md", "index.js"].map((file) => `node_modules/webgpu/${file}`),
  `node_modules/webgpu/dist/${process.platform === "darwin" ? "darwin-universal" : platform}.dawn.node`,
  ...(process.platform === "win32" ? ["node_modules/webgpu/dist/d3dcompiler_47.dll"] : []),
];

/** @type {(problem: string) => never} */
function stop(problem) {
  console.error(problem);
  process.exit(1);
}

/** @param {string} node */
function checkNode(node) {
  const script =
    "Object.entries(process.config.variables).some(([k, v]) => /^node_shared/.test(k) && v === true)";
  if (execFileSync(node, ["--print", script], { encoding: "utf8" }).trim() !== "false")
    stop(`${node} needs libraries that another machine may lack. Give --node one from nodejs.org.`);
}

/** @type {(folder: string, node: string) => void} */
function gather(folder, node) {
  for (const file of FILES)
    cpSync(join(root, file), join(folder, file), { recursive: true, dereference: true });
  const isWindows = process.platform === "win32";
  cpSync(node, join(folder, isWindows ? "node.exe" : "node"));
  const licence = ["LICENSE", "../LICENSE", "../share/doc/nodejs/LICENSE", "../share/doc/nodejs/copyright"]
    .map((place) => join(dirname(node), place))
    .find(existsSync);
  if (licence) cpSync(licence, join(folder, "NODE-LICENSE"));
  for (const command of ["selftest", "doctor"]) {
    const launcher = isWindows
      ? `@"%~dp0node.exe" "%~dp0dist\\cli.cjs" ${command} %*\r\n`
      : `#!/bin/sh\nhere=\${0%/*}\n[ "$here" = "$0" ] && here=.\nexec "$here/node" "$here/dist/cli.cjs" ${command} "$@"\n`;
    writeFileSync(join(folder, isWindows ? `${command}.cmd` : command), launcher, { mode: 0o755 });
  }
}

const { values } = parseArgs({ options: { output: { type: "string" }, node: { type: "string" } } });
const output = resolve(values.output ?? `${NAME}-${platform}.tar.gz`);
const node = realpathSync(values.node ?? process.execPath);
const missing = FILES.filter((file) => !existsSync(join(root, file)));
if (missing.length > 0) stop(`Run \`npm run setup\` first. These are missing: ${missing.join(", ")}`);
checkNode(node);

const stage = mkdtempSync(join(tmpdir(), `${NAME}-`));
try {
  gather(join(stage, NAME), node);
  execFileSync("tar", ["-czf", output, "-C", stage, ...readdirSync(stage)]);
} finally {
  rmSync(stage, { recursive: true, force: true });
}
const mebibytes = (statSync(output).size / 2 ** 20).toFixed(1);
if (statSync(output).size >= MAX_BYTES) stop(`${output} has ${mebibytes} MiB, and should stay under 60.`);
console.log(`${output}: ${mebibytes} MiB`);
