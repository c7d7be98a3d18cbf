import { beforeAll, expect, test } from "vitest";
import { useLanguage } from "./support";

const { errors, matches, inspect } = useLanguage();

beforeAll(async () => {
  const prelude = `import * as tf from "@tensorflow/tfjs"; import * as lab from "devicelab";
const x = tf.ones([2]), loops = 3;`;
  expect(await errors(prelude)).toBe("");
});

test("timing magics in any place pass, and their values have types", async () => {
  const cell = `const t = %timeit -o -n {loops * 2} await x.data() // why
const y = %time x.add(1);
function f(side: number) {
  %time const area = side * side
  if (area > 1)
    %time [area].map(Math.sqrt)
  else
    %timeit -r {side} area + 1
  return %time area
}`;
  const setup =
    '%%timeit -n 1 import { sep } from "node:path"; const values = [1]\n[values.length, sep].join()';
  expect(await errors(cell, setup)).toBe("");
  expect(await matches("t.aver")).toEqual(["average"]);
  expect(await matches("y.matM")).toEqual(["matMul"]);
  expect(await errors("values")).toContain("Cannot find name 'values'");
});

test.each([
  [
    "for (const side of [2]) {\n  %time side.nothing\n}",
    "line 2",
    "    %time side.nothing\n               ~~~~~~~",
  ],
  ["const u = %timeit -o x.nothing", "line 1", `\n${" ".repeat(27)}~~~~~~~`],
  ["%timeit -n {loops.nothing} 1", "line 1", `\n${" ".repeat(22)}~~~~~~~`],
  ["%%timeit const a = 1\na.nothing", "line 2", "\n      ~~~~~~~"],
])("a type error in %j is marked where it is", async (code, line, marks) => {
  const text = await errors(code);
  expect(text).toContain(line);
  expect(text).toContain(marks);
});

test.each([
  ["for (const side of [2]) {\n  %time side.toFi‸\n}", "toFixed"],
  ["const u = %timeit -o x.matM", "matMul"],
  ["const u = %timeit -", "-o"],
  ["%timeit -n {loo‸} 1", "loops"],
  ["%timeit -n {2 * loo", "loops"],
  ["%%timeit const values = [1]\nvalues.inde", "indexOf"],
])("%j completes", async (code, match) => {
  expect(await matches(code)).toContain(match);
});

// Several lines share a cell, because each check takes a while.
test.each([
  {
    "datasets.mnist()": 'import { datasets } from "devicelab"',
    "let options: BatchOptions": 'import { BatchOptions } from "devicelab"',
    "tf.train.sgd(1).minimize(x.sum<tf.Scalar>())": "Give it a function",
    "x.assign(x)": "tf.variable(",
    'tf.layers.dense({ units: 1, activation: "silu" })': '"swish"',
  },
  {
    "lab.datasets.mnist().train": "Put await before",
    "lab.batches({ x: x.array() })": "Put await before",
    "x.sum().array() * 2": "Put await before",
    "tf.tensor(x.data())": "Put await before",
  },
])("the type errors of slips have remedies (%#)", async (remedies) => {
  const problems = (await errors(Object.keys(remedies).join(";\n"))).split("Error at line").slice(1);
  expect(problems).toEqual(Object.values(remedies).map((remedy) => expect.stringContaining(remedy)));
});

test.each([
  ["lab.batches(", /Options:\n {2}batchSize\?: number\n {6}Rows in a batch[^]*shuffle\?[^]*labels\?/],
  ["lab.batches({ x }, ‸)", /prefetch\?: number/],
  ["lab.datasets.mnist(", /train\?: number/],
  ["lab.attention(", /causal\?: boolean/],
  ["lab.compile(", /xla\?: boolean/],
  ["tf.layers.dense(", /Options in args:\n {2}units: number/],
  ["tf.sequential().fit(", /epochs\?: number/],
  ["function f({ rate = 1 }: { rate?: number }) {}\nf(", /Options:\n {2}rate\?: number/],
])("help on %j lists its options", async (code, options) => {
  expect(await inspect(code)).toMatch(options);
});

test.each(["tf.matMul(", "Math.max(", "new Date("])("help on %s lists none", async (code) => {
  expect(await inspect(code)).not.toContain("Options");
});
