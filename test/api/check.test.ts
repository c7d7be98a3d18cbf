import { afterAll, beforeAll, expect, test } from "vitest";
import { startKernel, type TestKernel } from "../support/kernel";

let kernel: TestKernel;
beforeAll(async () => {
  kernel = await startKernel();
  await kernel.run('import * as tf from "@tensorflow/tfjs"; import { check } from "devicelab";\n%device sim');
});
afterAll(() => kernel.stop());

const run = (body: string, options = {}) =>
  kernel.run(`await check("Task", async (goals) => { ${body} })`, options);

test.for([
  ['equal("n", [1, 2], [1, 2], "no hint")', "solved\n✓ n: [ 1, 2 ]"],
  ['equal("n", await tf.tensor1d([1, 2]).data(), [1, 2])', "solved\n✓ n: [ 1, 2 ]"],
  ['equal("n", Int32Array.of(1, 3), [1, 2])', "not solved yet\n✗ n: [ 1, 3 ], and the goal is [ 1, 2 ]"],
  ['equal("n", -0, 0)', "solved\n✓ n: -0"],
  ['equal("n", "2", 2, "Count.")', "not solved yet\n✗ n: '2', and the goal is 2\n  Hint: Count."],
  ['atMost("n", 3, 3)', "solved\n✓ n: 3"],
  ['atMost("n", null, 3)', "not solved yet\n✗ n: null, and the goal is at most 3"],
  ['close("n", Float32Array.of(0.1, 0), [0.1, 1e-5])', "solved\n✓ n: [ 0.1, 0 ]"],
  ['close("n", 1.01, 1)', "not solved yet\n✗ n: 1.01, and the goal is 1"],
  ['close("n", NaN, 1)', "not solved yet\n✗ n: NaN, and the goal is 1"],
  ['close("n", undefined, 1)', "not solved yet\n✗ n: undefined, and the goal is 1"],
  ['close("n", [1, 2], [1])', "not solved yet\n✗ n: [ 1, 2 ], and the goal is [ 1 ]"],
  ['close("n", [null], [0])', "not solved yet\n✗ n: [ null ], and the goal is [ 0 ]"],
  ['close("n", 5, Infinity)', "not solved yet\n✗ n: 5, and the goal is Infinity"],
  ['close("n", tf.zeros([2]), tf.ones([2]))', "not solved yet\n✗ n: [ 0, 0 ], and the goal is [ 1, 1 ]"],
  ['close("n", tf.scalar(1), 1)', "solved\n✓ n: 1"],
  ['equal("n", tf.ones([1, 2]), tf.ones([1, 2]))', "solved\n✓ n: [ [ 1, 1 ] ]"],
  ['atMost("n", tf.scalar(2), 3)', "solved\n✓ n: 2"],
  ['answer("n", 7, 7)', "solved\n✓ n: 7"],
  ['answer("n", 6, 7)', "not solved yet\n✗ n: 6 is not right"],
  ['answer("n", NaN, 7, "Count.")', "not solved yet\n✗ n: no answer yet"],
  ...[
    ['"7 GB"', "'7 GB'", "That is text. Give a number, with no quotes and no unit."],
    ["[7]", "[ 7 ]", "Give one plain number."],
    ["Promise.resolve(7)", "Promise { 7 }", "That is a promise. Put await before the call that gave it."],
  ].map(([given, shown, hint]) => [
    `answer("n", ${given}, 7, "Count.")`,
    `not solved yet\n✗ n: ${shown} is not right\n  Hint: ${hint}`,
  ]),
  ['answer("n", 6.94, 6.9444, "", { tolerance: 0.01 })', "solved\n✓ n: 6.94"],
  ['answer("n", 7.1, 7, "", { tolerance: 0.01 })', "not solved yet\n✗ n: 7.1 is not right"],
  ['answer("n", 7, Infinity, "", { tolerance: 0.01 })', "not solved yet\n✗ n: 7 is not right"],
  [
    'answer("n", 6, 7, "Count.", { mistakes: [[6, "One more."]] })',
    "not solved yet\n✗ n: 6 is not right\n  Hint: One more.",
  ],
  [
    'answer("n", 5, 7, "Count.", { mistakes: [[6, "One more."]] })',
    "not solved yet\n✗ n: 5 is not right\n  Hint: Count.",
  ],
  ['choice("n", "Small-GPU", "small gpu", { cpu: "Slow." })', "solved\n✓ n: 'Small-GPU'"],
  ['choice("n", "CPU", "gpu", { cpu: "Slow." })', "not solved yet\n✗ n: 'CPU' is not right\n  Hint: Slow."],
  [
    'choice("n", 3, "gpu", { cpu: "Slow." })',
    'not solved yet\n✗ n: 3 is not right\n  Hint: Choose one of "cpu", "gpu".',
  ],
  ['choice("n", undefined, "gpu", { cpu: "Slow." })', "not solved yet\n✗ n: no answer yet"],
  ['holds("it is so", true, "No hint.")', "solved\n✓ it is so"],
  ['holds("it is so", Promise.resolve(false), "Look.")', "not solved yet\n✗ it is so\n  Hint: Look."],
  [
    'hintOnError(/Type/, "No."); goals.hintOnError(/Range/, "Look."); throw new RangeError("x")',
    "not solved yet\n✗ it stopped with RangeError: x\n  Hint: Look.",
  ],
])("goals.%s", async ([goal, shown]) => {
  const { status, outputs } = await run(`goals.${goal}`);
  expect([status, ...outputs.map(({ type }) => type)]).toEqual(["ok", "display_data"]);
  expect(outputs[0].data["text/plain"]).toBe(`Task: ${shown}`);
});

test.for([
  ['close("n", tf.zeros([2]).data(), tf.ones([2]).data())', "put await before it"],
  ['close("n", undefined, undefined)', "takes numbers or a tensor"],
  ['equal("n", tf.zeros([2]).data(), tf.ones([2]).data())', "Put await before it"],
])("goals.%s, which has nothing to compare, is not met", async ([goal, remedy]) => {
  const { text } = await run(`goals.${goal}`);
  expect(text).toContain("not solved yet\n✗ it stopped with UsageError");
  expect(text).toContain(remedy);
});

test("an error, also a late one that nothing read, leaves the exercise unsolved and the cell passing", async () => {
  const { status, text } = await run(
    `goals.equal("n", 1, 1); tf.ones([3]).gather([7]); throw new RangeError("oops")`,
  );
  expect(status).toBe("ok");
  expect(text).toMatch(
    /not solved yet\n✓ n: 1\n✗ it stopped with RangeError: oops\n✗ it stopped with DeviceError: index 7/,
  );
});

test("an interrupt stops the cell", async () => {
  const { error, text } = await run('console.log("begun"); while (true);', { interruptAfter: /begun/ });
  expect(error.ename).toBe("Interrupted");
  expect(text).not.toContain("solved");
});

test("a check without a goal or without a function is refused", async () => {
  expect((await run("")).error.evalue).toContain("has no goal");
  expect((await kernel.run('await check("Task")')).error.ename).toBe("UsageError");
});

test("a student's text stays text", async () => {
  const { outputs } = await run('goals.equal("<b>", "<img src=x>", "", "<i>")');
  expect(outputs[0].data["text/html"]).not.toMatch(/<(b|i|img)\b/);
  expect(outputs[0].data["text/html"]).toContain("&lt;img");
});
