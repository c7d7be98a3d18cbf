import * as tf from "@tensorflow/tfjs";
import { join } from "node:path";
import { synchronize, useDevice } from "../kernel/api";
import { packageRoot } from "../kernel/paths";
import { NO_TORCH, startTorch } from "./peer-process";
import { interleave, type Row, type Suite } from "./suite";

/** So few that a card's queue never fills, and the host never waits. */
const BURST = 200;
const BURSTS = 25;

const TARGETS: Record<string, Row["target"]> = { cpu: { peer: "PyTorch", atMost: 5 }, cuda: { atMost: 25 } };

export const suite: Suite = {
  summary: "the host's time to add two tensors of four numbers, and to free the sum",
  async run({ device, quick }) {
    useDevice(device);
    const [a, b] = [tf.ones([4]), tf.ones([4])];
    const torch =
      device === "cpu" ? await startTorch(join(packageRoot, "bench", "launch_torch.py")) : undefined;
    const ours = (): number => {
      let ms = 0;
      for (let burst = 0; burst < BURSTS; burst++) {
        const start = performance.now();
        for (let launch = 0; launch < BURST; launch++) a.add(b).dispose();
        ms += performance.now() - start;
        synchronize();
      }
      return (1000 * ms) / (BURSTS * BURST);
    };
    try {
      const times = await interleave(quick ? 3 : 41, {
        ours,
        theirs: () => torch?.ask(`${BURSTS * BURST}`) ?? NaN,
      });
      const peers = device === "cpu" ? { PyTorch: torch ? times.theirs : NO_TORCH } : undefined;
      return [
        {
          measure: "a tiny add",
          unit: "µs",
          value: times.ours,
          peers,
          target: TARGETS[device.split(":")[0]],
        },
      ];
    } finally {
      torch?.stop();
      tf.dispose([a, b]);
    }
  },
};
