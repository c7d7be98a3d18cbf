// Decoding. Each token is chosen on the device and stays there, so the host never waits between tokens.
import * as tf from "@tensorflow/tfjs";
import { withCleanup } from "../../session/cleanup";
import { compileFunction } from "../../tfjs/backend/compile";
import { attendToCache } from "../attention";
import { KeyValueCache } from "./cache";
import type { Decoder, Pass } from "./decoder";
import { readSequences, rotationFor, type Settings } from "./passes";
import { causalBias, plainAttention } from "./plain-attention";
import type { Rotation } from "./rotary";

export interface GenerateOptions {
  /** 0, the default, takes the likeliest token. Above 0, tokens are drawn from softmax(logits / temperature). */
  temperature?: number;
  /** Runs each token's ops as one graph, which the model keeps for later calls. */
  compile?: boolean;
}

/** What the tokens of one call share. */
interface Run {
  cache: KeyValueCache;
  /** Every position of the cache. */
  places: tf.Tensor;
  rotation?: Rotation;
  temperature: number;
}

/** The newest token, `[batch, 1]`, with its position and its rows in the cache. */
type Newest = Record<"token" | "position" | "rows", tf.Tensor>;

type Step = (newest: Newest, run: Run) => tf.Tensor;

export class Generator {
  private readonly compiled: Step & { dispose(): void };

  constructor(
    private readonly decoder: Decoder,
    private readonly attention: Settings["attention"],
  ) {
    const generate: Step = (newest, run) => this.step(newest, run);
    this.compiled = compileFunction(generate as never) as never;
  }

  /** `ids` is `[batch, tokens]`. Call it inside a scope. */
  generate(ids: tf.Tensor, count: number, { temperature = 0, compile = false }: GenerateOptions): tf.Tensor {
    const { decoder } = this;
    const [batch, prompt] = ids.shape;
    // The last token is never read.
    const cache = new KeyValueCache(batch, prompt + count - 1);
    const work = (): tf.Tensor => {
      const tokens = [tf.tidy(() => this.readPrompt(ids, temperature, count > 1 ? cache : undefined))];
      const places = tf.range(0, cache.length, 1, "int32");
      const run = { cache, places, rotation: rotationFor(decoder, cache.length), temperature };
      const next = (at: number): tf.Tensor => {
        // Indices are made outside the graph, which on a processor would have to stop to check them.
        const position = tf.tensor1d([at], "int32");
        const newest = { token: tokens.at(-1)!, position, rows: cache.rowsAt(position) };
        return compile ? this.compiled(newest, run) : this.step(newest, run);
      };
      for (let at = prompt; at < cache.length; at++) tokens.push(tf.tidy(() => next(at)));
      return tf.concat(tokens, 1);
    };
    return withCleanup(() => cache.dispose(), work);
  }

  dispose(): void {
    this.compiled.dispose();
  }

  private readPrompt(ids: tf.Tensor, temperature: number, cache?: KeyValueCache): tf.Tensor {
    const x = readSequences(
      this.decoder,
      ids,
      { attention: this.attention, dropout: 0, checkpoint: false },
      cache,
    );
    return choose(this.decoder.head(x.slice([0, ids.shape[1]! - 1])), temperature);
  }

  private step({ token, position, rows }: Newest, { cache, places, rotation, temperature }: Run): tf.Tensor {
    const { decoder } = this;
    const positions = {
      rotation: rotation?.map((table) => table.gather(position)) as Rotation | undefined,
      bias: decoder.asActivation(causalBias(position, places)),
    };
    const attend: Pass["attend"] = (block, q, key, value, mask) => {
      const [k, v] = cache.append(block, rows, [key, value]);
      return this.attention === "plain" ? plainAttention(q, k, v, mask!, 0) : attendToCache(q, k, v, mask!);
    };
    const x = decoder.embed(token, () => position, 0);
    return choose(
      decoder.head(decoder.runBlocks(x, positions, { attend, dropout: 0, checkpoint: false })),
      temperature,
    );
  }
}

/** Adding Gumbel noise and taking the largest is the same as drawing from the softmax. */
function choose(logits: tf.Tensor, temperature: number): tf.Tensor {
  if (temperature === 0) return logits.argMax(-1);
  const noise = tf.randomUniform(logits.shape).log().neg().log();
  // Not logits / temperature, which can overflow.
  return logits.sub(noise.mul(temperature)).argMax(-1);
}
