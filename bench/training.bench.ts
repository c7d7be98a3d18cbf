import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { fashionMnist } from "../kernel/data/datasets";
import { withLoaderPath } from "../kernel/hardware/tensorflow/loader-path";
import { messageOf } from "../kernel/session/errors";
import { packageRoot } from "../kernel/paths";
import { RUNNER_FLAGS } from "../kernel/protocol/runner-flags";
import { bundleScript } from "../scripts/build/script.mjs";
import { NO_TORCH, startPeer, startTorch, type PeerProcess } from "./peer-process";
import { JUDGED_ROUNDS, median, SETTLE_MS, spread, type Missing, type Row, type Suite } from "./suite";
import { buildUpstreamAddon } from "./training/build-upstream";
import type { Workload } from "./training/workloads";

type Contenders = Record<
  "eager" | "compiled" | "xla" | "no-xla" | "upstream addon" | "PyTorch" | "torch.compile" | "jax.jit",
  PeerProcess | Missing
>;

const ROUNDS = 7;

const NO_JAX = { missing: "set TORCH_PYTHON to a Python that has jax" };
const NOT_UPSTREAM = { missing: "tfjs has no attention and no AdamW" };

/** The most that a step may take, as a multiple of each peer's time. */
type Targets = Partial<Record<"eager" | "compiled", Partial<Record<keyof Contenders, number>>>>;

const MLP: Workload = { network: "mlp", batch: 128, steps: 100 };

const WORKLOADS: [name: string, workload: Workload, targets?: Targets][] = [
  ["MLP, batch 1", { ...MLP, batch: 1 }],
  ["MLP, batch 128", MLP, { eager: { PyTorch: 1.1 }, compiled: { PyTorch: 1, "jax.jit": 1.4 } }],
  ["MLP, batch 128, AdamW", { ...MLP, decays: true }, { eager: { PyTorch: 1.1 } }],
  ["MLP, batch 1024", { ...MLP, batch: 1024, steps: 25 }],
  [
    "CNN, batch 128",
    { network: "cnn", batch: 128, steps: 8 },
    { eager: { PyTorch: 0.9 }, compiled: { PyTorch: 0.5 } },
  ],
  [
    "transformer, batch 32",
    { network: "transformer", batch: 32, steps: 10 },
    { eager: { PyTorch: 1.1 }, compiled: { PyTorch: 0.9 } },
  ],
];

export const suite: Suite = {
  summary: "one Adam step, beside tfjs-node's own addon, PyTorch and JAX",
  async run({ device, quick }) {
    const contenders = await startContenders(device);
    const folder = mkdtempSync(join(tmpdir(), "devicelab-bench-"));
    try {
      const rows: Row[] = [];
      for (const [name, workload, targets] of WORKLOADS) {
        const rounds = quick ? 3 : targets ? JUDGED_ROUNDS : ROUNDS;
        const taking = {
          ...contenders,
          ...((workload.decays || workload.network === "transformer") && { "upstream addon": NOT_UPSTREAM }),
          ...(workload.decays && { "jax.jit": { missing: "its step has no weight decay" } }),
        };
        rows.push(...(await measure(taking, name, workload, rounds, device === "cpu" ? targets : {})));
      }
      const epoch = await writeEpoch(folder);
      const name = "MLP, epoch of Fashion-MNIST";
      if ("missing" in epoch) return [...rows, { measure: name, unit: "ms", value: epoch }];
      return [...rows, ...(await measure(contenders, name, { ...MLP, steps: 1, epoch }, quick ? 1 : 5))];
    } finally {
      for (const contender of Object.values(contenders)) if ("stop" in contender) contender.stop();
      rmSync(folder, { recursive: true });
    }
  },
};

async function startContenders(device: string): Promise<Contenders> {
  const env = withLoaderPath({ ...process.env, DEVICELAB_DEVICE: device });
  const ours = async (mode: string): Promise<PeerProcess> => {
    const started = await startPeer(
      process.execPath,
      [...RUNNER_FLAGS, await bundleScript(packageRoot, "bench/training/ours.ts"), mode],
      env,
    );
    if (!started) throw new Error("devicelab did not start");
    return started;
  };
  const onCard = device.startsWith("cuda");
  const upstream = await buildUpstreamAddon();
  const upstreamEnv = onCard ? env : { ...env, CUDA_VISIBLE_DEVICES: "" };
  const python = (script: string, ...args: string[]): Promise<PeerProcess | undefined> =>
    startTorch(join(packageRoot, "bench", "training", script), ...args);
  const torch = async (mode: string): Promise<PeerProcess | Missing> =>
    (await python("torch_worker.py", onCard ? device : "cpu", mode)) ?? NO_TORCH;
  return {
    eager: await ours("eager"),
    compiled: await ours("compiled"),
    xla: await ours("xla"),
    "no-xla": await ours("no-xla"),
    "upstream addon":
      typeof upstream !== "string"
        ? upstream
        : ((await startPeer(
            process.execPath,
            [await bundleScript(packageRoot, "bench/training/upstream.ts"), upstream],
            upstreamEnv,
          )) ?? { missing: "its addon did not load" }),
    PyTorch: await torch("eager"),
    "torch.compile": await torch("compiled"),
    "jax.jit": (await python("jax_worker.py")) ?? NO_JAX,
  };
}

async function measure(
  contenders: Contenders,
  name: string,
  workload: Workload,
  rounds: number,
  targets: Targets = {},
): Promise<Row[]> {
  const running = Object.entries(contenders).filter(
    (entry): entry is [string, PeerProcess] => "ask" in entry[1],
  );
  const figures: Record<string, number[]> = Object.fromEntries(running.map(([who]) => [who, []]));
  // The first round warms up. They take turns, so a busy machine slows them alike.
  for (let round = 0; round <= rounds; round++) {
    for (const [who, contender] of running) {
      await pause(SETTLE_MS);
      const ms = await contender.ask(JSON.stringify(workload));
      if (round > 0) figures[who].push(ms);
    }
  }
  const figureOf = (who: keyof Contenders): number | Missing =>
    figures[who] ? median(figures[who]) : (contenders[who] as Missing);
  const row = (who: "eager" | "compiled", peers: (keyof Contenders)[], target?: Row["target"]): Row => ({
    measure: `${name}, ${who}`,
    unit: "ms",
    value: figureOf(who),
    peers: Object.fromEntries(peers.map((peer) => [peer, figureOf(peer)])),
    spreads: Object.fromEntries(
      Object.entries({ ...figures, value: figures[who] }).map(([key, all]) => [key, spread(all)]),
    ),
    target,
  });
  // A row has one target, so each further target has a row with only its peer.
  const rowsOf = (who: "eager" | "compiled", peers: (keyof Contenders)[]): Row[] => {
    const [first, ...others] = Object.entries(targets[who] ?? {}).map(([peer, atMost]) => ({ peer, atMost }));
    return [row(who, peers, first), ...others.map((target) => row(who, [target.peer as never], target))];
  };
  return [
    ...rowsOf("eager", ["upstream addon", "PyTorch"]),
    ...rowsOf("compiled", ["PyTorch", "torch.compile", "jax.jit", "xla", "no-xla"]),
  ];
}

async function writeEpoch(folder: string): Promise<NonNullable<Workload["epoch"]> | Missing> {
  try {
    const { train, sample } = await fashionMnist();
    if (sample) return { missing: "the whole data set is not on this machine" };
    const files = { images: join(folder, "images"), labels: join(folder, "labels") };
    writeFileSync(files.images, train.images);
    writeFileSync(files.labels, train.labels);
    return files;
  } catch (error) {
    return { missing: messageOf(error) };
  }
}
