// Gives the classes of tfjs/bundle/bundle-optimizers.ts their rules, and the methods that they all share.
import * as tf from "@tensorflow/tfjs";
import { NAMED_PARTS } from "../../devices/memory/tensors";
import { contentsOf } from "../../session/contents";
import { UsageError } from "../../session/errors";
import { registerKernel } from "../../tfjs/backend";
import { wrap } from "../../tfjs/internals";
import { changes, recordOptimizer } from "../../tfjs/backend/inspect";
import { adam } from "./adam";
import { lossScaleOf, type Scaling } from "./loss-scale";
import { minimize } from "./minimize";
import type { Rule } from "./rule";
import { adadelta, adagrad, adamax, momentum, rmsprop, sgd } from "./rules";
import { allStates, replaceStates, type OwnOptimizer } from "./state";
import { applyGradients } from "./step";
import { getWeights, setWeights } from "./weights";

const RULES: [{ prototype: tf.Optimizer }, Rule][] = [
  [tf.SGDOptimizer, sgd],
  [tf.MomentumOptimizer, momentum],
  [tf.AdagradOptimizer, adagrad],
  [tf.AdadeltaOptimizer, adadelta],
  [tf.RMSPropOptimizer, rmsprop],
  [tf.AdamOptimizer, adam],
  [tf.AdamaxOptimizer, adamax],
];

const METHODS = {
  applyGradients,
  getWeights,
  setWeights,
  dispose(this: OwnOptimizer & Scaling): void {
    replaceStates(this);
    this.accumulated = 0;
    lossScaleOf(this)?.dispose();
  },
  *[NAMED_PARTS](this: OwnOptimizer & Scaling, path: string): Generator<[string, unknown]> {
    const { scale, streak } = lossScaleOf(this) ?? {};
    for (const variables of [...allStates(this).map((state) => state.variables), { scale, streak }])
      for (const [name, variable] of Object.entries(variables))
        if (variable) yield [`${path}.${name}`, variable];
    // A user's subclass may keep more.
    for (const [step, field] of contentsOf(this, Infinity)) yield [path + step, field];
  },
};

export function manageOptimizers(): void {
  registerKernel("AdamUpdate");
  for (const [{ prototype }, rule] of RULES) Object.assign(prototype, METHODS, { rule });
  // The rest is also for optimizers that users write.
  tf.Optimizer.prototype.minimize = minimize;
  tf.Optimizer.prototype.setLearningRate = function (rate) {
    if (!Number.isFinite(rate)) throw new UsageError("setLearningRate takes a number, such as 0.001.");
    Object.assign(this, { learningRate: rate });
  };
  wrap(tf.Optimizer.prototype as OwnOptimizer, "incrementIterations", (upstream) => {
    return function (this: tf.Optimizer) {
      upstream.call(this);
      changes.updates++;
    };
  });
  // Every optimizer's constructor sets this, which is how `%memory` and comparisons find every optimizer.
  Object.defineProperty(tf.Optimizer.prototype, "learningRate", {
    set(this: tf.Optimizer, value: number) {
      Object.defineProperty(this, "learningRate", {
        value,
        writable: true,
        enumerable: true,
        configurable: true,
      });
      recordOptimizer(this);
    },
  });
}
