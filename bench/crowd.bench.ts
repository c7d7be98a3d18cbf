import { join } from "node:path";
import { packageRoot } from "../kernel/paths";
import { startKernel } from "./cell-runner";
import { NO_TORCH, startTorch } from "./peer-process";
import { interleave, type Suite } from "./suite";
import { MLP_CELL } from "./training/mlp-cell";
import type { Workload } from "./training/workloads";

const STUDENTS = 8;

export const suite: Suite = {
  summary: `${STUDENTS} kernels train an MLP at once, and then ${STUDENTS} PyTorch processes with their default threads`,
  async run({ quick }) {
    const workload: Workload = { network: "mlp", batch: 128, steps: quick ? 10 : 100 };
    const forEach = <T>(start: () => Promise<T>): Promise<T[]> =>
      Promise.all(Array.from({ length: STUDENTS }, start));
    const script = join(packageRoot, "bench", "training", "torch_worker.py");
    const kernels = await forEach(() => startKernel("cpu", MLP_CELL));
    const peers = (await forEach(() => startTorch(script, "cpu", "eager"))).filter(
      (peer) => peer !== undefined,
    );
    const msPerStep = (start: () => Promise<unknown>[]) => async (): Promise<number> => {
      const began = performance.now();
      await Promise.all(start());
      return (performance.now() - began) / (STUDENTS * workload.steps);
    };
    const contenders = {
      ours: msPerStep(() => kernels.map(({ evaluate }) => evaluate(`msPerStep(${workload.steps});`))),
      theirs: msPerStep(() => peers.map((peer) => peer.ask(JSON.stringify(workload)))),
    };
    try {
      await interleave(1, contenders);
      const { ours, theirs } = await interleave(quick ? 1 : 7, contenders);
      return [
        {
          measure: "the host's time for each step",
          unit: "ms",
          value: ours,
          peers: { PyTorch: peers.length === STUDENTS ? theirs : NO_TORCH },
          target: { peer: "PyTorch", atMost: 1 },
        },
      ];
    } finally {
      for (const peer of peers) peer.stop();
      await Promise.all(kernels.map((kernel) => kernel.stop()));
    }
  },
};
