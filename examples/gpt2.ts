// GPT-2, for the weights that Hugging Face's transformers saves. distilgpt2.ipynb uses it.
import { readFileSync } from "node:fs";
import * as tf from "@tensorflow/tfjs";
import { attention, gelu, hubFile, layerNorm, loadTensors, mark } from "devicelab";

export interface Gpt2 {
  config: { n_layer: number; n_head: number; n_positions: number; layer_norm_epsilon: number };
  weights: Record<string, tf.Tensor>;
}

/** One block's keys and values for all tokens so far, each `[heads, tokens, width]`. */
export type KeysAndValues = { keys: tf.Tensor; values: tf.Tensor };

export async function readJson(source: string): Promise<object> {
  return JSON.parse(readFileSync(await hubFile(source), "utf8"));
}

/** Loads `hf:owner/model` onto the current device. */
export async function loadGpt2(source: string): Promise<Gpt2> {
  const config = (await readJson(`${source}/config.json`)) as Gpt2["config"];
  const weights: Gpt2["weights"] = {};
  for (const [name, tensor] of Object.entries(await loadTensors(source))) {
    // This "bias" is a stored causal mask, which `attention` makes for itself.
    if (name.endsWith(".attn.bias")) tensor.dispose();
    else weights[name.replace("transformer.", "")] = tensor;
  }
  return { config, weights };
}

function linear({ weights }: Gpt2, name: string, x: tf.Tensor): tf.Tensor {
  return tf.matMul(x, weights[`${name}.weight`]).add(weights[`${name}.bias`]);
}

function norm({ weights, config }: Gpt2, name: string, x: tf.Tensor): tf.Tensor {
  return layerNorm(x, weights[`${name}.weight`], weights[`${name}.bias`], config.layer_norm_epsilon);
}

function attend(
  model: Gpt2,
  block: string,
  x: tf.Tensor,
  past?: KeysAndValues,
): { y: tf.Tensor } & KeysAndValues {
  const [queries, newKeys, newValues] = linear(model, `${block}.attn.c_attn`, norm(model, `${block}.ln_1`, x))
    .reshape([x.shape[0], 3 * model.config.n_head, -1])
    .transpose([1, 0, 2])
    .split(3);
  const keys = past ? tf.concat([past.keys, newKeys], 1) : newKeys;
  const values = past ? tf.concat([past.values, newValues], 1) : newValues;
  const mixed = attention(queries, keys, values, { causal: true }).transpose([1, 0, 2]).reshape(x.shape);
  return { y: x.add(linear(model, `${block}.attn.c_proj`, mixed)), keys, values };
}

function mlp(model: Gpt2, block: string, x: tf.Tensor): tf.Tensor {
  const wide = linear(model, `${block}.mlp.c_fc`, norm(model, `${block}.ln_2`, x));
  return x.add(linear(model, `${block}.mlp.c_proj`, gelu(wide, { approximate: true })));
}

/**
 * Reads the tokens `ids`, which come after those in `past`. It gives a score (logit) for each token
 * that could come next, and the KV cache of all tokens so far.
 */
export function forward(
  model: Gpt2,
  ids: tf.Tensor,
  past: KeysAndValues[] = [],
): { logits: tf.Tensor; cache: KeysAndValues[] } {
  const { weights, config } = model;
  const start = past[0]?.keys.shape[1] ?? 0;
  if (ids.size === 0 || start + ids.size > config.n_positions)
    throw new RangeError(`This model reads 1 to ${config.n_positions} tokens, not ${start + ids.size}.`);
  return tf.tidy(() => {
    let x = weights["wte.weight"].gather(ids).add(weights["wpe.weight"].slice(start, ids.size));
    const cache: KeysAndValues[] = [];
    for (let index = 0; index < config.n_layer; index++) {
      const { y, keys, values } = mark("attention", () =>
        tf.tidy(() => attend(model, `h.${index}`, x, past[index])),
      );
      cache.push({ keys, values });
      x = mark("mlp", () => tf.tidy(() => mlp(model, `h.${index}`, y)));
    }
    // The table of token vectors is also the output layer.
    const last = norm(model, "ln_f", x.slice(ids.size - 1));
    return {
      logits: mark("output", () => tf.matMul(last, weights["wte.weight"], false, true).flatten()),
      cache,
    };
  });
}

/** Adds the likeliest next token, `count` times. */
export function generate(model: Gpt2, prompt: number[], count: number, { useCache = true } = {}): number[] {
  const tokens = [...prompt];
  let past: KeysAndValues[] = [];
  for (let step = 0; step < count; step++) {
    const unread = past.length > 0 ? tokens.slice(-1) : tokens;
    const next = tf.tidy(() => {
      const { logits, cache } = forward(model, tf.tensor1d(unread, "int32"), past);
      tokens.push(logits.argMax().item());
      return useCache ? cache : [];
    });
    tf.dispose(past);
    past = next;
  }
  tf.dispose(past);
  return tokens;
}
