import { expect } from "vitest";
import type { Answers } from "../course";
import { about, numbers, type Shown } from "../shown";

export const onWebGpu = (code: string) => code;

export function claims({ text, profile, device }: Shown) {
  const second = device === "cuda:0" ? "cuda:1" : "sim:t4:1";
  expect(text("scope")).toBe(`${second} ${device} ${device}\n`);
  expect(text("load")).toMatch(/Move: 4 MB.* 4 MB between.*\n.*Place: 0 MB.* 0 MB between/);

  expect(profile("fits").comparison!.runs.map((run) => run.error !== undefined)).toEqual([true, false]);
  const split = profile("split-model");
  expect(split.transfers.d2d.bytes / 20e6).toBeCloseTo(1, 3);
  const cards = split.devices.filter(({ name }) => name.startsWith("meta:"));
  expect(cards.map(({ name }) => name).sort()).toEqual(["meta:t4:0", "meta:t4:1"]);
  expect(cards.reduce((sum, { memory }) => sum + memory.peakBytes, 0)).toBeGreaterThan(19e9);
  expect(split.lines.flatMap(({ d2dBytes }) => (d2dBytes ? Math.round(d2dBytes / 1e6) : []))).toEqual([
    10, 10,
  ]);
  for (const { utilisation } of cards) expect(utilisation).toEqual(about(0.546));

  expect(text("all-reduce").match(/\[.*?\] on \S+/g)).toEqual([
    "[1, 4] on sim:t4:0",
    "[14, 6] on sim:t4:1",
    ...[0, 1, 0].map((card) => `[7.5, 5] on sim:t4:${card}`),
  ]);
  const [large, small] = ["large-batch", "small-batch"].map((id) => {
    const [one, two] = profile(id).comparison!.runs;
    return [
      one.wallMs! / two.wallMs!,
      two.cost! / one.cost!,
      two.communication!.ms,
      two.communication!.exposedMs,
    ];
  });
  expect(large).toEqual([1.95, 1.03, 85, 10.6].map(about));
  expect(small).toEqual([0.341, 5.86, 85, 78].map(about));
  expect(numbers(text("sharded"), /: ([\d.]+)/g)).toEqual([9.7, 99, 14.3].map(about));

  const [wideT4, wideH100, narrowT4, narrowH100] = profile("two-prices").comparison!.runs;
  expect([wideT4.wallMs! / wideH100.wallMs!, wideH100.cost! / wideT4.cost!]).toEqual(
    [12.9, 0.387].map(about),
  );
  expect([narrowT4.wallMs! / narrowH100.wallMs!, narrowH100.cost! / narrowT4.cost!]).toEqual(
    [1, 5].map(about),
  );
  expect([narrowT4.utilisation, narrowH100.utilisation]).toEqual([0.62, 0.25].map(about));
  expect(text("two-prices")).toContain("energy (estimated)");

  expect(text("small-run")).toContain("0.54 days");
  expect(text("large-run")).toContain("23.7 days");
  const [t4, h100] = ["energy-t4", "energy-h100"].map((id) =>
    [/\(([\d.]+) h\)/g, /([\d.]+) W a card/g, /([\d.]+) kWh/g, /([\d.]+) kg/g].map(
      (figure) => numbers(text(id), figure)[0],
    ),
  );
  expect([Math.round(t4[0] / h100[0]), t4[1], h100[1]]).toEqual([15, 70, 700]);
  expect([h100[2] < t4[2], h100[3] < t4[3]]).toEqual([true, true]);
}

const DAYS = "6 * parameters * tokens / (cards * tflops * 1e12 * mfu) / 86400";
const decision = (days: string, cards: string, cost: string) =>
  `const days = (parameters: number, tokens: number, cards: number, tflops: number, mfu: number) => ${days};
   const fewestCards = ${cards}, costOfRun = ${cost};`;

export const answers: Answers = {
  "9.1": {
    wrong: [
      ['const cut = "2";', /no quotes/],
      ["const cut = 3;", /Now it has 256 numbers/],
      ["const cut = 4;", /1, 2 or 3/],
      ["const cut = 0;", /1, 2 or 3/],
      ["const cut = 32;", /four layers/],
    ],
    right: ["const cut = [512, 32, 256].indexOf(32) + 1;"],
  },
  "9.2": {
    wrong: [
      [decision(DAYS.replace("6 * ", ""), "15", "5000"), /6 FLOPs/],
      [decision(DAYS.replace(/[()]/g, ""), "15", "5000"), /brackets/],
      [decision(DAYS.replace(" / 86400", ""), "15", "5000"), /Those are seconds/],
      [decision(DAYS.replace(" * mfu", ""), "15", "5000"), /by the MFU/],
      [decision(DAYS.replace(" * 1e12", ""), "15", "5000"), /by 1e12/],
      [decision("23.74", "15", "5000"), /all five arguments/],
      [decision(DAYS, "14", "5000"), /Round up/],
      [decision(DAYS, "15", "15 * 7 * 24 * 2"), /all 7 days/],
      [decision(DAYS, "15", "6.94 * 24 * 2"), /pays for one card/],
    ],
    // The days and hours that %estimate prints.
    right: [decision(DAYS, "15", "15 * 6.94 * 24 * 2"), decision(DAYS, "15", "15 * 167 * 2")],
  },
  "9.3": {
    wrong: [
      ["const evenBatch = 300, speedUp = 1.5;", /only half/],
      ["const evenBatch = 600, speedUp = 2;", /leaves out the all-reduce/],
      ["const evenBatch = 600, speedUp = 0.67;", /other way round/],
      ["const evenBatch = 600, speedUp = 1.71;", /do not share it/],
      ["const evenBatch = 600, speedUp = 0.857;", /only 900/],
    ],
    right: ["const evenBatch = 600, speedUp = 1.5;"],
  },
};
