import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { useLanguage } from "./support";

const { errors } = useLanguage();

describe("current TypeScript passes", () => {
  test.each([
    [
      "using",
      "{ using a = { [Symbol.dispose]() {} }; await using b = { async [Symbol.asyncDispose]() {} }; }",
    ],
    ["a top-level using", "using handle = { [Symbol.dispose]() {} };"],
    ["new library methods", "[2, 1].toSorted().with(0, 3).findLast(Boolean); Object.groupBy([1], String);"],
    [
      "new globals",
      "Promise.withResolvers<number>(); await Array.fromAsync([1]); structuredClone(fetch.name);",
    ],
    ["iterator helpers and sets", "new Set([1]).union(new Set([2])).values().map((n) => n + 1).toArray();"],
    ["satisfies, const parameters, NoInfer", "(<const T,>(a: T, _: NoInfer<T>) => a)(1, 1) satisfies 1;"],
    ["generic typed arrays", "const bytes: Uint8Array<ArrayBuffer> = new Uint8Array(2);"],
    ["inferred predicates", '[1, "a"].filter((x) => typeof x === "string")[0].toUpperCase();'],
    ["the v flag", "/[\\p{L}--[a-z]]/v.test('A');"],
    ["for await", "for await (const n of (async function* () { yield 1; })()) n.toFixed();"],
    [
      "narrowing by a boolean",
      "((r: { ok: true; value: 1 } | { ok: false; error: 2 }) => (!r.ok ? r.error : r.value));",
    ],
    [
      "standard decorators",
      "const log = <F,>(f: F, _: ClassMethodDecoratorContext) => f; class A { @log m() {} accessor n = 1; }",
    ],
    [
      "legacy decorators",
      "const tag = (_: object, __: string, d: PropertyDescriptor) => d; class B { @tag m() {} }",
    ],
    [
      "plain JavaScript",
      "function add(a, b) { return a + b; } let seen = []; seen.push([1].find((n) => n) + 1);",
    ],
    ["exports", "export const e = 1; export function f() {} export { e as g }; export default e;"],
    ["Node's modules", 'import fs from "fs"; import * as os from "node:os"; fs.existsSync(os.tmpdir());'],
    ["CommonJS", 'const path = require("path"); exports.x = path.join(__dirname, __filename);'],
    ["an object as the value", "const one = 1;\n{ one, two: 2, three: 3 }"],
    ["a module that is not there yet", 'import { later } from "not-installed"; later();'],
    ["the kernel's globals", 'display.html((await prompt("Name?", { password: true })).trim());'],
  ])("%s", async (_, code) => expect(await errors(code)).toBe(""));
});

describe("types cross cells", () => {
  test("a wrong use is refused with its line, its text and a remedy", async () => {
    await errors("const rate = [0.1]; interface Row { id: number }");
    expect(await errors("// rows\nconst row: Row = { id: rate };")).toBe(
      [
        "TypeCheckError: the cell has 1 type error, so it was not run",
        "Error at line 2: Type 'number[]' is not assignable to type 'number'. (TS2322)",
        "    const row: Row = { id: rate };",
        "                       ~~",
        "To run cells in spite of type errors: %typecheck warn",
      ].join("\n"),
    );
  });

  test("a refused cell declares nothing", async () => {
    await errors("const refused: number = 'a';");
    expect(await errors("refused")).toContain("Cannot find name 'refused'");
  });

  test("a name takes the type of its last declaration", async () => {
    expect(await errors("const again = 3;", "class again { v = 'a' }", "new again().v.trim()")).toBe("");
    expect(await errors("function again() { return 1; }", "again().trim()")).toContain(
      "'trim' does not exist",
    );
  });

  test.each([
    ["a namespace", "namespace Units { export const kib = 1024; }", "Units.kib"],
    ["an enum", "enum Mode { Train }", "Mode.Train"],
    ["an export", "export const shared = 1;", "shared"],
    ["a pattern", "const { p, q: [r] } = { p: 1, q: [2] };", "(p + r)"],
    ["import equals", 'import system = require("os");', "system.uptime()"],
    ["a global", "declare global { var counter: number; }", "counter"],
    [
      "a type that cannot be named",
      "const hidden = (() => { class H { #a; b = 1; } return new H(); })();",
      "hidden.b",
    ],
  ])("%s outlives later cells", async (_, declaration, number) => {
    expect(await errors(declaration, "const between = 0;", "let between2;", `${number}.toFixed()`)).toBe("");
    expect(await errors(`${number}.trim()`)).toContain("'trim' does not exist");
  });

  test("names that get no declaration are still known", async () => {
    expect(
      await errors(
        "globalThis.loose = 1; for (var step = 0; step < 1; step++); const __odd = 1;",
        "loose + step + __odd",
      ),
    ).toBe("");
  });

  test("a declaration may read the value that it replaces", async () => {
    expect(await errors("const total = 1;", "const total = total + 1;")).toBe("");
    expect(await errors("const first = first + 1;")).toContain("used before its declaration");
  });

  test("a syntax error is left to the runner, and changes no type", async () => {
    expect(await errors("const kept = 1;", "const kept = 'a'; (", "kept.toFixed()")).toBe("");
  });

  test("a browser's globals are not there", async () => {
    expect(await errors('import * as tf from "@tensorflow/tfjs";', "document.title")).toContain("'document'");
  });
});

describe("imports are typed", () => {
  test("a local file, also after an edit", async () => {
    writeFileSync("helper.ts", "export const size = 1;");
    expect(await errors('import { size } from "./helper.ts"; size.toFixed();')).toBe("");
    writeFileSync("helper.ts", "export const size = 'large';");
    utimesSync("helper.ts", 1, 1);
    expect(await errors("size.toFixed();")).toContain("'toFixed' does not exist");
  });

  test("JSON", async () => {
    writeFileSync("config.json", '{ "epochs": 3 }');
    const code = 'import config from "./config.json" with { type: "json" }; config.epoch;';
    expect(await errors(code)).toContain("Did you mean 'epochs'?");
  });

  test("a package that was installed after its first import", async () => {
    const code = 'import { seed } from "fresh"; seed.trim();';
    expect(await errors(code)).toBe("");
    mkdirSync("node_modules/fresh", { recursive: true });
    writeFileSync("node_modules/fresh/package.json", '{ "type": "module", "exports": "./main.js" }');
    writeFileSync("node_modules/fresh/main.d.ts", "export const seed: number;");
    expect(await errors(code)).toContain("'trim' does not exist");
  });

  test("a @module cell, also when it is run again", async () => {
    const use = 'import { level } from "./memo"; level.toFixed();';
    expect(await errors("/** @module memo */\nexport const level = 1;", use)).toBe("");
    expect(await errors("/** @module memo */\nexport const level = 'a';", use)).toContain("'toFixed'");
    expect(await errors("/** @module other */\nexport const n: number = 'a';")).toContain("line 2");
  });
});

describe("code under magics", () => {
  test.each([
    "%device sim // practice\nconst m1 = 1\n%device sync on\n(m1).toFixed()",
    "// week 3\n%%profile --compare cpu,sim\nconst m2 = await Promise.resolve(1);",
    "%%profile --sweep batchSize=1,32\nconst m3 = { batchSize, twice: batchSize * 2 };",
    "%time const m4 = 1 // first\n%time const m4 = 2\n[m4].length",
    "%timeit -n 3 Math.sqrt(2) // root",
    "%profile on",
    "!echo it's here\n%npm install left-pad\n%time?",
    "%%time\r\nconst m5 = 1;\r\n{ m5, b: 2 }",
    "%unknown --option",
  ])("%j passes", async (code) => expect(await errors(code)).toBe(""));

  test("keeps its declarations and its line numbers", async () => {
    await errors("%time const timed = 1;");
    const said = await errors("%%time\n%timeit -n 1 timed\n%time timed.trim()");
    expect(said).toContain("line 3: Property 'trim' does not exist");
    expect(said).toContain("    %time timed.trim()\n                ~~~~");
  });

  test("a swept name hides an earlier variable of another type, in that cell alone", async () => {
    const sweep = "%%profile --sweep rows=1,64\nconst count = rows; new Float32Array(count * 2) // last";
    expect(await errors('const rows = ["a"];', sweep, "rows.join()")).toBe("");
    expect(await errors("rows.toFixed()")).toContain("'toFixed' does not exist");
    expect(await errors("%%profile --sweep rows=1,64\n(rows * 2).trim()")).toContain("line 2");
  });

  test("%timeit keeps no declaration", async () => {
    expect(await errors("const outer = 1;", "%%timeit\nconst outer = 'a';", "outer.toFixed()")).toBe("");
  });
});
