import { sum } from "d3-array";
import type { Cost } from "../../shared/profile";

/** The running cost of a layer, a mark, or what is outside them. */
export class CostTally {
  calls = 0;
  /** Whether any op was charged to it. */
  hasOps = false;
  /** The size of each variable, by id. */
  readonly weights = new Map<number, number>();
  private readonly flops = { forward: 0, backward: 0 };
  private readonly ms: { forward?: number; backward?: number } = {};
  private keptBytes = 0;
  private activationBytes = 0;

  addFlops(pass: Pass, flops: number): void {
    this.hasOps = true;
    this.flops[pass] += flops;
  }

  addTime(pass: Pass, ms: number): void {
    this.ms[pass] = (this.ms[pass] ?? 0) + ms;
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
    const { flops, ms, activationBytes } = this;
    return {
      forwardFlops: flops.forward,
      backwardFlops: flops.backward,
      forwardMs: ms.forward,
      backwardMs: ms.backward,
      activationBytes,
    };
  }
}

export type Pass = "forward" | "backward";
