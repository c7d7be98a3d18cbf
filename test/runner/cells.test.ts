import { expect, test } from "vitest";
import { shareKernel } from "../support/shared-kernel";

const kernel = shareKernel();

async function valueOf(...cells: string[]) {
  let result;
  for (const code of cells) {
    result = await kernel.run(code);
    expect(result.error, result.text).toBeUndefined();
  }
  return result.value;
}

test.each([
  [
    "anything can be declared again, as anything",
    [
      "const r = 3; class Box { v = 1 }",
      "function r() { return 'f' }; let Box = 2",
      "class r {}; var Box; [r.name, Box]",
    ],
    "[ 'r', 2 ]",
  ],
  [
    "an enum with a $ in its name is replaced",
    ["enum $E { A }", "enum $E { B }", "Object.keys($E)"],
    "[ '0', 'B' ]",
  ],
  ["an enum replaces the old one", ["enum E { A }", "enum E { B }", "Object.keys(E)"], "[ '0', 'B' ]"],
  [
    "a cell that awaits keeps and hoists its declarations",
    [
      "const { lo, hi } = await Promise.resolve({ lo: 2, hi: 9 });\nconst w = gap();\nfunction gap(): number { return hi - lo; }",
      "[w, gap()]",
    ],
    "[ 7, 7 ]",
  ],
  [
    "cells share bindings",
    ["let count = 0; function bump() { return ++count }", "count = 10; [bump(), { count }]"],
    "[ 11, { count: 11 } ]",
  ],
  [
    "a function follows a later redefinition",
    [
      "function one() { return 1 }; function call() { return one() }",
      "function one() { return 2 }",
      "call()",
    ],
    "2",
  ],
  [
    "a variable may have a global's name",
    ["const process = (n) => n + 1, Buffer = 3, display = 4", "console.log(1); process(Buffer) + display"],
    "8",
  ],
  ["an object literal is a value", ["{ epochs: 6 * 7 }"], "{ epochs: 42 }"],
  ["a type argument is no comparison", ["const id = (n) => n, T = 1", "id<T>(5)"], "5"],
  ["a promise is shown, not awaited", ["new Promise(() => {})"], "Promise { <pending> }"],
  ["a declaration has no value", ["const quiet = 1"], undefined],
  ["bigint", ["BigInt64Array.of(2n ** 62n + 1n)[0]"], "4611686018427387905n"],
  [
    "for await",
    [
      "async function* g() { yield 2; yield 1 }\nconst got: number[] = [];\nfor await (const n of g()) got.push(n);\ngot.toSorted()",
    ],
    "[ 1, 2 ]",
  ],
  [
    "using",
    [
      "const order = [];\nusing file = { [Symbol.dispose]: () => order.push('closed') };\norder.push('body');\norder",
    ],
    "[ 'body', 'closed' ]",
  ],
  [
    "standard decorators, in two cells",
    [
      "const twice = (_, context: ClassFieldDecoratorContext) => (n) => n * 2; class P { @twice n = 1 }",
      "class Q { @twice @twice n = 1 }",
      "[new P().n, new Q().n]",
    ],
    "[ 2, 4 ]",
  ],
  [
    "experimental decorators",
    [
      "function loud(_, key, descriptor: PropertyDescriptor) { descriptor.value = () => key + '!' }",
      "class R { @loud hi() {} }; new R().hi()",
    ],
    "'hi!'",
  ],
  [
    "export",
    [
      "export const x1 = 1; export function f1() { return 2 }; export { x1 as y }; export default class D {}",
      "[x1, f1(), D.name]",
    ],
    "[ 1, 2, 'D' ]",
  ],
  [
    "CommonJS names",
    ["[require('path').basename(__dirname), module.exports === exports, import.meta.dirname === __dirname]"],
    "[ 'notebooks', true, true ]",
  ],
  [
    "a function's text is as written",
    ["String(async (a) => (b) => f(a, b))"],
    "'async (a) => (b) => f(a, b)'",
  ],
  ["CRLF and tabs", ["%typecheck\toff  \r\nconst crlf = `a\r\nb`;\r\ncrlf"], "'a\\nb'"],
  ["a line of % in a template", ["`a\n%device cuda\n%%profile`.length"], "24"],
  [
    "a function's text runs elsewhere",
    [
      "const sum = (n: number) => { let s = 0; for (let i = 0; i < n; i++) s += Math.abs(i); return s }",
      "require('vm').runInNewContext(`(${sum})(4)`)",
    ],
    "6",
  ],
])("%s", async (_, cells, expected) => {
  expect(await valueOf(...cells)).toBe(expected);
});

test("declarations before a throw are kept, and those after it are not made", async () => {
  await kernel.run("const old = 1");
  await kernel.run("const early = 1; const old = null.x; const never = 2");
  expect(await valueOf("[early, old, typeof never]")).toBe("[ 1, 1, 'undefined' ]");
});

test("a large cell of pasted markup and data runs", async () => {
  const markup = `${"<&".repeat(400)}\n% {\n`.repeat(300);
  const code = `const page = \`${markup}\`\nconst rows = [${"1,".repeat(100_000)}]\npage.length + rows.length`;
  expect(await valueOf(code)).toBe(String(markup.length + 100_000));
});

test("a constant stays constant", async () => {
  await kernel.run("const fixed = 1");
  expect((await kernel.run("fixed = 2")).error.evalue).toMatch(/^fixed is a constant/);
});

test("a traceback shows the source of each cell's line, and nothing of the kernel", async () => {
  const first = await kernel.run(
    "interface Row {\n  id: number;\n}\nfunction check(rows: Row[]) {\n  throw new RangeError('rows=' + rows.length);\n}",
  );
  const cell = first.reply.execution_count;
  const { text, error } = await kernel.run("await 0;\n[1].map(() =>\n  check([]));");
  expect(error).toMatchObject({ ename: "RangeError", evalue: "rows=0" });
  expect(text.split("\n")).toEqual([
    "RangeError: rows=0",
    `  at cell ${cell}, line 5, in check`,
    "    throw new RangeError('rows=' + rows.length);",
    `  at cell ${cell + 1}, line 3`,
    "    check([]));",
    `  at cell ${cell + 1}, line 2`,
    "    [1].map(() =>",
    "",
  ]);
});

test.each([
  ["\nthrow 5", /Uncaught: 5\n {2}at cell \d+, line 2/],
  ["\nawait require('fs/promises').readFile('none')", /ENOENT[^]*line 2/],
  ["throw new Error('outer', { cause: new TypeError('inner') })", /outer[^]*Caused by TypeError: inner/],
  ["class Diverged extends Error {}\nthrow new Diverged('x')", /^Diverged: x/],
  ["throw new Proxy({}, { getPrototypeOf() { throw 1 } })", /cannot be shown/],
  [
    "function deep() { deep() }\ndeep()",
    /^RangeError.*\n.*line 1, in deep\n.*\n$|^RangeError.*\n.*line 1, in deep\n.*\n.*line 2\n/,
  ],
  ["console.log('no');\nconst é = 1 +* 2", /^SyntaxError.*\n.*line 2\n {4}const é = 1 \+\* 2\n {17}\^\n$/],
  ["const learningRate = 1; learningrate", /Did you mean learningRate\?/],
  ["tf.ones([1])", /import \* as tf/],
  ["console.log(“hi”)", /curly quote/],
  ["if (true) {\n  %lsmagic\n}", /Only %time and %timeit may be in a block[^]*line 2/],
  ["const window = {}; window.open()", /^TypeError: window.open is not a function/],
])("%j is explained", async (code, pattern) => {
  const { status, text } = await kernel.run(code);
  expect(status).toBe("error");
  expect(text).toMatch(pattern);
});

test("a caught error's stack has true lines too", async () => {
  expect(await valueOf("type A = 1;\n\ntype B = 2;\nnew Error().stack!.split('\\n')[1]")).toMatch(
    /In\[\d+\]:4:1/,
  );
});

test("a stray rejection and a throw in a timer are shown and end nothing", async () => {
  await kernel.run("const alive = 17");
  const rejected = await kernel.run("void Promise.reject(new Error('nobody listens'))");
  expect([rejected.status, rejected.stderr]).toEqual([
    "ok",
    expect.stringMatching(/nobody listens\n.*line 1/),
  ]);
  const thrown = await kernel.run(
    "await new Promise((done) => setTimeout(() => { setImmediate(done); throw new Error('late') })); alive",
  );
  expect([thrown.value, thrown.stderr]).toEqual(["17", expect.stringContaining("Error: late")]);
});

test.each(["Math.abs(-7); void 0", "const n: number = 1;\nMath.abs(-7);\nundefined;"])(
  "%j has no value",
  async (code) => {
    expect(await valueOf(`let typed: unknown; ${code}`)).toBeUndefined();
  },
);

test("a last value that only mentions undefined is shown", async () => {
  expect(await valueOf("const n: number = 1;\n(n as unknown) !== undefined")).toBe("true");
});

test("a cell is the main module", async () => {
  expect(await valueOf("require.main === module")).toBe("true");
});

test("a sum of 3,000 terms runs, with or without types", async () => {
  const sum = Array(3000).fill("one").join(" + ");
  expect(await valueOf(`const one = 1; ${sum}`)).toBe("3000");
  expect(await valueOf(`const total: number = ${sum}; total`)).toBe("3000");
});

test.each([
  ["sum", Array(50_000).fill("Math.PI").join(" + ")],
  ["chain", `"a"${".trim()".repeat(10_000)}`],
  ["nesting", "[".repeat(5000) + "]".repeat(5000)],
])("a %s that is too large to compile is an error with a remedy", async (_, code) => {
  expect((await kernel.run(code)).error.evalue).toContain("Split it into several statements");
});

test("debugger gets a note with its line, in a cell and in a file", async () => {
  const { text, value } = await kernel.run("1;\nif (true) debugger;\n2");
  expect([text, value]).toEqual([
    expect.stringMatching(/Note: `debugger` at cell \d+, line 2 does not pause/),
    "2",
  ]);
  const load = 'require("fs").writeFileSync("paused.ts", "type A = 1;\\ndebugger");\nimport "./paused";';
  expect((await kernel.run(load)).text).toContain("paused.ts:2 does not pause");
});
