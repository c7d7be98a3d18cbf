import { expect } from "vitest";
import type { Answers } from "../course";
import { about, numbers, runOf, type Shown } from "../shown";

const BATCH_SIZES = [32, 128, 512];

export function claims({ text, profile, device, modelled }: Shown) {
  const { busy } = profile("sweep").comparison!;
  expect(text("sweep")).toMatch(busy ? /^No verdict/m : /^(Crossover|No crossover)/m);
  expect(runOf(profile("sweep"), device, 1)).toMatchObject({ h2dBytes: 10 * 64 * 4, waits: 10 * 2 });
  if (modelled) {
    const [one, some, many] = [1, 64, 4096].map((size) => runOf(profile("card-sweep"), device, size));
    expect([some.wallMs! / one.wallMs!, many.wallMs! / one.wallMs!]).toEqual([1.03, 4.04].map(about));
    expect(one.utilisation).toEqual(about(0.086));
    expect(text("sweep")).toContain("host is no faster than this machine");

    const epochs = BATCH_SIZES.map((size) => runOf(profile("card-epochs"), device, size));
    expect(epochs.map(({ wallMs }) => wallMs)).toEqual([27.1, 10.7, 7.13].map(about));
    expect(epochs.map(({ utilisation }) => utilisation)).toEqual([0.71, 0.88, 0.9].map(about));
  }

  const [small, medium, large] = BATCH_SIZES.map((size) => runOf(profile("epochs"), device, size));
  expect([small.peakBytes! < large.peakBytes!, medium.peakBytes! < large.peakBytes!]).toEqual([true, true]);
  for (const { difference, utilisation } of [small, medium, large]) {
    expect(utilisation).toBeGreaterThan(0);
    if (modelled) expect(difference).toEqual({ kind: "equal" });
    else if (difference!.kind !== "equal")
      expect(difference!.kind === "numeric" && difference!.relative).toBeLessThan(1e-2);
  }
  const losses = numbers(text("losses"), /loss ([\d.]+)/g);
  expect([losses[0] < losses[1], losses[1] < losses[2]]).toEqual([true, true]);
  expect(numbers(text("rounding"), /= (\d+)/g)).toEqual([0, 1]);
  const values = numbers(text("fewer-digits"), /(\d+\.\d{4})/g);
  expect(values).toHaveLength(8);
  const relative = Math.max(...values.slice(0, 4).map((exact, i) => Math.abs(values[i + 4] / exact - 1)));
  expect([relative > 1e-5, relative < 1e-3]).toEqual([true, true]);

  const [cpu, card] = profile("priced").comparison!.runs;
  expect(text("priced")).toContain("cost per run");
  expect(card.cost! / cpu.cost! / (card.wallMs! / cpu.wallMs!)).toBeCloseTo(3, 1);
}

const counts = (steps: number, uploads: number) =>
  `const stepsFor1000 = ${steps}, uploadsFor1000 = ${uploads};`;
const agree = (result: string) =>
  `function agree(a: number, b: number): boolean { const gap = Math.abs(a - b); return ${result}; }`;
const offer = (name: string, cost: number) => `const cheapestOffer = "${name}", itsCost = ${cost};`;

export const answers: Answers = {
  "3.1": {
    wrong: [
      [counts(15, 30), /leaves 40 pictures[^]*steps right first/],
      [counts(16, 2000), /is one tensor/],
      [counts(15.625, 31.25), /whole number/],
      [counts(16, 16), /labels as well/],
      [counts(16, 2), /by itself/],
    ],
    right: [counts(16, 32)],
  },
  "3.2": {
    wrong: [
      [agree("gap <= 1e-6 && gap <= 1e-4 * Math.abs(b)"), /not both/],
      [agree("gap <= 10 ^ -6"), /result of a comparison/],
      [agree("gap <= Math.max(1e-6, 0.01 * Math.abs(b))"), /0\.01% is 0\.0001/],
      [agree("gap <= Math.max(1e-6, 0.4 * Math.abs(b))"), /0\.01% is 0\.0001/],
      [agree("gap <= 1e-6"), /size of the numbers/],
      [agree("gap <= 1e-4 * Math.max(Math.abs(a), Math.abs(b))"), /also need the limit/],
      [agree("gap <= Math.max(1e-6, 1e-4 * b)"), /never negative/],
      [agree("gap <= 1e-4 * Math.max(1, Math.abs(b))"), /Near zero/],
      [agree("a - b <= Math.max(1e-6, 1e-4 * Math.abs(b))"), /Math.abs on the difference/],
      [agree("!(gap > Math.max(1e-6, 1e-4 * Math.abs(b)))"), /NaN/],
    ],
    right: [agree("gap <= 1e-6 + 1e-4 * Math.abs(b)"), agree("gap < 0.000001 || gap / Math.abs(a) < 0.0001")],
  },
  "3.3": {
    wrong: [
      [offer("cpu", 9), /how many hours/],
      [offer("large gpu", 6), /finishes first/],
      [offer("small gpu", 216), /in minutes/],
      [offer("small gpu", 0.12), /one epoch/],
    ],
    right: [offer("small GPU", 3.6)],
  },
  "3.4": {
    wrong: [
      ["const crossover = 45;", /card also pays/],
      ["const crossover = 56;", /CPU also has a fixed cost/],
      ["const crossover = 10;", /one kind of cost/],
    ],
    right: ["const crossover = 50;"],
  },
};
