// A traced step: the kernels that it launched, and where their inputs come from on each call.
import type * as tf from "@tensorflow/tfjs";
import type { Attrs, DType, HostValues, Inputs } from "../../engines/engine";
import type { RandomAttrs } from "../../engines/own-kernels";
import type { Origin, OriginEvent } from "../../session/origin";
import type { Site } from "../../session/position";

/** A tensor of the step. Views of one buffer share a slot. */
export interface Ref {
  slot: number;
  shape: readonly number[];
  dtype: DType;
}

export interface TracedOp {
  kernel: string;
  inputs: Inputs<Ref>;
  attrs: Attrs;
  outputs: Ref[];
  site: Site;
  origin: Origin;
}

/** Gives a parameter's tensor for one call, from that call's tensor arguments. */
export type Fetch = (args: readonly tf.Tensor[]) => tf.Tensor;

export interface Program {
  parameters: { ref: Ref; fetch: Fetch; variable?: tf.Variable }[];
  /** Parameters too, after the others. */
  draws: { ref: Ref; attrs: RandomAttrs }[];
  constants: { ref: Ref; values: HostValues }[];
  ops: TracedOp[];
  /** Each variable that the step assigns, with its last value. */
  updates: Map<tf.Variable, Ref>;
  /** JavaScript's part of an update, such as an optimizer's count of steps. */
  effects: (() => void)[];
  /** For a profile: where the trace began, and the layers and marks that it then met. */
  origins: { base: Origin; events: OriginEvent[] };
}

/** Why a step cannot be one function. */
export class Untraceable extends Error {
  constructor(
    /** A clause: "it reads a tensor". */
    reason: string,
    readonly site: Site = 0,
    /** It may be only the first call that does this, as when it fills a cache. */
    readonly mayPass = false,
  ) {
    super(reason);
  }
}
