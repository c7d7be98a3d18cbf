import * as tf from "@tensorflow/tfjs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { transformer, useDevice } from "../kernel/api";
import { packageRoot } from "../kernel/paths";
import { startTorch } from "./peer-process";
import { interleave, SETTLE_MS, type Suite } from "./suite";

const MODEL = "distilbert/distilgpt2";
const REQUEST = { prompt: [464, 3290, 373, 257, 1263, 290, 4950, 530], count: 48 };
const NO_PEER = { missing: "set TORCH_PYTHON to a Python that has transformers" };

export const suite: Suite = {
  summary: `${MODEL} writes ${REQUEST.count} tokens at batch 1, greedily, in float32`,
  async run({ device, quick }) {
    useDevice(device);
    const model = await transformer(`hf:${MODEL}`);
    const peer = await startTorch(join(packageRoot, "bench", "decoding_torch.py"), MODEL);
    const ours = (options: { compile?: boolean }) => async (): Promise<number> => {
      await pause(SETTLE_MS);
      const start = performance.now();
      tf.tidy(() => model.generate([REQUEST.prompt], REQUEST.count, options).dataSync());
      return (performance.now() - start) / REQUEST.count;
    };
    const contenders = {
      eager: ours({}),
      compiled: ours({ compile: true }),
      theirs: async () => (await pause(SETTLE_MS), peer?.ask(JSON.stringify(REQUEST)) ?? NaN),
    };
    try {
      await interleave(1, contenders);
      const ms = await interleave(quick ? 1 : 11, contenders);
      const peers = { transformers: peer ? ms.theirs : NO_PEER };
      const target = device === "cpu" ? { peer: "transformers", atMost: 1 } : undefined;
      return [
        { measure: "a token", unit: "ms", value: ms.eager, peers, target },
        { measure: "a token, compiled", unit: "ms", value: ms.compiled, peers },
      ];
    } finally {
      peer?.stop();
      model.dispose();
    }
  },
};
