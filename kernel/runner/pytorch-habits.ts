// What to write in place of a PyTorch habit, by the TypeError that the habit causes.

import { scopeEntries } from "../session/scope";

const METHODS: Record<string, string> = {
  tolist: "x.arraySync(), or await x.array()",
  numpy: "x.dataSync(), or await x.data()",
  cuda: 'x.to("cuda")',
  cpu: 'x.to("cpu")',
  backward: "optimizer.minimize(() => loss), with the forward pass inside the function",
  zero_grad: "optimizer.minimize(() => loss), which needs no zeroing",
  view: "x.reshape([rows, columns])",
  unsqueeze: "x.expandDims(axis)",
  permute: "x.transpose([1, 0])",
  matmul: "a.matMul(b)",
  argmax: "x.argMax(axis)",
  float: 'x.cast("float32")',
  parameters: "model.trainableWeights",
  randn: "tf.randomNormal([rows, columns])",
  rand: "tf.randomUniform([rows, columns])",
  arange: "tf.range(start, stop)",
  cat: "tf.concat([a, b], axis)",
};

export function findHabitHint(message: string): string | undefined {
  if (message.startsWith(".for is not iterable"))
    return "Use braces to destructure an object, as in for (const { x, y } of batches(train)).";
  const [, owner, name] = /^(.*\.)?([\w$]+) is not a function$/.exec(message) ?? [];
  if (!name) return undefined;
  if (owner === "shape." && name === "forEach") return "A shape is one array, as in tf.ones([2, 3]).";
  if (owner) return Object.hasOwn(METHODS, name) ? `TensorFlow.js writes ${METHODS[name]}.` : undefined;
  const isLayer = "computeOutputShape" in Object(new Map(scopeEntries()).get(name));
  return isLayer ? `A model is called with ${name}.apply(x).` : undefined;
}
