// Adam with weight decay that is kept out of the moments. Adam's rule and the shared step read its further settings.
import * as tf from "@tensorflow/tfjs";
import { UsageError } from "../../session/errors";
import { checkOptions } from "../../session/options";

export interface AdamWOptions {
  /** Each step multiplies every weight by 1 − rate × this. 0.01 by default. */
  weightDecay?: number;
  /** 0.9 by default. */
  beta1?: number;
  /** 0.999 by default. */
  beta2?: number;
  /** 1e-8 by default. */
  epsilon?: number;
  /** Scales the gradients down so that their norm, taken all together, is at most this. */
  clipNorm?: number;
  /** Averages the gradients of this many calls of `minimize`, and updates on the last. 1 by default. */
  accumulate?: number;
}

class AdamW extends tf.AdamOptimizer {
  static override get className(): string {
    return "AdamW";
  }

  private readonly weightDecay: number;
  private readonly clipNorm: number | undefined;
  private readonly accumulate: number;

  constructor(rate: number, options: AdamWOptions) {
    super(rate, options.beta1 ?? 0.9, options.beta2 ?? 0.999, options.epsilon ?? 1e-8);
    this.weightDecay = options.weightDecay ?? 0.01;
    this.clipNorm = options.clipNorm ?? undefined;
    this.accumulate = options.accumulate ?? 1;
  }

  override getConfig(): tf.serialization.ConfigDict {
    const { weightDecay, clipNorm, accumulate } = this;
    return { ...super.getConfig(), weightDecay, clipNorm: clipNorm ?? null, accumulate };
  }

  static override fromConfig<T extends tf.serialization.Serializable>(
    _: tf.serialization.SerializableConstructor<T>,
    config: tf.serialization.ConfigDict,
  ): T {
    return new AdamW(config.learningRate as number, config) as never;
  }
}

// So that a model that was saved with its optimizer loads.
tf.serialization.registerClass(AdamW);

const RANGES: Record<string, [string, (value: number) => boolean]> = {
  weightDecay: ["0 or more", (value) => value >= 0],
  beta1: ["at least 0 and below 1", (value) => value >= 0 && value < 1],
  beta2: ["at least 0 and below 1", (value) => value >= 0 && value < 1],
  epsilon: ["0 or more", (value) => value >= 0],
  clipNorm: ["above 0", (value) => value > 0],
  accumulate: ["whole, and 1 or more", (value) => Number.isInteger(value) && value >= 1],
};

/** An optimizer with the arithmetic and the defaults of PyTorch's AdamW. */
export function adamW(rate = 0.001, options: AdamWOptions = {}): tf.AdamOptimizer {
  if (!Number.isFinite(rate) || rate < 0)
    throw new UsageError("adamW takes a learning rate first, as in adamW(0.001, { weightDecay: 0.1 }).");
  checkOptions(options, Object.keys(RANGES));
  for (const [name, value] of Object.entries(options)) {
    const [range, isWithin] = RANGES[name];
    if (value != null && !(typeof value === "number" && isWithin(value)))
      throw new UsageError(`adamW's ${name} must be a number that is ${range}.`);
  }
  return new AdamW(rate, options);
}
