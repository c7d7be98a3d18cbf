// tfjs's layers computed with fewer ops and less memory. Their results stay the same.
import * as tf from "@tensorflow/tfjs";
import { engine, wrap } from "../tfjs/internals";
import { prototypeOf } from "../tfjs/layers/keras";
import { withShape } from "./arguments";
import { gelu } from "./gelu";
import { linear } from "./linear";
import { normalise } from "./norms";

interface LayerNormalization {
  axis: number[];
  epsilon: number;
  gamma: tf.LayerVariable | null;
  beta: tf.LayerVariable | null;
  call(inputs: tf.Tensor | tf.Tensor[]): tf.Tensor;
}

interface Dense {
  kernel: tf.LayerVariable;
  bias: tf.LayerVariable | null;
  activation: { apply(x: tf.Tensor): tf.Tensor };
  invokeCallHook(inputs: unknown, options: unknown): void;
  call(inputs: tf.Tensor | tf.Tensor[], options: unknown): tf.Tensor;
}

const onlyInput = (inputs: tf.Tensor | tf.Tensor[]): typeof inputs =>
  Array.isArray(inputs) && inputs.length === 1 ? inputs[0] : inputs;

export function speedUpUpstreamLayers(): void {
  // tfjs repeats the mean, the variance, the gain and the bias to the size of the input.
  wrap(prototypeOf<LayerNormalization>("LayerNormalization"), "call", (upstream) => {
    return function (this: LayerNormalization, inputs) {
      const x = onlyInput(inputs);
      if (Array.isArray(x) || x.dtype !== "float32") return upstream.call(this, inputs);
      const { axis: axes, epsilon } = this;
      const shape = x.shape.map((size, axis) => (axes.includes(axis) ? size : 1)).slice(Math.min(...axes));
      return tf.tidy(() => {
        const [gain, bias] = [this.gamma, this.beta].map((weight) =>
          weight ? withShape(weight.read(), shape) : undefined,
        );
        return normalise("LayerNorm", { x, gain, bias }, { axes, epsilon });
      });
    };
  });
  // Under the tape nothing is fused, and tfjs reshapes and transposes around the product for nothing.
  wrap(prototypeOf<Dense>("Dense"), "call", (upstream) => {
    return function (this: Dense, inputs, options) {
      const x = onlyInput(inputs);
      // Not `isTapeOn`: both runs of a checkpointed function must launch the same ops.
      if (Array.isArray(x) || x.dtype !== "float32" || engine.state.gradientDepth === 0)
        return upstream.call(this, inputs, options);
      return tf.tidy(() => {
        this.invokeCallHook(inputs, options);
        return this.activation.apply(linear(x, this.kernel.read(), this.bias?.read()));
      });
    };
  });
  for (const name of ["gelu", "gelu_new"]) {
    const activation = prototypeOf<{ apply(x: tf.Tensor): tf.Tensor }>(name);
    wrap(activation, "apply", () => (x) => gelu(x, { approximate: name === "gelu_new" }));
  }
}
