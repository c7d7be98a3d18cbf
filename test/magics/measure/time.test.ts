import { expect, test } from "vitest";
import { useProfilingKernel } from "../../support/profile";

const { run, read } = useProfilingKernel();

const UNITS = { ns: 1e-6, µs: 1e-3, ms: 1, s: 1e3 };
const figure = (text: string, name: string): number => {
  const [, value, unit] = new RegExp(`${name} ([\\d.]+) (\\S?s)`).exec(text)!;
  return Number(value) * UNITS[unit];
};

test("%time keeps declarations and the last value", async () => {
  const { text, value, stderr } = await run("%%time\nconst half = await Promise.resolve(21);\nhalf * 2");
  expect([value, stderr, await read("half")]).toEqual(["42", "", 21]);
  expect(text).toMatch(/^CPU times: user .*\nWall time: /);
});

test("%time says when it has timed only the making of a promise", async () => {
  const work = "new Promise((done) => setTimeout(done, 5))";
  expect((await run(`%time ${work}`)).text).toContain("not in these times. Put await before it.");
  expect((await run(`%time await ${work}`)).text).not.toContain("promise");
});

test.each([
  ["%time", 1],
  ["%timeit -n 1 -r 3", 3],
])("%s waits for the device, and shows the launch apart", async (magic, calls) => {
  await run("%device sim\nconst m = tf.fill([1024, 1024], 0.5);");
  const { text, profile } = await run(`%%profile\n${magic} m.matMul(m).dispose()`);
  expect(text).toContain("sim:0 (simulated): launch");
  expect(profile.ops).toMatchObject([{ name: "BatchMatMul", calls }]);
  const [launch, total] = ["launch", "total"].map((name) => figure(text, name));
  // The op ran inside the total, which is printed to three digits.
  expect(1.01 * total).toBeGreaterThan(profile.ops[0].ms! / calls);
  expect(launch).toBeLessThanOrEqual(total);
});

test("%timeit runs exactly the loops asked for, and keeps no declaration", async () => {
  await run("let calls = 0;");
  const { text } = await run("%%timeit -n 4 -r 3\nconst local = await Promise.resolve(1);\ncalls += local;");
  expect(text).toMatch(/± .* per loop \(mean ± std\. dev\. of 3 runs, 4 loops each\)/);
  expect(await read("[calls, typeof local]")).toEqual([12, "undefined"]);
});

test.each([
  [1, 200],
  [30, 10],
  [200, 1],
])("for code that takes %i ms, %%timeit chooses %i loops, to fill 0.2 s", async (ms, loops) => {
  const { text } = await run(`clock.freeze();\n%timeit -r 1 clock.skip(${ms})\nclock.freeze(false);`);
  expect(text).toMatch(new RegExp(`^${ms}(\\.0+)? ms ± .* of 1 run, ${loops} loops? each`));
});

test.each([
  "x.add(x)",
  "await x.add(x).data()",
  "tf.sequential({ layers: [tf.layers.dense({ units: 100, inputShape: [100] })] })",
])("timeit frees what each loop of %s makes", async (code) => {
  await run("const x = tf.fill([100_000], 1);");
  const before = await read("lab.memoryAllocated()");
  await run(`%timeit -n 20 -r 2 ${code}`);
  expect(await read("lab.memoryAllocated()")).toBe(before);
});

test("%timeit spares a tensor that is assigned to a notebook variable", async () => {
  await run("let state = tf.zeros([1000]);");
  const before = await read("lab.memoryAllocated()");
  await run("%timeit -n 10 -r 3 state = state.add(1)");
  expect(await read("[lab.memoryAllocated(), state.dataSync()[0]]")).toEqual([before + 4000, 30]);
});

test("after %timeit fails or is interrupted, its scope is closed", async () => {
  await run('%timeit tf.ones([4]); throw new Error("broken")', "error");
  await run('%timeit -n 1e9 tf.ones([4]); console.log("going")', "error", { interruptAfter: /^going/ });
  expect(await read("tf.engine().state.scopeStack.length")).toBe(0);
});

test.each(["%timeit -n 0 1", "%timeit -n 1.5 1", "%timeit -r many 1", "%timeit", "%time", "%profile"])(
  "%s is refused",
  async (code) => {
    expect((await run(code, "error")).error.ename).toBe("UsageError");
  },
);

test("%timeit -o gives IPython's fields in seconds, and -q prints nothing", async () => {
  const { text } = await run(`let ms = 0;
clock.freeze();
const t = %timeit -oq -n 1 -r 3 clock.skip(ms += 10)
clock.freeze(false);`);
  const close = (value: number) => expect.closeTo(value, 6);
  expect(text).toBe("");
  expect(await read("t")).toEqual({
    ...{ loops: 1, repeat: 3, average: close(0.02), stdev: close(Math.sqrt(2 / 3) / 100) },
    ...{ best: close(0.01), worst: close(0.03), launch: close(0.02), modelled: [] },
    timings: [0.01, 0.02, 0.03].map(close),
    all_runs: [0.01, 0.02, 0.03].map(close),
  });
  expect((await run("%timeit -o -n 2 -r 1 1")).value).toMatch(/^<TimeitResult : .* 2 loops each\)>$/);
  expect((await run("%timeit -n 2 -r 1 1")).value).toBeUndefined();
});

test("an {expression} in an argument has its value when the line runs", async () => {
  const { text } = await run(`const loops = 2, name = "sim";
%timeit -r {Math.max(1, loops - 5)} -n{loops * 3} { Math.sqrt(2) }
for (const n of [4, 5]) {
  %timeit -n={n} -r 1 n
}
%device {name}`);
  expect(text.match(/\d+ runs?, \d+ loops/g)).toEqual(["1 run, 6 loops", "1 run, 4 loops", "1 run, 5 loops"]);
  expect(await read("lab.currentDevice()")).toBe("sim:0");
});

test("set-up comes before each run, is not timed, and only the body sees its names", async () => {
  await run('const seen = [], count = "outer", outerCount = () => count;');
  const { text } = await run(`%%timeit -n 2 -r 2 let count: number = 0; clock.freeze(); clock.skip(500) // why
seen.push(count++, outerCount());
clock.skip(3);`);
  await run("clock.freeze(false)");
  expect(text).toMatch(/^3(\.0+)? ms ± /);
  expect(await read("[seen.join(), count]")).toEqual(["0,outer,1,outer,0,outer,1,outer", "outer"]);
});

test.each([
  ["let state = tf.ones([1000])", "state = state.add(1)"],
  [
    "const net = tf.sequential({ layers: [tf.layers.dense({ units: 9, inputShape: [9] })] })",
    "net.predict(tf.ones([1, 9]))",
  ],
  ['import { sep } from "node:path"; const a = tf.ones([9])', "%time a.add(sep.length)"],
])("the tensors of the set-up %s last for a run, and no longer", async (setup, body) => {
  const before = await read("lab.memoryAllocated()");
  await run(`%%timeit -n 3 -r 2 ${setup}\n${body}`);
  expect(await read("lab.memoryAllocated()")).toBe(before);
});

test("%time runs in place: in loops, in functions, and as a value", async () => {
  const { text } = await run(`const results = [];
for (const side of [2, 3])
  %time results.push(side) // why
function double(a: number) {
  %time const b = a * 2
  if (b > 100)
    %time results.push("no"); results.push("no")
  else results.push(b);
  return %time b + 1;
}
const later = async (a) => {
  const { b } = %time await Promise.resolve({ b: a })
  return b;
};
const y = %time double(4)
results.push(y, await later(10));`);
  expect(text.match(/Wall time/g)).toHaveLength(6);
  expect(await read("results")).toEqual([2, 3, 8, 9, 10]);
  expect((await run("double(1)")).text).toMatch(/Wall time[^]*\n3\n$/);
});

test.each(["", "async "])(
  "%%timeit in a %sfunction frees each loop's tensors, except a local's",
  async (kind) => {
    const before = await read("lab.memoryAllocated()");
    const { value } = await run(`${kind}function work(step) {
  let state = tf.zeros([1000]);
  const first = state;
  const { loops } = %timeit -o -n 5 -r 2 [state] = [state.add(step).add(0)]
  const result = [loops, state.dataSync()[0]];
  tf.dispose([first, state]);
  return result;
}
await work(2)`);
    expect([value, await read("lab.memoryAllocated()")]).toEqual(["[ 5, 20 ]", before]);
  },
);

test("timings in a function are on a modelled card's clock", async () => {
  const { text } = await run(`%device meta:t4
function measure(m) {
  %time m.matMul(m).dispose()
  return %timeit -o -n 2 -r 1 m.matMul(m)
}
const big = tf.ones([16384, 16384]), t = measure(big);
big.dispose();`);
  expect(text.match(/\(modelled, on meta:t4:0\)/g)).toHaveLength(2);
  // 8.8 TFLOP, on a card whose peak is 8.1 TFLOP/s.
  expect(await read("[t.average > 1, t.modelled]")).toEqual([true, ["meta:t4:0"]]);
});

test("an error in timed code names its own line, and leaves no scope open", async () => {
  const { text, cell } = await run(
    "function f() {\n  %time 1\n  %timeit tf.ones([2]).nothing()\n}\nf()",
    "error",
  );
  expect(text).toContain(`at cell ${cell}, line 3`);
  expect(text).toContain(`at cell ${cell}, line 5`);
  expect((await run("%%timeit const a = missing\na", "error")).text).toContain("line 1");
  expect((await run("%%timeit const a = 1\n\na.b.c", "error")).text).toContain("line 3");
  const hang = '{\n  %timeit await new Promise(() => console.log("going"))\n}';
  await run(hang, "error", { interruptAfter: /^going/ });
  expect(await read("tf.engine().state.scopeStack.length")).toBe(0);
});

test.each([
  ["const t = %timeit 1", "only with -o"],
  ["const t = %time const a = 1", "one expression"],
  ["function f() {\n  %time return 1\n}", "cannot return"],
  ["for (;;) {\n  %timeit break\n}", "cannot return"],
  ["{\n  %time // nothing\n}", "needs code"],
  ["{\n  %time f(,)\n}", "\n      %time f(,)\n              ^"],
  ["{\n  %memory\n}", "Only %time and %timeit"],
  ["function f() {\n  %timeit Promise.resolve()\n}\nf()", "Make the function async"],
  ["%timeit -n {1 +} 1", "does not hold a TypeScript expression"],
  ["%timeit -n {[].at(0)} 1", 'not "undefined"'],
  ["%%timeit const a = 1\na++", "a is a constant"],
])("%j is refused with a remedy", async (code, remedy) => {
  expect((await run(code, "error")).text).toContain(remedy);
});
