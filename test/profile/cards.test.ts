import { sum } from "d3-array";
import { beforeAll, describe, expect, test } from "vitest";
import { laneChart } from "../../kernel/shared/charts/lanes";
import { lanesSvg } from "../../kernel/shared/charts/lanes-svg";
import type { Profile } from "../../kernel/shared/profile";
import { timeParts } from "../../kernel/shared/profile/summary";
import { profileText } from "../../kernel/shared/profile/text";
import { chromeTrace } from "../../kernel/shared/profile/trace";
import { useProfilingKernel } from "../support/profile";

const { run, profileOf } = useProfilingKernel();

const idsOf = ({ findings }: Profile) => findings.map(({ id }) => id);
const paintOf = (profile: Profile, lane: number, kind?: string) =>
  sum(laneChart(profile)!.lanes[lane].bars, (bar) => (!kind || bar.kind === kind ? bar.to - bar.from : 0));
const expectToAddUp = (profile: Profile) => {
  expect(sum(timeParts(profile), ({ ms }) => ms)).toBeCloseTo(profile.wallMs, 2);
  expect(profile.time!.javascriptMs).toBeCloseTo(profile.modelled!.javascriptMs!, 2);
};

describe("a group of cards", () => {
  const stepOn = async (options: string, rows: number) => {
    await run(`const step = lab.dataParallel(train, ${options}), ids = tf.zeros([${rows}, 128], "int32");
for (let i = 0; i < 3; i++) step(ids);`);
    return profileOf("step(ids)");
  };
  let [one, eight, sharded]: Profile[] = [];
  beforeAll(async () => {
    await run(`%device meta:a100
const shape = { family: "gpt2", width: 768, heads: 12, vocabulary: 50304, context: 128 };
const model = await lab.transformer({ ...shape, layers: 2 }), optimizer = lab.adamW(1e-4);
const train = (ids: tf.Tensor) => void optimizer.minimize(() => model.loss(ids, ids));`);
    one = await stepOn("{ count: 1 }", 32);
    eight = await stepOn("{ count: 8 }", 256);
    sharded = await stepOn('{ count: 1024, shard: "all" }', 1024);
  });

  test("all-reduces every gradient, and is slower than one card by the exposed part", () => {
    expect(one.communication).toBeUndefined();
    const { ms, exposedMs, bytes } = eight.communication!;
    expect(bytes).toBe(eight.memory.split!.weightBytes);
    expect(exposedMs).toBeLessThan(ms);
    expect(eight.wallMs - one.wallMs).toBeCloseTo(exposedMs, 0);
    expect(profileText(eight)).toMatch(/^links +communication .* exposed /m);
    expect(idsOf(eight)).not.toContain("exposed-communication");
    expectToAddUp(eight);
  });

  test("has the tokens, peak and energy of all its cards, and the memory of each", () => {
    expect(eight).toMatchObject({ device: "meta:a100:0-7", cards: 8, throughput: { tokens: 256 * 128 } });
    expect(eight.mfu!.peakFlopsPerSecond).toBe(8 * one.mfu!.peakFlopsPerSecond);
    expect(eight.mfu!.share * eight.wallMs).toBeCloseTo(one.mfu!.share * one.wallMs, 1);
    expect(eight.devices[0].energyJoules! / one.devices[0].energyJoules!).toBeCloseTo(8, 0);
    for (const part of ["weightBytes", "optimizerBytes"])
      expect(sharded.memory.split![part]).toBeLessThan(eight.memory.split![part] / 300);
  });

  test("has one pair of lanes, which show what the totals say, also in a trace", () => {
    expect(laneChart(sharded)!.lanes.map(({ name }) => name)).toEqual([
      "host",
      "meta:a100:0-1023 (modelled)",
      "its links",
    ]);
    const { ms, exposedMs } = sharded.communication!;
    expect(paintOf(sharded, 1)).toBeCloseTo(sharded.time!.deviceMs!, 1);
    expect(paintOf(sharded, 2)).toBeCloseTo(ms, 1);
    expect(paintOf(sharded, 2, "exposed")).toBeCloseTo(exposedMs, 1);
    const exposed = chromeTrace(sharded).traceEvents.filter(({ cat }) => cat === "exposed");
    expect(sum(exposed, ({ dur }) => Number(dur)) / 1e3).toBeCloseTo(exposedMs, 1);
  });

  test("with too little work for each card, the first finding is exposed communication", () => {
    expect(sharded.findings[0]).toMatchObject({
      id: "exposed-communication",
      message: expect.stringMatching(/larger batch.*Mixed precision.*shard less/),
    });
    expect(sharded.findings[0].message).not.toContain("accumulate");
    expect(sharded.notes.join()).toMatch(/between machines are assumed/);
  });

  test.each([
    ["a fixed", "256", "the same work"],
    ["a growing", "32 * n", "8 times the work"],
  ])("a sweep with %s batch gives the speed-up, and prices every card", async (_, rows, work) => {
    await run(
      "%device meta:a100\nconst net = await lab.transformer({ ...shape, layers: 1 }), sgd = tf.train.sgd(0.1);",
    );
    const { text, profile } = await run(`%%profile --sweep n=1,8 --price 3600
lab.dataParallel((ids: tf.Tensor) => void sgd.minimize(() => net.loss(ids, ids)), { count: n })(tf.zeros([${rows}, 128], "int32"))`);
    expect(text).toMatch(
      new RegExp(`^On meta:a100 \\(modelled\\), 8 cards are [67]\\.\\d times as fast as 1, with ${work}`),
    );
    const [, { cards, wallMs, cost }] = profile.comparison!.runs;
    expect(cards).toBe(8);
    expect(cost).toBeCloseTo((8 * wallMs!) / 1e3, 3);
  });

  test("%estimate gives nearly the communication of the profile", async () => {
    const { text } = await run(
      "%estimate model --cards 8 --card a100 --batch 32 --context 128 --precision fp32 --modelled",
    );
    const ms = Number(/^communication +([\d.]+) ms/m.exec(text)![1]);
    expect(Math.abs(ms / eight.communication!.ms - 1)).toBeLessThan(0.1);
    const each = async (shard: string) =>
      /^each card +(.*?B)/m.exec(
        (await run(`%estimate --params 1B --cards 8 --context 1 --precision fp32 --shard ${shard}`)).text,
      )![1];
    expect([await each("none"), await each("optimizer"), await each("all")]).toEqual([
      "16 GB",
      "9 GB",
      "2 GB",
    ]);
  });
});

describe("separate cards", () => {
  const makeParts = (count: number) =>
    run(`%device meta:h100
const parts = Array.from({ length: ${count} }, (_, i) => lab.withDevice("meta:h100:" + i, () => tf.tidy(() => tf.zeros([4096, 4096]).to("meta:h100:" + i))));`);
  const tidily = (code: string) => profileOf(`tf.tidy(() => void (${code}))`);

  test("each has its lanes, and only unequal work before a collective is a finding", async () => {
    await makeParts(8);
    const even = await tidily("lab.allReduce(parts.map((x) => x.matMul(x).matMul(x)))");
    expect(idsOf(even)).toEqual([]);
    expect(even.communication!.bytes).toBe(4 * 4096 ** 2);
    expect(laneChart(even)!.lanes).toHaveLength(17);
    expectToAddUp(even);
    const uneven = await tidily("lab.allReduce(parts.map((x, i) => (i === 3 ? x.matMul(x) : x).matMul(x)))");
    expect(uneven.findings).toMatchObject([
      { id: "uneven-work", message: expect.stringContaining("meta:h100:3") },
    ]);
  });

  test("a queued copy does not hold the host, and a chain of them makes the cards take turns", async () => {
    const chain = await tidily("parts.reduce((h, x) => h.to(x.device).matMul(x))");
    expect(chain.time!.copyMs).toBeLessThan(chain.transfers.d2d.ms / 2);
    expect(idsOf(chain)).toEqual(["taking-turns"]);
    expect(chain.timeline!.spans).toContainEqual(
      expect.objectContaining({ stream: "links", from: "meta:h100:0", to: "meta:h100:1" }),
    );
    expectToAddUp(chain);
  });

  test("a profile of 300 stays small", async () => {
    await makeParts(300);
    const profile = await tidily("lab.allReduce(parts)");
    expect(laneChart(profile)!.lanes).toHaveLength(17);
    expect(lanesSvg(laneChart(profile)!).length).toBeLessThan(100_000);
    expect(profileText(profile).split("\n").length).toBeLessThan(25);
  });
});

test("the lanes show whole compiled steps, although the host launches them in microseconds", async () => {
  await run(`%device meta:t4
const square = tf.zeros([1024, 1024]), product = lab.compile(() => square.matMul(square));
product(), product();`);
  const profile = await profileOf(`for (let i = 0; i < 40; i++) square.neg().dispose();
for (let i = 0; i < 200; i++) product().dispose();`);
  const { start, end, steps } = profile.timeline!.window!;
  const { ms, calls } = profile.ops.find(({ name }) => name === "CompiledStep")!;
  expect(end - start).toBeCloseTo((steps! * ms!) / calls, 2);
});

test("the remedies for decoding are narrower weights, and generate's own compile", async () => {
  await run(`%device meta:t4
const wide = tf.variable(tf.zeros([8192, 8192])), rows = tf.zeros([16, 8192]), tiny = await lab.transformer({ family: "gpt2", context: 64, layers: 2, width: 64, heads: 2, vocabulary: 100 });`);
  const reading = await profileOf("for (let i = 0; i < 60; i++) rows.matMul(wide).dispose();");
  expect(reading.findings).toMatchObject([
    { id: "float32-products", message: expect.stringContaining('model.to("fp16")') },
  ]);
  const { findings } = await profileOf('tf.tidy(() => void tiny.generate(tf.zeros([16, 4], "int32"), 8))');
  expect(findings[0]).toMatchObject({
    id: "launch-bound",
    message: expect.stringContaining("{ compile: true }"),
  });
});

test("a note says why float32 attention passes a card's float32 peak", async () => {
  const notesOn = async (card: string) => {
    await run(`%device meta:${card}\nconst heads = tf.zeros([8, 12, 4096, 64]);`);
    const { notes } = await profileOf("lab.attention(heads, heads, heads).dispose()");
    await run("heads.dispose()");
    return notes.join(" ");
  };
  expect(await notesOn("a100")).toContain("can pass the float32 peak");
  expect(await notesOn("t4")).not.toContain("float32 peak");
});
