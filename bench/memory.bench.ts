import { startKernel } from "./cell-runner";
import { interleave, JUDGED_ROUNDS, type Row, type Suite } from "./suite";

const PEER = "off";
const SET_UP = `%typecheck off
import * as tf from "@tensorflow/tfjs";
import { synchronize } from "devicelab";
function trainer(inputs: number, units: number, batch: number) {
  const net = tf.sequential({ layers: [
    tf.layers.dense({ units, activation: "relu", inputShape: [inputs] }),
    tf.layers.dense({ units: 10 }),
  ] });
  const x = tf.randomNormal([batch, inputs]), y = tf.oneHot(tf.randomUniformInt([batch], 0, 10), 10);
  const adam = tf.train.adam(), weights = net.trainableWeights.map((weight) => weight.read());
  const loss = () => tf.losses.softmaxCrossEntropy(y, net.apply(x));
  return () => tf.tidy(() => void adam.minimize(loss, false, weights));
}
const steps = { mlp: trainer(784, 256, 128), tiny: trainer(4, 4, 2), large: trainer(8, 1024, 32768) };
let cpuAtStart;`;

const LOOPS = [
  { step: "mlp", measure: "MLP (784-256-10, batch 128)", steps: 100 },
  { step: "tiny", measure: "tiny ops (4-4-10, batch 2)", steps: 300 },
  { step: "large", measure: "large activations (8-1024-10, batch 32,768)", steps: 1 },
];

export const suite: Suite = {
  summary: "CPU time for each step of a tidy Adam loop with %memory auto on, the end of its cell included",
  async run({ device, quick }) {
    const { evaluate, stop } = await startKernel(device, SET_UP);
    try {
      const rows: Row[] = [];
      for (const { step, measure, steps } of LOOPS) {
        const msPerStep = async (auto: string): Promise<number> => {
          // Turning it on runs a collection, so both sides start from one.
          await evaluate(`%memory auto on\n%memory auto ${auto}`);
          await evaluate(
            `cpuAtStart = process.cpuUsage(); for (let i = 0; i < ${steps}; i++) steps.${step}(); synchronize();`,
          );
          const micros = await evaluate(
            'console.log("" + Object.values(process.cpuUsage(cpuAtStart)).reduce((user, system) => user + system))',
          );
          return micros / 1e3 / steps;
        };
        const contenders = { value: () => msPerStep("on"), [PEER]: () => msPerStep("off") };
        await interleave(1, contenders);
        const { value, ...peers } = await interleave(quick ? 3 : JUDGED_ROUNDS, contenders);
        rows.push({ measure, unit: "ms", value, peers, target: { peer: PEER, atMost: 1.1 } });
      }
      return rows;
    } finally {
      await stop();
    }
  },
};
