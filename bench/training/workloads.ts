// The Adam steps that are timed, for any build of tfjs. The Python workers have the same ones.
import type * as Tf from "@tensorflow/tfjs";

type Tfjs = typeof Tf;
type Step = (x: Tf.Tensor, y: Tf.Tensor) => void;

export interface Workload {
  network: "mlp" | "cnn" | "transformer";
  batch: number;
  /** One pass over the images in this file, each batch made from host memory, in place of `steps` on one batch. */
  epoch?: { images: string; labels: string };
  steps: number;
  /** With AdamW in place of Adam. */
  decays?: boolean;
}

/** What devicelab adds to tfjs. */
export interface Additions {
  attention?(q: Tf.Tensor, k: Tf.Tensor, v: Tf.Tensor, options: { tokensFirst: boolean }): Tf.Tensor;
  adamW?(): Tf.Optimizer;
}

const TOKENS = 64;
const WIDTH = 64;
const HEADS = 4;

function layersOf(tf: Tfjs, network: "mlp" | "cnn"): Tf.layers.Layer[] {
  const { dense, conv2d, maxPooling2d, flatten } = tf.layers;
  if (network === "mlp")
    return [dense({ units: 256, activation: "relu", inputShape: [784] }), dense({ units: 10 })];
  return [
    conv2d({ filters: 16, kernelSize: 3, activation: "relu", inputShape: [28, 28, 1] }),
    maxPooling2d({ poolSize: 2 }),
    conv2d({ filters: 32, kernelSize: 3, activation: "relu" }),
    maxPooling2d({ poolSize: 2 }),
    flatten(),
    dense({ units: 10 }),
  ];
}

/** Attention and a feed-forward layer, each after a layer norm, then a mean over tokens and ten classes. */
function transformer(tf: Tfjs, attention: NonNullable<Additions["attention"]>): (x: Tf.Tensor) => Tf.Tensor {
  const called = (layer: Tf.layers.Layer) => (x: Tf.Tensor) => layer.apply(x) as Tf.Tensor;
  const [first, second] = [0, 1].map(() => called(tf.layers.layerNormalization()));
  const [query, key, value, mix, down, classes] = [WIDTH, WIDTH, WIDTH, WIDTH, WIDTH, 10].map((units) =>
    called(tf.layers.dense({ units })),
  );
  const up = called(tf.layers.dense({ units: 4 * WIDTH, activation: "gelu" }));
  const forward = (x: Tf.Tensor): Tf.Tensor => {
    const normed = first(x);
    const [q, k, v] = [query, key, value].map((layer) =>
      layer(normed).reshape([-1, TOKENS, HEADS, WIDTH / HEADS]),
    );
    const attended = x.add(mix(attention(q, k, v, { tokensFirst: true }).reshape(x.shape)));
    return classes(attended.add(down(up(second(attended)))).mean(1));
  };
  // Layers make their weights at the first call.
  tf.tidy(() => void forward(tf.zeros([1, TOKENS, WIDTH])));
  return forward;
}

export const INPUT_SHAPES = { mlp: [784], cnn: [28, 28, 1], transformer: [TOKENS, WIDTH] };

export function makeStep(
  tf: Tfjs,
  { network, decays }: Pick<Workload, "network" | "decays">,
  { attention, adamW }: Additions,
): Step {
  const model = network === "transformer" ? undefined : tf.sequential({ layers: layersOf(tf, network) });
  const forward = model
    ? (x: Tf.Tensor): Tf.Tensor => model.apply(x) as Tf.Tensor
    : transformer(tf, attention!);
  const adam = decays ? adamW!() : tf.train.adam();
  return (x, y) => void adam.minimize(() => tf.losses.softmaxCrossEntropy(y, forward(x)));
}
