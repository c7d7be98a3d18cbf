import { expect } from "vitest";
import type { Answers, Timings } from "../course";
import { numbers, runOf, type Shown } from "../shown";

const BATCH_SIZES = [32, 128, 512];

export function claims({ text, profile, device, modelled }: Shown) {
  expect(text("sweep")).toMatch(/^(Crossover|No crossover)/m);
  expect(runOf(profile("sweep"), device, 1)).toMatchObject({ h2dBytes: 10 * 64 * 4, waits: 10 * 2 });
  if (modelled) expect(runOf(profile("sweep"), device, 1).utilisation).toBeLessThan(0.05);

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
  const [relative] = numbers(text("fewer-digits"), /\(relative ([\d.e-]+)\)/g);
  expect([relative > 1e-5, relative < 1e-3]).toEqual([true, true]);

  const [cpu, card] = profile("priced").comparison!.runs;
  expect(text("priced")).toContain("cost per run");
  expect(card.cost! / cpu.cost! / (card.wallMs! / cpu.wallMs!)).toBeCloseTo(3, 1);
}

export const timings: Timings = [
  [
    ["sweep"],
    ({ profile, device }) => {
      const ms = (place: string, size: number) => runOf(profile("sweep"), place, size).wallMs!;
      const gain = (size: number) => ms("cpu", size) / ms(device, size);
      expect(ms(device, 64) / ms(device, 1)).toBeLessThan(2);
      // Not "below 1": on a busy machine the CPU is never ahead, as the lab says.
      expect(gain(1)).toBeLessThan(2);
      expect(gain(4096)).toBeGreaterThan(Math.max(3, 3 * gain(1)));
      expect(profile("sweep").comparison!.crossovers.at(-1)?.faster ?? device).toBe(device);
    },
  ],
  [
    ["epochs"],
    ({ profile, device }) => {
      const [small, , large] = BATCH_SIZES.map((size) => runOf(profile("epochs"), device, size));
      expect(small.wallMs! / large.wallMs!).toBeGreaterThan(2);
      expect(large.utilisation).toBeGreaterThan(small.utilisation!);
      expect(runOf(profile("epochs"), "cpu", 512).wallMs! / large.wallMs!).toBeGreaterThan(1.5);
    },
  ],
];

const counts = (steps: number, uploads: number) =>
  `const stepsFor1000 = ${steps}, uploadsFor1000 = ${uploads};`;
const agree = (result: string) =>
  `function agree(a: number, b: number): boolean { const gap = Math.abs(a - b); return ${result}; }`;
const offer = (name: string, cost: number) => `const cheapestOffer = "${name}", itsCost = ${cost};`;

export const answers: Answers = {
  "3.1": {
    wrong: [
      [counts(15, 30), /leaves 40 pictures/],
      [counts(15.625, 31.25), /whole number/],
      [counts(16, 16), /labels as well/],
      [counts(16, 2), /by itself/],
    ],
    right: [counts(16, 32)],
  },
  "3.2": {
    wrong: [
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
