/** The MLP of workloads.ts as a cell, with a function `msPerStep(steps)` that trains it. */
export const MLP_CELL = `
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
