import type { Inputs, Value } from "../engine";
import type { AdamAttrs } from "../own-kernels";

type Floats = Value<Float32Array>;

/** The two bias corrections are folded into the rate and epsilon, so that they cost no pass over the weights. */
export function adamRates(inputs: Inputs<Floats>, { beta1, beta2, epsilon }: AdamAttrs): Floats[] {
  const [rate, power1, power2] = [inputs.learningRate, inputs.power1, inputs.power2].map(
    ({ buffer }) => buffer[0],
  );
  const root = Math.sqrt(1 - power2);
  return [(rate * root) / (1 - power1), root * epsilon, power1 * beta1, power2 * beta2].map((number) => ({
    shape: [],
    dtype: "float32",
    buffer: Float32Array.of(number),
  }));
}

export function adamUpdate(
  { value, gradient, m, v, rate, epsilon }: Inputs<Floats>,
  attrs: AdamAttrs,
): Floats[] {
  const [beta1, beta2] = [attrs.beta1, attrs.beta2].map(Math.fround);
  const first = m.buffer.map((mean, at) => mean * beta1 + gradient.buffer[at] * (1 - beta1));
  const second = v.buffer.map((mean, at) => mean * beta2 + gradient.buffer[at] ** 2 * (1 - beta2));
  const weights = value.buffer.map(
    (weight, at) => weight - (first[at] * rate.buffer[0]) / (Math.sqrt(second[at]) + epsilon.buffer[0]),
  );
  return [weights, first, second].map((buffer) => ({ ...value, buffer }));
}
