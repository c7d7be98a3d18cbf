import { expect } from "vitest";
import type { Answers, Expected } from "../course";
import { about, findings, numbers, type Shown } from "../shown";
import { columnsOf, figuresIn, gains } from "../tables";

export function claims(shown: Shown) {
  claimsOnCommunication(shown);
  claimsOnRuns(shown);
}

function claimsOnCommunication({ text, profile }: Shown) {
  const sums = "[ 1111, 2222, 3333, 4444 ]";
  expect(text("two-halves").match(/\[.*\]/g)).toEqual(["[ 100, 200, 300, 400 ]", "[ 3333 ]", sums, sums]);

  const rings = figuresIn(text("ring-times"));
  const [nvLink, published, pcie] = ["NVLink, modelled", "NVLink, published", "PCIe, modelled"].map(
    (title) => rings[title],
  );
  for (const times of [nvLink, pcie]) expect(times[4] / times[2]).toBeLessThan(2);
  expect(Math.min(...pcie.map((ms, at) => ms / nvLink[at]))).toBeGreaterThan(10);
  for (const at of [0, 1, 2]) expect(Math.abs(nvLink[at] / published[at] - 1)).toBeLessThan(0.08);

  const slow = profile("lanes");
  const { ms, exposedMs, bytes } = slow.communication!;
  expect([slow.time!.deviceMs, ms, slow.wallMs, bytes]).toEqual([50, 70, 96, 498e6].map(about));
  expect([exposedMs / ms, exposedMs / slow.wallMs]).toEqual([2 / 3, 0.49].map(about));
  expect(findings(slow)).toEqual(["exposed-communication"]);
  expect(slow.findings[0].message).toMatch(/larger batch.*accumulate.*NVLink/);
  const buckets = slow.timeline!.spans.filter(({ name }) => name === "AllReduce");
  expect(buckets[0].start).toBeGreaterThan(slow.breakdown!.total.forwardMs!);
  expect(buckets.at(-1)!.bytes).toBeGreaterThan(4 * 50_304 * 768);

  const remedies = figuresIn(text("three-remedies"));
  expect(remedies.communication).toEqual([70, 70, 70, 5.4].map(about));
  expect(remedies.exposed).toEqual([46.8, 25, 46.5, 1.4].map(about));
  expect(remedies["memory a card"].slice(1, 3)).toEqual([19.4, 6.6].map(about));

  expect(columnsOf(text("shards"))["peak a card"][0]).toBe("out of memory");
  const shards = figuresIn(text("shards"));
  expect(shards["peak a card"].slice(1)).toEqual([61 + 10, 13.5 + 10].map(about));
  expect(shards.communication[2] / shards["step (modelled)"][2]).toBeGreaterThan(0.5);
  expect(shards.exposed[2] / shards.communication[2]).toBeLessThan(0.03);
  expect(shards.exposed[1]).toBeGreaterThan(20 * shards.exposed[2]);
}

function claimsOnRuns({ text }: Shown) {
  expect(text("strong-scaling")).toContain("64 cards are 18 times as fast as 1, with the same work");
  const { "hours (modelled)": hours, cost } = figuresIn(text("time-and-cost"));
  expect([hours[0] / hours[1], cost[1] / cost[0], cost[4] / cost[0]]).toEqual([7, 1.15, 3.6].map(about));
  expect([gains(cost)[3], gains(hours)[3]]).toEqual([1.94, 0.97].map(about));
  // For the discussion.
  expect(hours.slice(0, 3)).toEqual([14.8, 2.12, 1.25].map(about));

  const clusters = figuresIn(text("published"));
  expect(gains(clusters["modelled tokens/s a card"])).toEqual([1, 1].map(about));
  const [sixteen, , sixtyFour] = clusters["published tokens/s a card"];
  expect(sixtyFour / sixteen).toEqual(about(1));
  expect(clusters["too fast by"]).toEqual([11, 37, 12]);

  expect(text("estimate")).toMatch(/^train, float32 +108 GB[^]*at 85\.9 GB each[^]*^time +104 days/m);
  const [cardHours] = numbers(text("estimate"), /([\d,]+) card-hours/g);
  expect([cardHours, 184_320 / cardHours]).toEqual([160_000, 1.16].map(about));
}

export const asides: Expected["asides"] = [
  // Two cards finish in under 8 hours.
  [
    `const pair = await profileUpdate({ model: gpt2, cards: 2, batch: 32 });
    10e9 / pair.throughput!.tokensPerSecond! / 3600`,
    /^7\.\d+$/m,
  ],
];

const seconds = (ring: string, step: string) => `const allReduceSeconds = ${ring}, stepSeconds = ${step};`;
const average = (result: string, buckets = "gradients.map((own) => tf.concat(own))") =>
  `function average(gradients: tf.Tensor[][]): any {
    const sizes = gradients[0].map(({ size }) => size);
    const buckets = ${buckets};
    return ${result};
  }`;
const MEANS = "allReduce(buckets, { mean: true })";
const SPLIT = "map((bucket) => tf.split(bucket, sizes))";
const cards = (all: number, optimizer: number) =>
  `const cardsWithAll: any = ${all}, cardsWithOptimizer: any = ${optimizer};`;

export const answers: Answers = {
  "12.1": {
    wrong: [
      [seconds("6 / 20", "0.45"), /sends the gradients once/],
      [seconds("12 / 20", "0.75"), /its own part/],
      [seconds("0.225", "0.45"), /two halves/],
      [seconds("1.5 * 1.5 / 20", "0.45"), /takes 4 bytes/],
      [seconds("1.8", "1.95"), /only one card/],
      [seconds("450", "600"), /milliseconds/],
      [seconds("0.45", "0.9"), /no overlap/],
      [seconds("0.45", "0.45"), /only the backward pass can hide/],
      [seconds("0.45", "0.15"), /only the exposed part/],
      [seconds("0.45", "0.75"), /not the forward pass/],
    ],
    right: [seconds("0.45", "0.6")],
  },
  "12.2": {
    wrong: [
      [average(`allReduce(buckets).${SPLIT}`), /Those are the sums/],
      [average(MEANS), /Split each card's bucket again/],
      [average(`(${MEANS}, buckets.${SPLIT})`), /that allReduce returns/],
      [average(`${MEANS}.map((bucket) => tf.split(bucket, sizes.length))`), /list of their sizes/],
      [average(`${MEANS}.${SPLIT}`, "gradients.map((own) => tf.stack(own))"), /different sizes/],
      [average(`${MEANS}.${SPLIT}`, "[tf.concat(gradients.flat())]"), /gradients of one card/],
      [average(`${MEANS}.${SPLIT}`, "gradients as any"), /one bucket from each card/],
      [average(`Array(gradients.length).fill(tf.split(${MEANS}[0], sizes))`), /Split each of them/],
      [average(`gradients.map((_, card) => tf.split(${MEANS}[card], sizes))`), /call allReduce once/],
    ],
    right: [average(`allReduce(buckets).map((bucket) => bucket.div(gradients.length).split(sizes))`)],
  },
  "12.3": {
    wrong: [
      [cards(14, 8), /Leave room for the activations/],
      [cards(15, 8), /Activations are not sharded/],
      [cards(6, 8), /only the weights/],
      [cards(22, 8), /Round up/],
      [cards(24, 8), /the fewest that fit/],
      [cards(23, 7.33), /Round up/],
      [cards(23, 2), /all the weights and gradients/],
      [cards(23, 4), /8 bytes for every parameter/],
    ],
    right: [cards(23, 8)],
  },
};
