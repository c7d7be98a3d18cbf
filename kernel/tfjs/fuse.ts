import type * as tf from "@tensorflow/tfjs";

export function fuse<Inputs, Settings>(
  _name: string,
  formula: (inputs: Inputs, settings: Settings) => tf.Tensor[],
): typeof formula {
  return formula;
}
