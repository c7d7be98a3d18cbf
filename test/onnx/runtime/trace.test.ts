import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { costNode } from "../../../kernel/costs/onnx";
import { loadOrt } from "../../../kernel/onnx/runtime/library";
import { splitRuns, Trace } from "../../../kernel/onnx/runtime/trace";
import { denseModel, type Graph, onnxModel } from "../../support/onnx";
import { posixTest } from "../../support/posix";

const { Tensor } = loadOrt().ort;
const ones = (shape: number[]) =>
  new Tensor(new Float32Array(shape.reduce((a, b) => a * b, 1)).fill(1), shape);

function traceOnce(graph: Graph, feeds: Record<string, InstanceType<typeof Tensor>>) {
  // The highest level pads channels to suit the processor, which would make costs differ between machines.
  const trace = new Trace(onnxModel(graph), { graphOptimizationLevel: "extended", logSeverityLevel: 3 });
  trace.session.run({ feeds, fetches: { y: null }, options: {} });
  return trace.finish()[0];
}

test.each<[string, Graph["nodes"], number[], Graph["weights"], number, number, number?]>([
  [
    "MatMul",
    [["MatMul", ["x", "w"], ["y"]]],
    [2, 5, 8],
    { w: [8, 3] },
    3,
    2 * 10 * 8 * 3,
    4 * (80 + 24 + 30),
  ],
  ["Gemm", [["Gemm", ["x", "w", "b"], ["y"]]], [5, 8], { w: [8, 3], b: [3] }, 2, 240, 4 * (40 + 24 + 3 + 15)],
  ["Gemm", [["Gemm", ["x", "w"], ["y"], { transA: 1 }]], [8, 5], { w: [8, 3] }, 2, 240, 4 * (40 + 24 + 15)],
  ["Conv", [["Conv", ["x", "w"], ["y"], { group: 2 }]], [1, 4, 6, 6], { w: [8, 2, 3, 3] }, 4, 2 * 128 * 18],
  [
    "LSTM",
    [["LSTM", ["x", "w", "r"], ["y"], { hidden_size: 4 }]],
    [5, 2, 3],
    { w: [1, 16, 3], r: [1, 16, 4] },
    4,
    2240,
  ],
  ["Relu", [["Relu", ["x"], ["y"]]], [6, 7], {}, 2, 42, 4 * 84],
  ["Transpose", [["Transpose", ["x"], ["y"]]], [6, 7], {}, 2, 0, 4 * 84],
  ["Flatten", [["Flatten", ["x"], ["y"]]], [2, 3, 4], {}, 2, 0, 0],
])("%s is costed from a real trace, case %#", (type, nodes, shape, weights, rank, flops, bytes) => {
  const outputs: Graph["outputs"] = { y: ["float32", [..."abcd"].slice(0, rank)] };
  const traced = traceOnce(
    { nodes, weights, inputs: { x: ["float32", shape] }, outputs },
    { x: ones(shape) },
  );
  expect(traced).toMatchObject([{ type, onCpu: true }]);
  expect(costNode(traced[0])).toEqual({ flops, bytes: bytes ?? expect.any(Number) });
});

test("an embedding moves the rows that it picks, not its table", () => {
  const [node] = traceOnce(
    {
      nodes: [["Gather", ["table", "x"], ["y"]]],
      inputs: { x: ["int64", [2]] },
      outputs: { y: ["float32", [2, 8]] },
      weights: { table: [1000, 8] },
    },
    { x: new Tensor("int64", [3, 999]) },
  );
  expect(costNode(node)).toEqual({ flops: 0, bytes: 2 * 64 });
});

test("a branch's time is not counted again in the node that holds it", () => {
  const node = (op_name: string, ts: number, dur: number) => ({
    cat: "Node",
    name: `${op_name}_kernel_time`,
    ts,
    dur,
    args: { op_name },
  });
  const run = { cat: "Session", name: "model_run", ts: 1000, dur: 20_000, args: {} };
  const events = [
    node("Abs", 1000, 1000),
    node("Neg", 4000, 2000),
    node("If", 3000, 5000),
    node("Loop", 2000, 9000),
  ];
  expect(splitRuns([...events, run])[0].map(({ type, offsetMs, ms }) => [type, offsetMs, ms])).toEqual([
    ["Abs", 0, 1],
    ["Neg", 3, 2],
    ["If", 2, 3],
    ["Loop", 1, 4],
  ]);
});

posixTest(
  "a trace has no file on disk: not while it runs, not afterwards, and not when it fails to load",
  () => {
    const folder = mkdtempSync(join(tmpdir(), "trace-"));
    for (const name of ["TMPDIR", "TEMP"]) vi.stubEnv(name, folder);
    onTestFinished(() => {
      vi.unstubAllEnvs();
      rmSync(folder, { recursive: true });
    });
    const trace = new Trace(denseModel, {});
    for (const batch of [1, 7])
      trace.session.run({ feeds: { x: ones([batch, 64]) }, fetches: { y: null }, options: {} });
    expect(readdirSync(folder)).toEqual([]);
    expect(trace.finish().map((nodes) => nodes[1].outputs[0].shape[0])).toEqual([1, 7]);
    expect(() => new Trace(Uint8Array.of(1, 2, 3), {})).toThrow();
    expect(readdirSync(folder)).toEqual([]);
  },
);

test("a convolution whose filters the trace leaves out is given no FLOPs, not its bias's", () => {
  const [inputs, outputs] = [[[1, 28, 28, 1], [16]], [[1, 12, 12, 16]]].map((shapes) =>
    shapes.map((shape) => ({ shape, dtype: "float32" })),
  );
  const node = { type: "Conv", inputs, outputs, inputBytes: 3200, outputBytes: 9216 };
  expect(costNode(node)).toEqual({ flops: 0, bytes: 12416 });
});
