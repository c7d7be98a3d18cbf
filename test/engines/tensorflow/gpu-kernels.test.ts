// The ops that common code launches must have GPU kernels, or on a card they would fall back.
// The fixture is TF_GetAllRegisteredKernels of TensorFlow 2.21's CUDA wheel, for GPU and DEFAULT:
// each op's kernels, as the type codes that they take.
import * as tf from "@tensorflow/tfjs";
import { expect, test, vi } from "vitest";
import { activeDevice } from "../../../kernel/devices/selection";
import { Plans } from "../../../kernel/engines/tensorflow/plans";
import { signatureOf } from "../../../kernel/engines/tensorflow/signature";
import registry from "../../fixtures/nvidia/gpu-kernels.json";
import { isolate } from "../../support/devices";

function hasGpuKernel(op, inputs, given): boolean {
  const { attrs } = signatureOf(op, inputs, given);
  const takes = (constraint: string) => {
    const [name, codes] = constraint.split("=");
    return attrs[name]?.type === undefined || codes.split(/\D/).includes(String(attrs[name].type));
  };
  return (registry[op] ?? []).some((kernel) => kernel.split(" ").filter(Boolean).every(takes));
}

isolate("sim:0");

test("training, indexing and creation use only ops that have GPU kernels", async () => {
  Object.assign(activeDevice().open().launcher, { onCard: true });
  const find = vi.spyOn(Plans.prototype, "find");
  const { layers } = tf;
  const networks = [
    [
      layers.embedding({ inputDim: 8, outputDim: 4, inputLength: 36 }),
      layers.layerNormalization(),
      layers.lstm({ units: 4 }),
    ],
    [
      layers.reshape({ targetShape: [6, 6, 1], inputShape: [36] }),
      layers.conv2d({ filters: 2, kernelSize: 3, padding: "same", activation: "relu" }),
      layers.batchNormalization(),
      layers.depthwiseConv2d({ kernelSize: 2 }),
      layers.maxPooling2d({ poolSize: 2 }),
      layers.averagePooling2d({ poolSize: 2 }),
      layers.flatten(),
      layers.dropout({ rate: 0.5 }),
    ],
  ];
  const x = tf.randomUniformInt([20, 36], 0, 8).toFloat();
  for (const network of networks) {
    const model = tf.sequential({ layers: [...network, layers.dense({ units: 8, activation: "softmax" })] });
    model.compile({ optimizer: "adam", loss: "sparseCategoricalCrossentropy", metrics: ["accuracy"] });
    await model.fit(x, x.max(1), { verbose: 0 });
  }
  const rows = tf.range(0, 20, 1, "int32").reshape([20, 1]);
  tf.scatterND(rows, tf.gatherND(x, rows), [20, 36]);
  tf.grad((logits) => tf.losses.softmaxCrossEntropy(x, logits))(tf.linspace(0, 1, 720).reshape([20, 36]));

  const launched = find.mock.calls.map(([op, inputs, attrs]) => [
    `${op}(${inputs.map(({ dtype }) => dtype)})`,
    [op, inputs, attrs],
  ]);
  find.mockRestore();
  const kinds = new Map(launched);
  expect(kinds.size).toBeGreaterThan(60);
  expect([...kinds].filter(([, call]) => !hasGpuKernel(...call)).map(([kind]) => kind)).toEqual([]);
});
