import { expect } from "vitest";
import type { Answers, Expected } from "../course";
import { about, findings, numbers, type Shown } from "../shown";
import { columnsOf, figuresIn, gains } from "../tables";

export function claims(shown: Shown) {
  claimsOnTraining(shown);
  claimsOnServing(shown);
}

function claimsOnTraining({ text, profile }: Shown) {
  const start = profile("first-profile");
  expect(start.layers!.reduce((sum, layer) => sum + layer.parameters, 0)).toEqual(about(163e6));
  expect([start.memory.split!.activationBytes, start.memory.peakBytes]).toEqual([19.2e9, 21.2e9].map(about));
  expect([start.devices[0].utilisation, start.throughput!.tokensPerSecond]).toEqual([1, 14_600].map(about));
  expect(findings(start)).toEqual(["plain-attention", "float32-products"]);
  expect(text("first-profile")).toContain('Give transformer { attention: "fused" }');
  expect(text("first-profile")).toMatch(
    /85% of the time.* 19\.5 TFLOP\/s in float32, and 312 TFLOP\/s in bf16/,
  );

  const [first, second] = ["precision-and-attention", "compile-pad-batch"].map((id) => figuresIn(text(id)));
  const [speeds, mfus, memory] = ["tokens/s (modelled)", "MFU", "memory"].map((title) => [
    ...first[title],
    ...second[title].slice(1),
  ]);
  expect(gains(speeds)).toEqual([3.8, 2, 1.18, 1.17, 1.1].map(about));
  expect(speeds[5] / speeds[0]).toEqual(about(11.7));
  expect([10e9 / speeds[0] / 86_400, 10e9 / speeds[5] / 3600]).toEqual([8, 16].map(about));
  expect([mfus[0], mfus[1], mfus[5]]).toEqual([64, 15, 44]);
  expect(memory[2] / memory[1]).toBeLessThan(0.5);
  expect(memory[5] / memory[4]).toEqual(about(3));
  expect(columnsOf(text("compile-pad-batch")).findings.slice(1, 3)).toEqual(["unaligned-size", "none"]);

  const real = figuresIn(text("published"));
  const [ours, theirs] = [real["modelled tokens/s"], real["published tokens/s"]];
  expect(Math.min(...gains(ours), ...gains(theirs))).toBeGreaterThan(1);
  expect([ours, theirs].map((speed) => Math.round(speed[5] / speed[0]))).toEqual([12, 11]);
  expect([Math.min(...real["too fast by"]), Math.max(...real["too fast by"])]).toEqual([17, 44]);
  expect([gains(ours)[2], gains(theirs)[2]]).toEqual([1.07, 1.22].map(about));
  const shares = real["modelled memory"].map((gigabytes, at) => gigabytes / real["published memory"][at]);
  expect(Math.min(...shares)).toEqual(about(0.75));
  expect(Math.max(...shares)).toBeLessThan(1);
}

function claimsOnServing({ text }: Shown) {
  expect(text("fits")).toMatch(/6,738,415,616 parameters[^]*train, float32 +108 GB[^]*infer, half +13\.5 GB/);

  const [prefill, decoding] = numbers(text("phases"), /([\d,]+) ms/g);
  expect(decoding / prefill).toEqual(about(17));
  const [gigaflops, gigabytes] = numbers(text("phases"), /([\d.]+) G(?:FLOP|B)/g);
  expect([gigabytes, gigaflops / gigabytes]).toEqual([13.8, 1].map(about));

  const batches = figuresIn(text("users"));
  const [waits, rates] = [batches["modelled wait"], batches["modelled tokens/s"]];
  expect([waits[2] / waits[0], rates[2] / rates[0]]).toEqual([1.94, 33].map(about));
  expect(waits.map((ms, at) => ms / batches["published wait"][at])).toEqual([1.13, 1.15, 1.24].map(about));

  const lengths = figuresIn(text("long-texts"));
  expect(lengths["KV cache"]).toEqual([1.1, 16.8, 33.6]);
  expect(lengths.peak[1]).toBeGreaterThan(13.5 + 16.8);
  expect(columnsOf(text("long-texts")).peak[2]).toBe("out of memory");
  expect(gains(lengths["pass (modelled)"])[0]).toEqual(about(1.9));

  const formats = figuresIn(text("quantised"));
  const { peak } = formats;
  expect([peak[0] - peak[1], peak[2] - peak[3]]).toEqual([6.5, 6.5].map(about));
  const [one, , sixteen] = gains(formats["modelled tokens/s"]);
  expect([one, sixteen, gains(formats["published tokens/s"])[0]]).toEqual([1.25, 1.1, 1.49].map(about));
}

export const asides: Expected["asides"] = [
  [
    `const mixedStep = await profileStep(mixed);
    const productMs = mixedStep.ops.filter((op) => op.precision).reduce((sum, op) => sum + op.ms!, 0);
    console.log("products", percent(productMs / mixedStep.wallMs), mixedStep.findings[0].message);`,
    /^products 40% .* move 7\d% of all bytes/,
  ],
  // Saving launches gives nothing.
  [`percent((await profileStep(fused)).devices[0].utilisation!)`, /100%/],
  // The cache is the size that the formula gives.
  [`(await serve(2, 999, "bf16")).memory.split!.activationBytes! / (2 * 32 * 4096 * 2)`, /^2000$/m],
  [
    `const reader = await transformer("llama-2-7b", { precision: "bf16" });
    const prefill = await profile(() => tf.tidy(() => void reader.generate(tf.zeros([1, 1000], "int32"), 1)));
    reader.dispose();
    prefill.ops[0].bound`,
    /compute/,
  ],
];

const mfu = (value: string) => `const mfuOfRun = ${value};`;
const LEARN = "adam.minimize(() => model.loss(ids, ids))";
const MIXED = `(ids: tf.Tensor) => void withPrecision("bf16", () => ${LEARN})`;
const trainer = ({ step = `compile(${MIXED})`, config = "", options = "" }) =>
  `async function makeTrainer(): Promise<any> {
    const sizes = { layers: 2, width: 1024, heads: 16, context: 2048, vocabulary: 30_528 };
    const model = await transformer({ family: "gpt2", ...sizes, ${config} }, { ${options} });
    const adam = adamW(0.0005);
    return { model, adam, step: ${step} };
  }`;
const users = (bytes: number | string, bf16: number | string, int8: number | string) =>
  `const bytesPerToken: any = ${bytes}, usersInBf16: any = ${bf16}, usersInInt8: any = ${int8};`;

export const answers: Answers = {
  "11.1": {
    wrong: [
      [mfu("57"), /in percent/],
      [mfu("6 * 774e6 * 524288 / 1.7 / 312e12"), /There are eight/],
      [mfu("6 * 774e6 * 524288 / 1.7 / (8 * 19.5e12)"), /peak in float32/],
      [mfu("2 * 774e6 * 524288 / 1.7 / (8 * 312e12)"), /only the forward pass/],
      [mfu("6 * 774e6 * 524288 / (8 * 312e12)"), /1\.7 seconds/],
      [mfu("6 * 774e6 * 524288 / 1.7 / (8 * 312)"), /TFLOP\/s/],
      [mfu("0.4"), /6 × parameters × tokens/],
    ],
    right: [mfu("0.57")],
  },
  "11.2": {
    wrong: [
      [trainer({ options: `precision: "bf16"` }), /converts the weights/],
      [
        trainer({ step: `withPrecision("bf16", () => compile((ids: tf.Tensor) => void ${LEARN}))` }),
        /inside the step/,
      ],
      [trainer({ step: `compile(${MIXED.replace("bf16", "tf32")})` }), /half the peak/],
      [trainer({ step: `(ids: tf.Tensor) => compile(${MIXED})(ids)` }), /compile once/],
      [trainer({ step: `(ids: tf.Tensor) => compile(${MIXED})` }), /call adam\.minimize once/],
      [
        trainer({ step: `compile((ids: tf.Tensor) => void model.loss(ids, ids))` }),
        /call adam\.minimize once/,
      ],
      [trainer({ step: `withPrecision("bf16", () => undefined)` }), /step is a function/],
      [trainer({ options: `attention: "plain"` }), /option attention/],
      [trainer({ config: "vocabulary: 30_464" }), /Round up/],
      [trainer({ config: "vocabulary: 30_530" }), /multiple of 8/],
      [trainer({ config: "vocabulary: 50_304" }), /Add only a few/],
      [trainer({ config: "layers: 1" }), /Keep its sizes/],
    ],
    right: [
      trainer({ step: `compile(${MIXED.replace("bf16", "fp16")})`, config: "vocabulary: 32_768" }),
      trainer({
        step: `((inner) => (ids: tf.Tensor) => withPrecision("bf16", () => inner(ids)))(compile((ids: tf.Tensor) => void ${LEARN}))`,
      }),
    ],
  },
  "11.3": {
    wrong: [
      [users(524_288, 3, 7), /These have 1,024/],
      [users(65_536, 30, 61), /a key and a value/],
      [users(4096, 488, 976), /one block/],
      [users(0.131, 15, 30), /in MB/],
      [users(131_072, 16, 31), /Round down/],
      [users(131_072, 15.26, 30.52), /Round down/],
      [users(131_072, 45, 45), /weights need room/],
      [users(131_072, 15, 61), /cache stays in 16 bits/],
      [users(131_072, 30, 15), /2 bytes in bf16/],
      [users(131_072, 61_035, 122_070), /cache of 4,000 tokens/],
    ],
    right: [users("131e3", 15, 30)],
  },
};
