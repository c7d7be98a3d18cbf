// The optimizers that are made of plain ops. They take PyTorch's steps, except where a tfjs program would change:
// - The defaults are tfjs's, such as an epsilon of 1e-7, and 0.1 to start Adagrad's sum.
// - Adagrad and RMSProp have epsilon inside the root, so gradients below about 0.001 take smaller steps.
// - RMSProp's momentum includes the rate, as in Graves's formula, so a new rate applies only to later gradients.
// - Centred RMSProp counts a variance that rounds below 0 as 0.
// - Adamax adds epsilon to the norm when dividing, and its `decay` lowers the rate at each step.
import type { Operand, Operands } from "./formula";
import type { Rule } from "./rule";

/** The weights of a moving average. */
const weights = (keep: number): Record<string, number> => ({ keep, take: 1 - keep });

function blend(average: Operand, value: Operand, { keep, take }: Operands): Operand {
  return average.mul(keep).add(value.mul(take));
}

export const sgd: Rule = {
  name: "SgdUpdate",
  slots: () => ({}),
  scalars: ({ learningRate }) => ({ rate: -learningRate }),
  update: ({ value, gradient, scalars }) => ({ value: gradient.mul(scalars.rate).add(value) }),
};

export const momentum: Rule = {
  name: "MomentumUpdate",
  slots: () => ({ momentum: 0 }),
  scalars: (settings) => ({ rate: -settings.learningRate, keep: settings.momentum }),
  update({ value, gradient, slots, scalars: { rate, keep }, settings }) {
    const velocity = slots.momentum.mul(keep).add(gradient);
    const direction = settings.useNesterov ? velocity.mul(keep).add(gradient) : velocity;
    return { value: direction.mul(rate).add(value), momentum: velocity };
  },
};

export const adagrad: Rule = {
  name: "AdagradUpdate",
  squares: ["accumulator"],
  slots: ({ initialAccumulatorValue }) => ({ accumulator: initialAccumulatorValue }),
  scalars: ({ learningRate }) => ({ rate: -learningRate, epsilon: 1e-7 }),
  update({ value, gradient, slots, scalars: { rate, epsilon } }) {
    const accumulator = slots.accumulator.add(gradient.square());
    return { value: gradient.div(accumulator.add(epsilon).sqrt()).mul(rate).add(value), accumulator };
  },
};

export const adadelta: Rule = {
  name: "AdadeltaUpdate",
  squares: ["accum_grad", "accum_var"],
  slots: () => ({ accum_grad: 0, accum_var: 0 }),
  scalars: ({ learningRate, rho, epsilon }) => ({ rate: -learningRate, epsilon, ...weights(rho) }),
  update({ value, gradient, slots, scalars }) {
    const root = (mean: Operand): Operand => mean.add(scalars.epsilon).sqrt();
    const squares = blend(slots.accum_grad, gradient.square(), scalars);
    const change = root(slots.accum_var).div(root(squares)).mul(gradient);
    return {
      value: change.mul(scalars.rate).add(value),
      accum_grad: squares,
      accum_var: blend(slots.accum_var, change.square(), scalars),
    };
  },
};

export const rmsprop: Rule = {
  name: "RmsPropUpdate",
  squares: ["rms"],
  slots: ({ centered }) => ({ rms: 0, momentum: 0, ...(centered && { mg: 0 }) }),
  scalars: (settings) => ({
    rate: settings.learningRate,
    epsilon: settings.epsilon,
    carry: settings.momentum,
    ...weights(settings.decay),
  }),
  update({ value, gradient, slots, scalars }) {
    const rms = blend(slots.rms, gradient.square(), scalars);
    const mg = slots.mg && blend(slots.mg, gradient, scalars);
    // Under a steady gradient, rounding can take the variance below 0.
    const variance = mg ? rms.sub(mg.square()).relu() : rms;
    const step = gradient.mul(scalars.rate).div(variance.add(scalars.epsilon).sqrt());
    const velocity = slots.momentum.mul(scalars.carry).add(step);
    return { value: value.sub(velocity), rms, momentum: velocity, ...(mg && { mg }) };
  },
};

export const adamax: Rule = {
  name: "AdamaxUpdate",
  slots: () => ({ m: 0, v: 0 }),
  scalars: ({ learningRate, beta1, beta2, epsilon, decay, iterations }, step) => ({
    rate: -learningRate / (1 + decay * iterations) / (1 - beta1 ** step),
    beta2,
    epsilon,
    ...weights(beta1),
  }),
  correct: (scalars, first) => ({ ...scalars, rate: scalars.rate.div(first) }),
  update({ value, gradient, slots, scalars }) {
    const m = blend(slots.m, gradient, scalars);
    const v = slots.v.mul(scalars.beta2).maximum(gradient.abs());
    return { value: m.div(v.add(scalars.epsilon)).mul(scalars.rate).add(value), m, v };
  },
};
