// A real kernel that holds the MLP of workloads.ts, and a function `msPerStep(steps)` that trains it.
import { connectKernel } from "../../kernel/protocol/client";

export interface MlpKernel {
  /** Gives the number that the code prints. */
  evaluate(code: string): Promise<number>;
  stop(): Promise<void>;
}

const SET_UP = `
import * as tf from "@tensorflow/tfjs";
import { profile, synchronize } from "devicelab";
const net = tf.sequential({ layers: [
  tf.layers.dense({ units: 256, activation: "relu", inputShape: [784] }),
  tf.layers.dense({ units: 10 }),
] });
const images = tf.randomNormal([128, 784]), labels = tf.oneHot(tf.randomUniformInt([128], 0, 10), 10);
const adam = tf.train.adam();
function msPerStep(steps: number) {
  const start = performance.now();
  for (let step = 0; step < steps; step++) {
    adam.minimize(() => tf.losses.softmaxCrossEntropy(labels, net.apply(images) as tf.Tensor));
  }
  synchronize();
  return (performance.now() - start) / steps;
}`;

export async function startMlpKernel(device: string): Promise<MlpKernel> {
  const kernel = await connectKernel({ env: { DEVICELAB_DEVICE: device } });
  const evaluate = async (code: string): Promise<number> => {
    let text = "";
    const reply = await kernel.request(
      "execute_request",
      { code },
      { onMessage: ({ content }) => (text += content.text ?? "") },
    );
    if (reply.status !== "ok") throw new Error(`${reply.ename}: ${reply.evalue}`);
    return parseFloat(text);
  };
  await evaluate(SET_UP).catch(async (error) => Promise.reject((await kernel.stop(), error)));
  return { evaluate, stop: () => kernel.stop() };
}
