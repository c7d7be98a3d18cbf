import { expect, test } from "vitest";
import { useProfilingKernel } from "../../support/profile";

const { run, profileOf } = useProfilingKernel();

async function estimate(options: string): Promise<Record<string, string>> {
  const { text } = await run(`%estimate ${options}`);
  expect(text).toMatch(/^Estimate/);
  return Object.fromEntries(text.split("\n").map((line) => line.split(/ {3,}/)));
}

test.each([
  [
    "--params 7B --tokens 1T --gpus 64 --tflops 800 --mfu 0.4",
    { time: "23.7 days (570 h)", compute: "4.2e+22 FLOPs" },
  ],
  ["--params 125e6 --tokens 2.5B --gpus 1 --tflops 100 --mfu 40%", { time: "0.54 days (13 h)" }],
  [
    "--params 7B",
    { "train, float32": "112 GB", "train, mixed": "126 GB", "infer, half": "14 GB", time: "not known" },
  ],
  ["--params 4.5B --card a100 --context 512", { "train, mixed": "81 GB", "fewest cards": "1" }],
  // Activations take it past one card.
  ["--params 4.5B --card a100", { activations: "7.64 GB", "fewest cards": "2" }],
  ["llama-2-70b --card a100 --cards 16 --shard all --batch 8", { "fewest cards": "no number" }],
  ["--params 1B --tokens 60B --card a100 --precision tf32 --mfu 1", { speed: "26,000 tokens/s" }],
  ["--params 1B --tokens 60B --card p100 --precision fp16 --mfu 1", { speed: "1,550 tokens/s" }],
  // 2 × 32 layers × 4,096 × 2 bytes × 4,096 tokens
  ["llama-2-7b --card a100", { "infer, half": "13.5 GB", "KV cache": "2.15 GB", decoding: "131 tokens/s" }],
  // A quarter of the heads have keys and values.
  [
    "llama-3-8b --batch 8 --context 4096 --precision int4",
    { "infer, int4": "4.52 GB", "KV cache": "4.29 GB" },
  ],
  ["--params 1B --tokens 60B --tflops 100 --mfu 1 --watts 100", { energy: "100 kWh", carbon: "44.5 kg CO₂" }],
  ["--params 1B --optimizer sgd --memory 4GB", { "train, float32": "8 GB", "fewest cards": "4" }],
  [
    "--params 7B --tokens 1T --gpus 64 --card H100",
    { time: "19.2 days (461 h)", energy: "20.6 MWh", "fewest cards": "2" },
  ],
  [
    "--params 1B --tokens 60B --gpus 10 --tflops 100 --mfu 1 --price $2 --watts 500 --pue 1.2 --carbon 100",
    { time: "4.17 days (100 h)", cost: "2,000", energy: "600 kWh", carbon: "60 kg CO₂" },
  ],
])("an estimate with %s", async (options, rows) => {
  expect(await estimate(options)).toMatchObject(rows);
});

test("the fewest cards each hold their shard beside their own activations, and one fewer does not", async () => {
  const on = (cards: number) =>
    estimate(`llama-2-70b --card a100 --shard all --context 1024 --cards ${cards}`);
  const fewest = Number((await on(2))["fewest cards"]);
  const [enough, tooFew] = [await on(fewest), await on(fewest - 1)].map((rows) =>
    parseFloat(rows["each card"]),
  );
  expect([enough <= 85.9, tooFew > 85.9]).toEqual([true, true]);
});

test("a convolutional model's FLOPs are counted, not guessed from its parameters", async () => {
  await run(
    "const net = tf.sequential({ layers: [tf.layers.conv2d({ filters: 10, kernelSize: 5, useBias: false, inputShape: [104, 104, 4] })] });",
  );
  // 1,000 weights, each used at 100 × 100 places.
  expect(await estimate("net --examples 1k --batch 10 --card t4")).toMatchObject({
    "train, float32": "16 kB",
    // The input and the output, and no gradient for the input.
    activations: "5.73 MB",
    compute: "4.04e+10 FLOPs",
  });
});

test("a shared layer counts each time it runs, also in a nested model, and frozen layers have no backward pass", async () => {
  await run(`const input = tf.input({ shape: [100] }), layer = tf.layers.dense({ units: 100 });
const shared = tf.model({ inputs: input, outputs: Array.from({ length: 8 }).reduce((h) => layer.apply(h), input) });
const nested = tf.sequential({ layers: [shared] });
const frozen = tf.sequential({ layers: [1000, 1000, 2].map((units) => tf.layers.dense({ units, inputShape: [1000], trainable: units === 2 })) });`);
  for (const name of ["shared", "nested"])
    expect(await estimate(`${name} --examples 1M --batch 1000`)).toMatchObject({
      activations: "3.6 MB",
      compute: "4.62e+11 FLOPs",
    });
  expect(await estimate("frozen --examples 1M --batch 1000")).toMatchObject({ compute: "4.01e+12 FLOPs" });
});

test("an estimate changes nothing: not a layer's state, the random numbers or a card's memory", async () => {
  await run(`const make = () => (lab.seed(1), tf.sequential({ layers: [
  tf.layers.simpleRNN({ units: 3, stateful: true, dropout: 0.5, batchInputShape: [2, 2, 2] }), tf.layers.batchNormalization()] }));
const look = (net) => JSON.stringify([net.predict(tf.ones([2, 2, 2])).arraySync(), Math.random(), lab.memoryAllocated("meta:t4")]);
const untouched = look(make()), rnn = make();`);
  await estimate("rnn --examples 1k --card t4 --modelled --batch 100000000");
  const { text } = await run("console.log(look(rnn)); console.log(untouched)");
  expect(text.split("\n")[0]).toBe(text.split("\n")[1]);
});

test("a transformer's estimate agrees with a profile of the whole model", async () => {
  await run(`%device meta:a100
const gpt = await lab.transformer({ family: "gpt2", layers: 5, width: 512, heads: 8, vocabulary: 8192, context: 1024 });
const ids = tf.zeros([32, 1024], "int32") as tf.Tensor2D, adam = tf.train.adam();
const step = () => lab.withPrecision("bf16", () => void adam.minimize(() => gpt.loss(ids, ids), false, Object.values(gpt.weights)));
step();`);
  const { memory, throughput, mfu, wallMs } = await profileOf("step()");
  const rows = await estimate("gpt --batch 32 --tokens 32768 --card a100 --modelled");
  const figure = (row: string) => parseFloat(rows[row].replaceAll(",", ""));
  expect(rows.activations).toMatch(/GB$/);
  expect((figure("activations") * 1e9) / memory.split!.activationBytes!).toBeCloseTo(1, 1);
  expect(figure("speed") / throughput!.tokensPerSecond!).toBeCloseTo(1, 1);
  expect(figure("compute") / ((mfu!.flopsPerSecond * wallMs) / 1e3)).toBeCloseTo(1, 1);
  await run("gpt.dispose(); adam.dispose(); ids.dispose();");
});

test("a modelled step is never said to pass the card's peak", async () => {
  await run(
    "const convs = tf.sequential({ layers: [0, 1, 2].map(() => tf.layers.conv2d({ filters: 256, kernelSize: 3, padding: 'same', inputShape: [56, 56, 256] })) });",
  );
  for (const card of ["t4", "v100", "p100"]) {
    const { text } = await run(`%estimate convs --examples 1M --card ${card} --modelled --batch 128`);
    expect(text).toMatch(/\(modelled for .*\): (MFU (\d\d?|100)% of|its convolutions skip)/);
  }
});

test("an estimate is also an HTML table, which asks only for what is missing", async () => {
  const { outputs } = await run("%estimate --params 7B --card a100");
  expect(outputs[0].data["text/html"]).toMatch(
    />time<\/td><td[^>]*>not known<\/td><td[^>]*>give --tokens<\/td>/,
  );
});

test("loose weights are counted", async () => {
  await run(
    "const weights = { w: tf.variable(tf.zeros([30, 30])), biases: [tf.variable(tf.zeros([100]))] };",
  );
  expect(await estimate("weights")).toMatchObject({ "infer, float32": "4 kB" });
});

test.each([
  "",
  "--params lots",
  "--params 0",
  "--params 7B --mfu 40",
  "--params 7B --gpus 0.5",
  "--params 7B --card z80",
  "--params 7B --memory 24",
  "--params 7B --card t4 --precision bf16",
  "--params 7B --card v100 --precision tf32",
  "--params 7B --card t4 --modelled",
  "gpt2 --context 1025",
  "net --context 8",
  "nothing",
  "net --params 7B",
])("an estimate with %s is refused", async (options) => {
  expect((await run(`%estimate ${options}`, "error")).error.ename).toBe("UsageError");
});
