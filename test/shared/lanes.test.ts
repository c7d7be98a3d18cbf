import { sum } from "d3-array";
import fc from "fast-check";
import { expect, test } from "vitest";
import { comparisonFigure } from "../../kernel/shared/charts/comparison-figure";
import { profileHtml } from "../../kernel/shared/profile/html";
import { paintOf, stepsIn, targetsOf } from "../../kernel/shared/charts/lane-pixels";
import { type Bar, type Lane, laneChart } from "../../kernel/shared/charts/lanes";
import { lanesSvg } from "../../kernel/shared/charts/lanes-svg";
import type { Profile } from "../../kernel/shared/profile";
import { profileText } from "../../kernel/shared/profile/text";
import { chromeTrace } from "../../kernel/shared/profile/trace";
import { readProfile } from "../../kernel/shared/profile/validate";

const CARD = "sim:t4:0";
const none = { count: 0, bytes: 0, ms: 0 };
const modelled = { card: "t4", realMs: 1 };
const span = (name, track, start, ms) => ({ name, track, start, ms, cell: 1, line: 2 });
const spans = [
  span("loading", "host", 0, 9),
  span("<b>", CARD, 9, 2),
  span("launch <b>", "host", 12, 1),
  span("<b>", CARD, 13, 4),
  span("wait: read", "host", 13, 4),
  span("copy to host", "copies", 17, 1),
];

function profileWith(window, device = CARD): Profile {
  const read = readProfile({
    ...{ version: 1, device, simulated: true, modelled, wallMs: 50, lines: [], findings: [] },
    ops: [{ name: "<b>", device: CARD, calls: 2, ms: 6, flops: 8, bytes: 96 }],
    transfers: { h2d: none, d2h: none, d2d: none },
    memory: { startBytes: 0, peakBytes: 64, endBytes: 0 },
    timeline: { memory: [], transfers: [], spans, omittedSpans: 7, window },
  });
  return (read as { profile: Profile }).profile;
}

const window = { start: 10, end: 20, steps: 1, devices: [{ name: CARD, queued: true }] };

test("lanes are cut to the window, and say what is left out", () => {
  const { lanes, caption, x } = laneChart(profileWith(window))!;
  expect(lanes.map(({ name, detail }) => `${name} ${detail}`)).toEqual([
    "host waits 40%",
    "sim:t4:0 (modelled) busy 50%",
    "copies busy 10%",
  ]);
  expect(lanes[1].gaps).toEqual([
    { from: 11, to: 13 },
    { from: 17, to: 20 },
  ]);
  expect(caption).toMatch(
    /1 whole step \(10 ms\), starting 10 ms into a run of 50 ms, and leave out 8 events/,
  );
  expect(x).toMatchObject({ label: "time, modelled for t4", range: [10, 20] });
});

test("the static form has the lanes, with names as text", () => {
  const html = profileHtml(profileWith(window));
  expect(html).toContain(">idle</text>");
  expect(html).toContain("<title>&lt;b&gt;: 4 ms, modelled for t4");
});

test("dropped or untimed events are never drawn as idle time", () => {
  expect(laneChart(profileWith(undefined))).toBeUndefined();
  const { lanes, caption } = laneChart(profileWith({ ...window, devices: [] }))!;
  expect(lanes.map(({ name }) => name)).toEqual(["host", "copies"]);
  expect(caption).toContain("sim:t4:0 has no lane");
});

test("a run on another device says so where a modelled card had a part in it", () => {
  const profile = profileWith(window, "cpu");
  for (const form of [profileText(profile), profileHtml(profile)]) {
    expect(form).toContain("50 ms (modelled for t4)");
    expect(form).toContain("modelled time");
  }
  expect(JSON.stringify(chromeTrace(profile).traceEvents[0])).toContain("modelled for t4");
  const runs = [{ device: "cpu", simulated: false, modelled, wallMs: 5 }];
  const { x, y } = comparisonFigure({ runs, crossovers: [] })!;
  expect([x.categories, y.label]).toEqual([["cpu, modelled for t4"], "modelled time"]);
});

/** `count` ops at even intervals from 0 to 1,000 ms. */
function evenLane(count: number, busy: number): Lane {
  const bars = Array.from({ length: count }, (_, at): Bar => {
    const from = (1000 * at) / count;
    return { kind: "op", name: "op", hint: `op ${at}`, from, to: from + (1000 * busy) / count };
  });
  return { name: "card", detail: "", bars, gaps: [], gapName: "idle" };
}

test("a lane has as much paint as it has work, however short its ops", () => {
  const size = (min: number, max: number) => fc.integer({ min, max });
  const property = fc.property(size(1, 1000), size(1, 100), size(100, 1200), (count, percent, width) => {
    const stripes = paintOf(evenLane(count, percent / 100), "op", { range: [0, 1000], width });
    const painted = sum(stripes, ({ from, to, value }) => (to - from) * value);
    expect(Math.abs(painted - (width * percent) / 100)).toBeLessThan(0.1);
  });
  fc.assert(property, {
    seed: 1,
    examples: [
      [300, 1, 700],
      [500, 100, 431],
    ],
  });
});

test("the pointer finds an op that is narrower than a pixel, and nothing in a wide gap", () => {
  const targets = targetsOf(evenLane(4, 1e-4), { range: [0, 1000], width: 400 }, 1);
  const hintAt = (pixel: number) => targets.find(({ from, to }) => from <= pixel && pixel < to)?.value.hint;
  expect([95, 100, 105, 150, 200].map(hintAt)).toEqual(["op 1", "op 1", "op 1", undefined, "op 2"]);
});

test("steps are marked, unless the marks would fill the lanes", () => {
  const marks = (stepStarts: number[]) => {
    const chart = laneChart(profileWith({ ...window, stepStarts }))!;
    return [stepsIn(chart, { range: [10, 20], width: 500 }), lanesSvg(chart).includes(">step starts<")];
  };
  expect(marks([10, 15])).toEqual([[10, 15], true]);
  expect(marks(Array.from({ length: 200 }, (_, at) => 10 + at / 20))).toEqual([[], false]);
});

test("a short stretch far into a run has ticks that differ", () => {
  const chart = laneChart(profileWith(window))!;
  const svg = lanesSvg({ ...chart, x: { ...chart.x, range: [12_345, 12_346] } });
  expect(svg).toMatch(/>12\.3452 s<.*>12\.3454 s</);
});
