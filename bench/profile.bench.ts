import { join } from "node:path";
import { packageRoot } from "../kernel/paths";
import { formatCount } from "../kernel/shared/format/units";
import { startKernel, type CellRunner } from "./cell-runner";
import { NO_TORCH, startTorch, type PeerProcess } from "./peer-process";
import { interleave, JUDGED_ROUNDS, type Missing, type Row, type Suite } from "./suite";
import { MLP_CELL } from "./training/mlp-cell";

type Evaluate = CellRunner["evaluate"];

/** The effect is a tenth, and over thirty rounds the ratio moves by half of that between runs. */
const ROUNDS = 4 * JUDGED_ROUNDS;

const setUp = (steps: number): string => `
const plainMsPerStep = () => msPerStep(${steps});
async function profiledMsPerStep() {
  const start = performance.now();
  await profile(plainMsPerStep);
  return (performance.now() - start) / ${steps};
}
async function megabytesHeldAfter(ops: number) {
  require("node:v8").setFlagsFromString("--expose-gc");
  const collect = require("node:vm").runInNewContext("gc");
  const held = () => (collect(), collect(), process.memoryUsage().heapUsed + process.memoryUsage().arrayBuffers);
  const small = tf.ones([8]);
  let bytes = 0;
  await profile(() => {
    for (let op = 0; op < ops; op++) small.neg().dispose();
    synchronize();
    bytes = held();
  });
  return bytes / 1e6;
}`;

export const suite: Suite = {
  summary:
    "what profiling costs an Adam step of an MLP (784-256-10, batch 128), building the profile included",
  async run({ device, quick }) {
    const steps = quick ? 10 : 100;
    const kernel = await startKernel(device, MLP_CELL + setUp(steps));
    const torch =
      (await startTorch(join(packageRoot, "bench", "profile_torch.py"), String(steps))) ?? NO_TORCH;
    const { evaluate } = kernel;
    try {
      return [
        ...(await timeRows(evaluate, torch, quick ? 3 : ROUNDS)),
        await memoryRow(evaluate, quick ? 2_000 : 100_000),
      ];
    } finally {
      if ("stop" in torch) torch.stop();
      await kernel.stop();
    }
  },
};

async function timeRows(evaluate: Evaluate, torch: PeerProcess | Missing, rounds: number): Promise<Row[]> {
  const inTorch = (mode: string) => () => ("ask" in torch ? torch.ask(mode) : NaN);
  const contenders = {
    plain: () => evaluate("console.log(`${plainMsPerStep()}`)"),
    profiled: () => evaluate("console.log(`${await profiledMsPerStep()}`)"),
    torchPlain: inTorch("plain"),
    torchProfiled: inTorch("profiled"),
    torchStacks: inTorch("stacks"),
  };
  await interleave(1, contenders);
  const ms = await interleave(rounds, contenders);
  const torchRow = (measure: string, value: number): Row =>
    "ask" in torch
      ? { measure, unit: "ms", value, peers: { plain: ms.torchPlain } }
      : { measure, unit: "ms", value: torch };
  return [
    {
      measure: "profiled step",
      unit: "ms",
      value: ms.profiled,
      peers: { plain: ms.plain },
      target: { peer: "plain", atMost: 1.15 },
    },
    torchRow("PyTorch step on cpu, torch.profiler", ms.torchProfiled),
    torchRow("the same with stacks, shapes and memory", ms.torchStacks),
  ];
}

async function memoryRow(evaluate: Evaluate, ops: number): Promise<Row> {
  const heldAfter = (count: number): Promise<number> =>
    evaluate(`console.log("" + (await megabytesHeldAfter(${count})))`);
  await heldAfter(ops);
  const peer = `${formatCount(ops)} ops`;
  const peers = { [peer]: await heldAfter(ops) };
  const measure = `JavaScript heap while recording ${formatCount(10 * ops)} ops`;
  return { measure, unit: "MB", value: await heldAfter(10 * ops), peers, target: { peer, atMost: 1.02 } };
}
