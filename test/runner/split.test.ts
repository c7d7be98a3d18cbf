import fc from "fast-check";
import ts from "typescript";
import { expect, test } from "vitest";
import { checkCompleteness } from "../../kernel/runner/completeness";
import { wrapObjectLiteral } from "../../kernel/runner/object-literal";
import { replaceDirectives, splitCell } from "../../kernel/runner/split";

const SEED = { seed: 20260101, numRuns: 300 };
const known = new Set(["device", "time", "ok", "Number"]);
const split = (source: string) => splitCell(source, (word) => known.has(word));
const found = (source: string) => split(source).map(({ kind, name, rest }) => `${kind} ${name}${rest}`);

const lookalike = fc.constantFrom("%device cuda", "%%profile", "  %time f()", "!ls -l", "%memory", "%");
const operand = fc.constantFrom("device", "time", " device", "2", "(3)", "time.length", "device - 1");
/** Valid TypeScript in which a line starts with % or !. */
const statement = fc.oneof(
  lookalike.map((line) => `text = \`a\n${line}\nb\`;`),
  lookalike.map((line) => `text = \`\${\`\n${line}\n\`}\`;`),
  lookalike.map((line) => `/* note\n${line}\n*/`),
  lookalike.map((line) => `text = "a\\\n${line}";`),
  lookalike.map((line) => `text = /[\`"]/.source + \`\n${line}\n\`;`),
  lookalike.map((line) => `{ type T = \`\n${line}\n\`; }`),
  operand.map((word) => `rest = (17\n%${word});`),
  operand.map((word) => `rest = 17\n%${word};`),
  operand.map((word) => `rest = f<number>(17) as number // why\n  %${word}\n;`),
  operand.map((word) => `rest = [1,\n2\n%${word}];`),
  operand.map((word) => `if (ok) {\n  rest = 5\n  %${word}\n}`),
  fc.constantFrom(
    "rest\n%= 2;",
    "rest = (n: number) => 10\n%n\n;",
    "rest = 7\n%time ?\n1 : 2;",
    "rest = 7\n%later();\nfunction later() { return 2; }",
    "rest = ok &&\n!missing;",
    "!ok;",
    "!!ok;",
    "!(ok);",
    "!Number.isNaN(1);",
    "!await ok;",
    "!/a/.test('a');",
    "// it's `quoted",
    "",
  ),
);
const program = fc.array(statement, { maxLength: 6 }).map((lines) => lines.join("\n"));

test("valid TypeScript is never taken for a magic", () => {
  fc.assert(
    fc.property(program, (source) => {
      expect(
        ts.createSourceFile("cell.ts", `${source}\nexport {}`, ts.ScriptTarget.Latest).parseDiagnostics,
      ).toEqual([]);
      expect(split(source)).toEqual([]);
    }),
    SEED,
  );
});

test("a magic between any statements is found on its line, and replacing it moves no line", () => {
  const magic = fc.constantFrom("%device sim", "\t%time f() // why", "%memory", "!ls -l");
  const newline = fc.constantFrom("\n", "\r\n");
  fc.assert(
    fc.property(program, magic, program, newline, (before, line, after, eol) => {
      const source = [before, line, after].join("\n").replaceAll("\n", eol);
      const directives = split(source);
      expect(directives.map(({ start, end }) => source.slice(start, end))).toEqual([line]);
      expect(directives[0].line).toBe(before.split("\n").length + 1);
      expect(replaceDirectives(source, directives, () => ";")).toBe(
        [before, ";", after].join("\n").replaceAll("\n", eol),
      );
    }),
    SEED,
  );
});

test("any text can be split", () => {
  const piece = fc.constantFrom(..."%!`'\"/*\\{}()\n\n $a?", "${", "%%", "=>");
  fc.assert(
    fc.property(fc.string({ unit: piece, maxLength: 30 }), (source) => {
      for (const { start, end } of split(source)) expect(source.slice(start, end)).toMatch(/^\s*[%!].*$/);
    }),
    SEED,
  );
});

test.each([
  ["const n = 1\n%memory", ["line memory"]],
  ["const n = 1\n%device sim", ["line device sim"]],
  ["const n = 1;\n%device", ["line device"]],
  ["const n = 1\n%time n + 1", ["line time n + 1"]],
  ["const n = 1\n%memory?", ["line memory?"]],
  ["const memory = 1\n%memory", []],
  ["const { ls } = {};\n!ls", []],
  ["// import the data\n!wget data.zip", ["shell wget data.zip"]],
  ["// import it with wget\n!wget x\nimport y from 'y'", ["shell wget x"]],
  ["// import the model\nconst n = 1\n%memory", ["line memory"]],
  ["!ready\nimport {\n  a,\n  ready,\n} from './state'", []],
  [
    "!./run.sh\n!/usr/bin/env\n!nvidia-smi -L",
    ["shell ./run.sh", "shell /usr/bin/env", "shell nvidia-smi -L"],
  ],
  ["// week 3\n\n%%profile --ops\n%%time", ["cell profile --ops", "cell time"]],
  ["\u00a0%device\u00a0sim", ["line device\u00a0sim"]],
])("splits %j", (source, expected) => {
  expect(found(source)).toEqual(expected);
});

test.each(["{ a: 1 }", "{ a, ...b };", "// why\n{ a: 1, b() {} } // so", "const a = 1\n{\n  a,\n}", "{}"])(
  "%j ends in an object",
  (source) => {
    expect(wrapObjectLiteral(source)).toMatch(/;\(\{[^]*\}\)/);
  },
);

test.each([
  "{ const a = 1; }",
  "{ a = 1 }",
  "{ f() }",
  "if (a)\n{ b }",
  "function f()\n{ b }",
  "{ if (a) {} }",
  "class A\n{}",
  "`\n{ a }` // }",
])("%j ends in a block", (source) => {
  expect(wrapObjectLiteral(source)).toBe(source);
});

test.each([
  ["const a: number = 1", "complete"],
  ["%device sim", "complete"],
  ["tf.add?", "complete"],
  ["{ a: 1, b: 2 }", "complete"],
  ["%%time\nf()\n", "complete"],
  ["%%time\nf()", "incomplete"],
  ["function f() {", "incomplete"],
  ["1 +", "incomplete"],
  ["`open", "incomplete"],
  ["/* open", "incomplete"],
  ["try { f() }", "incomplete"],
  ["const = 3", "invalid"],
  ["a b c", "invalid"],
  ["'open", "invalid"],
])("%j is %s", (source, status) => {
  expect(checkCompleteness(source).status).toBe(status);
});

const block = fc.constantFrom(
  ["for (const side of sides) {", "}"],
  ["async function g(a: number) {", "}"],
  ["run(async () => {", "});"],
  ["class A { async m() {", "} }"],
  ["switch (a) { case 1:", "}"],
  ["text = `${(async () => {", "})()}`;"],
);

test("valid TypeScript inside a block is never taken for a magic", () => {
  const text = fc.constantFrom(
    'text = "a = %time f()";',
    "// const t = %timeit -o f()",
    "rest = 1; // t = %time f()",
    "/* return %time f() */",
    "text = `t = %time f()`;",
    "text = /a= %time b/;",
    "const timeit = 2;\nrest = 7\n%timeit -1;",
    "{ rest = 7\n%timeit + 1; }",
    "rest = ((timeit) => { return 7\n%timeit })(2);",
  );
  fc.assert(
    fc.property(block, program, text, ([open, close], code, line) => {
      expect(split([open, code, line, close, line].join("\n"))).toEqual([]);
    }),
    SEED,
  );
});

test("a timing magic is found between any statements of a block, and so is a magic after the block", () => {
  const magic = fc.constantFrom(["  ", "%time f()"], ["", "%timeit -n 2 f() // why"], ["y = ", "%time [1]"]);
  const sequence = fc.tuple(block, program, magic, program, magic);
  fc.assert(
    fc.property(sequence, ([[open, close], before, first, between, second]) => {
      const source = [open, before, first.join(""), between, second.join(""), close, "%memory"].join("\n");
      expect(
        split(source).map(({ start, end, inline }) => [source.slice(start, end).trim(), !!inline]),
      ).toEqual([
        [first[1], true],
        [second[1], true],
        ["%memory", false],
      ]);
    }),
    { ...SEED, numRuns: 100 },
  );
});

test.each([
  ["for (const a of b) {\n  %time f(a)", "incomplete"],
  ["for (const a of b) {\n  %time f(a)\n}", "complete"],
  ["const t = %timeit -o f()", "complete"],
])("%j is %s", (source, status) => {
  expect(checkCompleteness(source).status).toBe(status);
});
