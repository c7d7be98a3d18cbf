// Adam and AdamW, with one kernel for each variable in place of fourteen.
import * as tf from "@tensorflow/tfjs";
import { flatInputs } from "../../core/kernel-inputs";
import type { AdamAttrs } from "../../core/own-kernels";
import { launch } from "../../devices/dispatch/launch";
import { activeDevice } from "../../devices/selection";
import { isOurBackend } from "../../tfjs/backend";
import { prepareForUpdate, updatesInPlace } from "../../tfjs/backend/in-place";
import { storageOf } from "../../tfjs/backend/storage-of";
import { isTfjsWatching } from "./for-each";
import { applyKernel, type Operand, type Operands, type Tensors } from "./formula";
import type { Rule, Settings, Update } from "./rule";

const keptOf = ({ learningRate, weightDecay = 0 }: Settings): number => 1 - learningRate * weightDecay;

export const adam: Rule = {
  name: "AdamUpdate",
  isFused: true,
  slots: () => ({ m: 0, v: 0 }),
  squares: ["v"],
  // The bias corrections are folded into the rate and epsilon, so that they cost no pass over the weights.
  // They undo averages that the kernel takes with float32 betas.
  scalars(settings, step) {
    const root = Math.sqrt(1 - Math.fround(settings.beta2) ** step);
    return {
      rate: (settings.learningRate * root) / (1 - Math.fround(settings.beta1) ** step),
      epsilon: settings.epsilon * root,
      ...(settings.weightDecay ? { kept: keptOf(settings) } : {}),
    };
  },
  correct(scalars, first, second) {
    const root = second.sqrt();
    return { ...scalars, rate: scalars.rate.mul(root).div(first), epsilon: scalars.epsilon.mul(root) };
  },
  update(update) {
    if (!isOurBackend()) return withPlainOps(update);
    const { value, gradient, slots, scalars, settings } = update;
    const { rate, epsilon, kept } = scalars;
    const inputs: Operands = { value, gradient, m: slots.m, v: slots.v, rate, epsilon };
    if (kept) inputs.kept = kept;
    const attrs = { beta1: settings.beta1, beta2: settings.beta2 } satisfies AdamAttrs;
    const [updated, m, v] = applyKernel("AdamUpdate", inputs, attrs, 3);
    return { value: updated, m, v };
  },
  writeOver(row, scalars, settings) {
    if (!isOurBackend() || !canWriteOver(row, settings)) return false;
    for (const variable of [row.value, row.m, row.v]) prepareForUpdate(variable as tf.Variable);
    // Spreading these objects would take longer than a small variable's update.
    const [{ value, gradient, m, v }, { rate, epsilon, kept }] = [row, scalars];
    const inputs = flatInputs({ value, gradient, m, v, rate, epsilon, kept }, storageOf);
    const attrs = { beta1: settings.beta1, beta2: settings.beta2, inPlace: true };
    for (const result of launch("AdamUpdate", inputs, attrs)) result.release();
    return true;
  },
};

function canWriteOver(row: Tensors, settings: Settings): boolean {
  const device = activeDevice();
  if (isTfjsWatching() || !updatesInPlace(device)) return false;
  // A variable may be passed as its own gradient, and decay in place divides by 1 / kept.
  if (row.gradient instanceof tf.Variable || keptOf(settings) <= 0) return false;
  for (const name in row)
    if (row[name].precision !== "fp32" || storageOf(row[name]).device !== device) return false;
  return true;
}

/** For another backend, which `tf.setBackend` chose. */
function withPlainOps({
  value,
  gradient,
  slots,
  scalars: { rate, epsilon, kept },
  settings,
}: Update): Operands {
  const [beta1, beta2] = [settings.beta1, settings.beta2].map(Math.fround);
  const times = (x: Operand, factor: number): Operand => x.mul(tf.scalar(factor) as never);
  const m = times(slots.m, beta1).add(times(gradient, 1 - beta1));
  const v = times(slots.v, beta2).add(times(gradient.square(), 1 - beta2));
  return { value: (kept ? value.mul(kept) : value).sub(m.mul(rate).div(v.sqrt().add(epsilon))), m, v };
}
