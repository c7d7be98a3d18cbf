// GELU as one op of the tape, which saves only its input.
import * as tf from "@tensorflow/tfjs";
import { UsageError } from "../session/errors";
import { checkOptions } from "../session/options";
import { asFusedOp } from "../tfjs/autograd/fused";
import { asFloats } from "./arguments";

export interface GeluOptions {
  /** `true` or `"tanh"` uses the formula with tanh, as GPT-2 does. */
  approximate?: boolean | "tanh" | "none";
}

function gelu_(given: tf.Tensor, options: GeluOptions = {}): tf.Tensor {
  checkOptions(options, ["approximate"]);
  const { approximate: choice = false } = options;
  if (![true, false, "tanh", "none"].includes(choice))
    throw new UsageError('gelu\'s approximate must be true, false, "tanh" or "none".');
  const approximate = choice === true || choice === "tanh";
  const x = asFloats("gelu's x", given);
  return asFusedOp("Gelu", { x }, { approximate }, () => ({ x }));
}

/** The activation of most transformers: `x` times the chance that a standard normal value is below `x`. */
export const gelu: <T extends tf.Tensor>(x: T, options?: GeluOptions) => T = tf.op({ gelu_ }) as never;
