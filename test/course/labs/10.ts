import { expect } from "vitest";
import type { Answers } from "../course";
import { about, findings, numbers, type Shown } from "../shown";

export function claims({ text, profile }: Shown) {
  expect(text("weights").match(/(?<=^blocks\S+ +)\d.*/gm)).toEqual([
    ...Array(4).fill("16 × 16"),
    "16 × 64",
    "64 × 16",
  ]);
  expect(text("learn-a-sentence")).toMatch(
    /\npass 10: the host fills the queue and the card does the work\n$/,
  );

  const [tokens, positions, attention, mlp] = [
    "tokens",
    "positions",
    "blocks.0.attention",
    "blocks.0.mlp",
  ].map((name) => profile("by-part").layers!.find((layer) => layer.name === name)!);
  expect([attention, mlp].map((part) => part.parameters / 4096 ** 2)).toEqual([4, 8].map(about));
  expect(mlp.forwardFlops / attention.forwardFlops).toBeCloseTo(2, 0);
  for (const part of [attention, mlp]) expect(part.backwardFlops / part.forwardFlops).toBeCloseTo(2, 1);
  for (const table of [tokens, positions]) {
    expect(table.parameters).toBeGreaterThan(1e7);
    expect(table.forwardFlops).toBeLessThan(attention.forwardFlops / 1000);
  }
  expect(findings(profile("by-part"))).toEqual(["float32-products"]);

  expect(numbers(text("bytes"), /([\d.]+) bytes a parameter/g)).toEqual([16.3, 23.7].map(about));
  expect(numbers(text("bytes"), /^ .* ([\d.]+)$/gm)).toEqual([4, 8, 4, 0.3, 4, 8, 0.6, 11.1].map(about));
  expect(numbers(text("flops"), /([\d.]+) FLOPs/g)).toEqual([5.6, 6.6].map(about));
  expect(numbers(text("attention-memory"), /([\d.]+) GB/g)).toEqual(
    [2.2, 6.6, 21.9, 1.2, 2.3, 4.7].map(about),
  );

  const [flops, bytes, ms] = [/([\d.]+) billion/g, /([\d.]+) GB/g, /([\d.]+) ms/g].map((figure) =>
    numbers(text("read-and-write"), figure),
  );
  expect([...flops, bytes[1] / 64, flops[1] / bytes[1]]).toEqual([52, 54, 1.7, 0.5].map(about));
  expect(ms).toEqual([16, 517].map(about));
}

const plan = (parameters: string, gigabytes: string, flops: string) =>
  `const plannedParameters = ${parameters}, plannedGB = ${gigabytes}, plannedFlops = ${flops};`;
const nextTokens = (result: string, ids = "prompts") =>
  `function nextTokens(model: Model, prompts: number[][]): any {
    const scores = model.logits(${ids});
    const end = scores.shape[1]! - 1;
    return ${result};
  }`;
const LAST = "[...scores.slice([0, end]).argMax(-1).dataSync()]";

export const answers: Answers = {
  "10.1": {
    wrong: [
      [plan("6e9", "96", "7.2e21"), /four times as large/],
      [plan("3e8", "4.8", "3.6e20"), /That is one block/],
      [plan("12e9", "48", "1.44e22"), /only the weights/],
      [plan("12e9", "192", "4.8e21"), /only the forward pass/],
      [plan("12e9", "100", "1e20"), /^( {2}Hint: Section \d gives.*\n?){2}$/],
      [plan("12e9", "216", "1.44e13"), /mixed precision[^]*200e9/],
      [plan("12 * 5000 * 40", "1", "1"), /width × width[^]*get those right first/],
    ],
    right: [plan("12e9", "192", "1.44e22")],
  },
  "10.2": {
    wrong: [
      ["const tokensPerSecond = 320e9 / 14;", /7e9/],
      ["const tokensPerSecond = 65e12 / 14e9;", /limit of the arithmetic/],
      ["const tokensPerSecond = 320 / 7;", /takes 2 bytes/],
      ["const tokensPerSecond = 320 / 28;", /for 4 bytes/],
      ["const tokensPerSecond = 14 / 320;", /seconds for one token/],
    ],
    right: ["const tokensPerSecond = 22;", "const tokensPerSecond = 23;"],
  },
  "10.3": {
    wrong: [
      [nextTokens(LAST, "prompts.flat()"), /a row of its own/],
      [nextTokens("scores.argMax(-1).arraySync()"), /every position/],
      [nextTokens("[...scores.slice([0, 0], [-1, 1]).argMax(-1).dataSync()]"), /Take the last position/],
      [nextTokens("[scores.slice([0, end]).argMax(-1).item()]"), /reads one number/],
      [nextTokens(LAST, "tf.tensor2d(prompts)"), /"int32"/],
      [nextTokens("scores.slice([0, end]).argMax(-1).arraySync()"), /one flat list/],
      [nextTokens("scores.slice([0, end]).argMax(-1)"), /still a tensor/],
      [nextTokens("tf.unstack(scores.slice([0, end]).argMax(-1))"), /still a tensor/],
    ],
    right: [
      nextTokens("(scores.argMax(2).arraySync() as number[][]).map((row) => row[end])"),
      "const nextTokens = (model: Model, prompts: number[][]) => model.generate(prompts, 1).dataSync();",
    ],
  },
};
