import { expect } from "vitest";
import { PLOT_MIME } from "../../../kernel/shared/charts/plot/spec";
import type { Answers, Expected } from "../course";
import { about, numbers, type Shown } from "../shown";

// Its chart is of measured times.
export const varies = ["cpu-latency"];

export function claims({ text, profile, outputs, device, modelled }: Shown) {
  const flopsOf = (id: string) => profile(id).ops.reduce((sum, op) => sum + op.flops, 0);
  // On the stand-in driver, ONNX Runtime's CUDA kernels give no values.
  if (device !== "cuda:0") expect(numbers(text("load"), /(\d+) of 512/g)[0]).toBeGreaterThan(400);

  const request = profile("one-request");
  expect([request.transfers.h2d.bytes, request.transfers.d2h.bytes]).toEqual([3136, 8]);
  expect(flopsOf("one-request") / 360_000).toBeCloseTo(1, 1);
  if (modelled) expect(request.time!.deviceMs! / request.wallMs).toEqual(about(0.372));

  const times: number[] = outputs("cpu-latency").at(-1)!.data[PLOT_MIME].data[0].y;
  const [p95] = numbers(text("cpu-latency"), /Measured on cpu.*p95 ([\d.]+) ms/g);
  expect([times.length, p95]).toEqual([200, Number(times.toSorted((a, b) => a - b)[189].toFixed(2))]);

  const [one, , many] = profile("card-batches").comparison!.runs;
  if (modelled) expect(many.wallMs! / one.wallMs!).toEqual(about(3.96));
  const [cpuOne, cardOne] = profile("batches").comparison!.runs;
  expect([cpuOne.device, cpuOne.h2dBytes, cardOne.device, cardOne.h2dBytes]).toEqual([
    "cpu",
    0,
    device,
    3136,
  ]);

  const { wallMs, time } = profile("large-on-card");
  expect(Math.round(flopsOf("large-on-card") / 1e9)).toBe(40);
  expect([time!.deviceMs, wallMs]).toEqual([11.3, 11.4].map(about));
  expect(text("large-on-cpu")).toMatch(/Wall time: [\d.]+ m?s\ncpu: /);
}

export const asides: Expected["asides"] = [
  [
    `%%device sim:t4
    const wider = await ort.InferenceSession.create("models/large.onnx");
    const images = new ort.Tensor("float32", new Float32Array(3 * 448 * 448), [1, 3, 448, 448]);
    %profile await wider.run({ images });
    await wider.release();`,
    // Three times the work, and still within the deadline.
    /busy for 3[34](\.\d)? ms[^]*FusedConv.* 12\d G/,
  ],
];

const percentile = (index: string, sorted = "[...times].sort((a, b) => a - b)") =>
  `function percentile(times: number[], p: number) { const n = times.length; return ${sorted}[${index}]; }`;
const RANK = "Math.ceil(p * n / 100) - 1";
const serve = (size: number, count = `Math.min(${size}, waiting - first)`, more = "first < waiting") =>
  `async function serve(waiting: number) {
    const answers: number[] = [];
    for (let first = 0; ${more}; first += ${size}) answers.push(...(await classify(first, ${count})));
    return answers;
  }`;

export const answers: Answers = {
  "8.1": {
    wrong: [
      [percentile("Math.floor(p / 100 * n) - 1"), /one place too early/],
      [percentile("Math.floor(p / 100 * n)"), /^( {2}Hint: That is one place too far.*\n?)+$/],
      [percentile("Math.round(p / 100 * n) - 1"), /one place too early/],
      [percentile(RANK, "[...times].sort()"), /as text/],
      [percentile(RANK, "times.sort((a, b) => a - b)"), /Sort a copy/],
      [percentile("p / 100 * n - 1"), /^( {2}Hint: No time is at that index.*Round up.*\n?)+$/],
      [percentile("p / 100 * n"), /^( {2}Hint: (No time is at|That is one place too far).*\n?)+$/],
      [percentile(RANK, "times"), /Sort the times/],
    ],
    right: [
      `function percentile(times: number[], percent: number) {
        const covers = (limit: number) => 100 * times.filter((time) => time <= limit).length >= percent * times.length;
        return Math.min(...times.filter(covers));
      }`,
      percentile("Math.ceil(p / 100 * n) - 1", "times.toSorted((a, b) => a - b)"),
    ],
  },
  "8.2": {
    wrong: [
      [serve(17), /no more than 16/],
      [serve(15), /Fill each batch/],
      [serve(16, "16"), /too many answers/],
      [serve(16, "16", "first + 16 <= waiting"), /answers are missing/],
      [serve(16).replace("...(await", "(await"), /Join them into one/],
      [serve(16).replace("...(await", "("), /Put await/],
      [serve(16).replace("return answers;", ""), /Return the list/],
      ["const serve = (waiting: number) => classify(0, waiting);", /no more than 16/],
    ],
    right: [
      `async function serve(waiting: number) {
        const firsts = Array.from({ length: Math.ceil(waiting / 16) }, (_, i) => 16 * i);
        return (await Promise.all(firsts.map((first) => classify(first, Math.min(16, waiting - first))))).flat();
      }`,
    ],
  },
  "8.3": {
    wrong: [
      ["const largestBatch = 42;", /counts only the run/],
      ["const largestBatch = 25;", /counts only the waiting/],
      ["const largestBatch = 15;", /takes 51 ms/],
      ["const largestBatch = 44 / 3;", /whole number/],
    ],
    right: ["const largestBatch = Math.floor((50 + 2 - 8) / 3);"],
  },
};
