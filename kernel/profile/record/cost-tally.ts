import { sum } from "d3-array";
import type { Cost } from "../../shared/profile";

export class PassTally {
  hasOps = false;
  flops = 0;
  isTimed = false;
  ms = 0;
}

/** The running cost of a layer, a mark, or what is outside them. */
export class CostTally {
  calls = 0;
  /** The size of each variable, by id. */
  readonly weights = new Map<number, number>();
  readonly forward = new PassTally();
  readonly backward = new PassTally();
  private keptBytes = 0;
  private activationBytes = 0;

  /** Whether any op was charged to it. */
  get hasOps(): boolean {
    return this.forward.hasOps || this.backward.hasOps;
  }

  /** `bytes` is negative when they are freed. */
  keep(bytes: number): void {
    this.keptBytes += bytes;
    this.activationBytes = Math.max(this.activationBytes, this.keptBytes);
  }

  get parameters(): number {
    return sum(this.weights.values());
  }

  get cost(): Cost {
    const { forward, backward, activationBytes } = this;
    return {
      forwardFlops: forward.flops,
      backwardFlops: backward.flops,
      forwardMs: forward.isTimed ? forward.ms : undefined,
      backwardMs: backward.isTimed ? backward.ms : undefined,
      activationBytes,
    };
  }
}

export type Pass = "forward" | "backward";
