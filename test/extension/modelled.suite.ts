import { afterAll, beforeAll, expect, test } from "vitest";
import { laneChart } from "../../kernel/shared/charts/lanes";
import { type Profile, PROFILE_MIME } from "../../kernel/shared/profile";
import { drawnTraces } from "../support/notebook-page";
import { notebook, page, pick, picker, printed, textOf } from "./stage";

const MODEL = `const inputs = tf.ones([16384, 1024]);
const weights = [0, 1].map(() => tf.tidy(() => tf.variable(tf.fill([1024, 1024], 1e-3))));
const sgd = tf.train.sgd(1e-3);
const lossOf = () => inputs.matMul(weights[0]).relu().matMul(weights[1]).square().mean() as tf.Scalar;
const noise = Float64Array.from({ length: 1e5 }, Math.random), sorted = noise.slice();`;

async function train(read: string) {
  const cell = await notebook.run(`%%profile
for (let step = 0; step < 11; step++) tf.tidy(() => {
  const loss = sgd.minimize(lossOf, true, weights)!;
  ${read}
  sorted.set(noise), sorted.sort(); // some milliseconds of CPU time, however busy the machine is
});`);
  const bundle = (await notebook.outputs()).find(({ data }) => data?.[PROFILE_MIME])!.data!;
  const profile = bundle[PROFILE_MIME] as Profile;
  const chart = cell.locator('[data-figures="lanes"]');
  const traces = await drawnTraces(chart);
  const [, card, copies] = laneChart(profile)!.lanes;
  return { cell, chart, traces, profile, card, copies };
}

export function modelledSuite() {
  beforeAll(() => notebook.run(`%device meta:t4\n${MODEL}`));
  afterAll(() => notebook.run("tf.dispose([inputs, weights]);\n%device cpu"));

  test("the lanes show the card idle after each read, and hover gives an op's line", async () => {
    const { cell, chart, traces, profile, card, copies } = await train("loss.dataSync();");
    expect(traces.flatMap(({ name }) => name ?? [])).toEqual(["launch", "op", "wait", "copy", "step starts"]);
    const reads = copies.bars.map(({ to }) => to);
    const idleAfter = (read: number) => card.gaps.some(({ from, to }) => from <= read && to > read + 1.9);
    expect(reads.map(idleAfter)).toEqual([true, true, true, true]);
    await textOf(chart.locator(".ytick")).toContain("meta:t4:0 (modelled)");
    await textOf(chart.locator(".xtitle")).toBe("time, modelled for t4");
    await textOf(cell.locator(".dl-caption")).toMatch(/4 whole steps .* leave out [\d,]+ events/);
    await textOf(cell.locator(".dl-headline")).toMatch(/ on meta:t4:0 modelled$/);
    const { from, to } = card.bars.find(({ name }) => name === "BatchMatMul")!;
    const { start, end } = profile.timeline!.window!;
    const { x, y, width, height } = (await chart.locator(".nsewdrag").boundingBox())!;
    await page.mouse.move(x + (width * ((from + to) / 2 - start)) / (end - start), y + height / 2);
    await textOf(chart.locator(".hovertext")).toMatch(
      /^BatchMatMul: .*modelled for t4.*line 5: const lossOf/,
    );
  });

  test("without reads the lanes have no wait and no copy", async () => {
    const { traces, profile } = await train("");
    expect(profile.timeline!.window!.steps).toBe(4);
    expect(traces.flatMap(({ name }) => name ?? [])).toEqual(["launch", "op", "step starts"]);
  });

  test("the picker offers the cards behind one entry", async () => {
    await picker().click();
    expect(await page.locator('[data-key="meta:h100"]').count()).toBe(0);
    await page.locator('[data-key="cards"]').click();
    await page.locator('[data-key="meta:h100"]').click();
    await textOf(picker().locator(".dl-device")).toBe("meta:h100:0 modelled");
    await textOf(page.locator(".dl-status-button:visible")).toMatch(/^meta:h100:0 modelled/);
    await pick("cpu");
    expect(await printed('require("devicelab").currentDevice()')).toBe("cpu");
  });

  test("a badge is on the card's clock if a part of the cell used one", async () => {
    const time = async (source: string) => (await notebook.run(source)).locator(".dl-badge > span").first();
    // 2 × 30,000³ FLOPs take a T4 seconds, and a hundred such products take minutes.
    const part = await time(`%device meta:t4
for (let i = 0; i < 100; i++) tf.tidy(() => void tf.ones([3e4, 3e4]).matMul(tf.ones([3e4, 3e4])));
%device cpu
tf.ones([2]).dispose();`);
    await textOf(part).toMatch(/^[\d.]+ min, modelled for t4$/);
    await textOf(await time("tf.ones([2]).dispose();")).toMatch(/^[\d.]+ [mµ]?s$/);
  });

  test("a badge names many cards together, and lists only a few devices", async () => {
    const cell = await notebook.run(`const cards = [...Array(64).keys(), 70, 72, 74, 76, 78];
for (const card of cards) tf.tidy(() => void tf.ones([2]).to("meta:t4:" + card));`);
    await textOf(cell.locator(".dl-badge .dl-device-name")).toBe("cpu|meta:t4:0-63|meta:t4:70|meta:t4:72");
    await textOf(cell.locator(".dl-badge")).toContain("and 3 more");
  });
}
