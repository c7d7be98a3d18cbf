import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { shareKernel } from "../support/shared-kernel";

const kernel = shareKernel();

function write(files: Record<string, string | object>) {
  for (const [name, text] of Object.entries(files)) {
    const path = join(kernel.cwd, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof text === "string" ? text : JSON.stringify(text));
  }
}

const textOf = async (code: string) => (await kernel.run(code)).text.trim();

test("Node's modules import in every form", async () => {
  const code = `import fs, { existsSync as has } from "fs"; import * as path from "node:path"; import os = require("os");
    [has === fs.existsSync, path.posix.sep, typeof os.cpus, (await import("util")).default === require("util")]`;
  expect(await textOf(code)).toBe("[ true, '/', 'function', true ]");
});

test("an import may follow its first use", async () => {
  expect(await textOf('const early = basename("a/b");\nimport { basename } from "path";\nearly')).toBe("'b'");
});

test("a missing package says how to install it, and loads once it is there", async () => {
  expect(await textOf('\nimport { seed } from "@lab/only-esm/seed"')).toMatch(
    /%npm install @lab\/only-esm\n.*line 2/,
  );
  expect(await textOf('require("plain")')).toContain("%npm install plain");
  write({
    "node_modules/@lab/only-esm/package.json": {
      type: "module",
      exports: { "./seed": { import: "./s.js" } },
    },
    "node_modules/@lab/only-esm/s.js":
      "export let seed = await Promise.resolve(21); export default () => seed++;",
    "node_modules/plain/package.json": { main: "lib.js" },
    "node_modules/plain/lib.js": "module.exports = Object.assign(() => 1, { ['com' + 'puted']: 2 });",
  });
  expect(await textOf('import bump, { seed } from "@lab/only-esm/seed"; bump(); seed')).toBe("22");
  expect(await textOf('import plain, { computed } from "plain"; plain() + computed')).toBe("3");
});

test("a name that a module lacks is an error only if it is used as a value", async () => {
  expect(await textOf('import { ParsedPath, posix } from "path"; let parsed: ParsedPath; posix.sep')).toBe(
    "'/'",
  );
  await kernel.run('import { extnam } from "path"');
  expect(await textOf("extnam()")).toContain('"path" has no export named extnam. Did you mean extname?');
  expect(await textOf('import { basname } from "path"; basname("a")')).toContain("Did you mean basename?");
});

test("local files load by any usual name, from any folder", async () => {
  write({
    "../up.ts": "export const triple = (n: number): number => n * 3; export interface Row {}",
    "lib/index.ts":
      'export { triple, Row } from "../../up.js"; export { default as bump } from "@lab/only-esm/seed";',
    "data.json": { rows: 4 },
    "old.cjs": "exports.here = require('path').basename(__filename)",
    "new.mjs":
      "#!/usr/bin/env node\nconst __dirname = 1; export default async () => (await import('./data.json')).rows; export const url = import.meta.url",
  });
  const code = `import { triple, bump } from "./lib"; import data from "./data.json" with { type: "json" };
    import { here } from "./old.cjs"; import rows, { url } from "./new.mjs";
    [triple(data.rows), typeof bump, here, await rows(), url.endsWith("/new.mjs"), require("../up").triple === triple]`;
  expect(await textOf(code)).toBe("[ 12, 'function', 'old.cjs', 4, true, true ]");
});

test("an edit reloads the file and its importers, and leaves the rest alone", async () => {
  write({ "rate.ts": "export default 1", "state.ts": "export const state = { loads: 0 }" });
  write({
    "top.ts":
      'import rate from "./rate"; import { state } from "./state"; export const both = [rate, ++state.loads]',
  });
  const code = 'import { both } from "./top"; both';
  expect([await textOf(code), await textOf(code)]).toEqual(["[ 1, 1 ]", "[ 1, 1 ]"]);
  write({ "rate.ts": "export default 2" });
  expect(await textOf(code)).toBe("[ 2, 2 ]");
});

test("files may import each other, and await at the top level", async () => {
  write({
    "even.ts": 'import { odd } from "./odd"; export const even = (n: number) => n === 0 || odd(n - 1)',
    "odd.ts": 'import { even } from "./even"; export const odd = (n: number) => n !== 0 && even(n - 1)',
    "waits.ts":
      'import { even } from "./even"; import data from "./data.json"; export default await even(data.rows)',
    "uses.ts": 'import answer from "./waits"; export const twice = [answer, answer]',
  });
  expect(await textOf('import { twice } from "./uses"; twice')).toBe("[ true, true ]");
  write({ "data.json": { rows: 5 } });
  expect(await textOf('import { twice } from "./uses"; twice')).toBe("[ false, false ]");
});

test("an error in a file names that file's line, and a fixed file loads", async () => {
  write({
    "bad.ts": "type A = 1;\n\nthrow new Error('at load');",
    "typo.ts": "\nconst = 1",
    "bad.json": "{",
  });
  expect(await textOf('import "./bad"')).toMatch(
    /at bad.ts:3\n {4}throw new Error\('at load'\);\n {2}at cell/,
  );
  expect(await textOf('import "./typo"')).toMatch(/^SyntaxError.*\n {2}at typo.ts:2\n {4}const = 1/);
  expect(await textOf('import "./bad.json"')).toContain("bad.json is not valid JSON");
  expect(await textOf('import "./absent"')).toMatch(/^ModuleNotFoundError.*absent/);
  expect(await textOf('import "typo"')).toContain('Did you mean "./typo"?');
  write({ "bad.ts": "console.log('fixed')" });
  expect(await textOf('import "./bad"')).toBe("fixed");
});

test("an error in a folder with brackets in its name keeps its line", async () => {
  write({ "labs (1)/bad.ts": "\nthrow new Error('at load');" });
  expect(await textOf('import "./labs (1)/bad"')).toContain(`at ${join("labs (1)", "bad.ts")}:2\n`);
});

test("packages and files get the cell's own tfjs and devicelab", async () => {
  const both =
    'import { add } from "@tensorflow/tfjs-core"; import { display } from "devicelab"; export default [add, display]';
  write({
    "node_modules/cjs/index.js":
      'module.exports = [require("@tensorflow/tfjs-node").add, require("devicelab").display]',
    "node_modules/cjs/node_modules/@tensorflow/tfjs-node/index.js": "throw new Error('a second tfjs')",
    "node_modules/esm/package.json": { type: "module", exports: "./index.js" },
    "node_modules/esm/index.js": both,
    "both.ts": both,
  });
  const code = `import * as tf from "@tensorflow/tfjs"; import a from "cjs"; import b from "esm"; import c from "./both";
    [a, b, c].map(([add, show]) => add === tf.add && show === display)`;
  expect(await textOf(code)).toBe("[ true, true, true ]");
});

test("a tslab module cell is imported, not run, and running it again reloads it", async () => {
  expect(await textOf("/** @module mylib */\nconsole.log('loaded'); export const n: number = 1")).toBe("");
  expect(await textOf('import { n } from "./mylib"; n')).toBe("loaded\n1");
  await kernel.run("/**\n * @module mylib\n */\nexport const n = 2");
  expect(await textOf('import { n } from "./mylib"; n')).toBe("2");
});
