// A contender's side of the benchmark: for each workload read from standard input, prints its milliseconds.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import type * as Tf from "@tensorflow/tfjs";
import { INPUT_SHAPES, makeStep, type Additions, type Workload } from "./workloads";

export interface Contender extends Additions {
  tf: typeof Tf;
  wrap: <Step extends (...args: never[]) => unknown>(step: Step) => Step;
  /** Waits for the device. */
  finish(): void;
}

export async function serve(contender: Contender): Promise<void> {
  let current: { request: string; time(): number } | undefined;
  console.log("ready");
  for await (const request of createInterface(process.stdin)) {
    if (current?.request !== request) {
      // Or the last network's variables would be among those that the optimizer looks at.
      contender.tf.disposeVariables();
      current = { request, time: prepare(contender, JSON.parse(request)) };
    }
    console.log(current.time());
  }
}

function prepare({ tf, wrap, finish, ...additions }: Contender, workload: Workload): () => number {
  const { network, batch, steps, epoch } = workload;
  const step = wrap(makeStep(tf, workload, additions));
  const timed = (work: () => void): number => {
    const start = performance.now();
    work();
    finish();
    return performance.now() - start;
  };
  if (!epoch) {
    const x = tf.randomNormal([batch, ...INPUT_SHAPES[network]]);
    const y = tf.oneHot(tf.randomUniformInt([batch], 0, 10), 10).toFloat();
    return () => timed(() => Array.from({ length: steps }, () => step(x, y))) / steps;
  }
  const images = Float32Array.from(readFileSync(epoch.images), (byte) => byte / 255);
  const labels = Int32Array.from(readFileSync(epoch.labels));
  return () =>
    timed(() => {
      for (let start = 0; start < labels.length; start += batch) {
        tf.tidy(() => {
          const y = labels.subarray(start, start + batch);
          const x = tf.tensor(images.subarray(start * 784, (start + batch) * 784), [
            y.length,
            ...INPUT_SHAPES[network],
          ]);
          step(x, tf.oneHot(y, 10, 1, 0, "float32"));
        });
      }
    });
}
