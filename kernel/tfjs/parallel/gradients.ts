// Averages each weight's gradient as soon as the backward pass has finished it, while the pass goes on.
import * as tf from "@tensorflow/tfjs";
import { bytesOf } from "../../core/engine";
import { parallelStep } from "../../devices/selection";
import { withOrigin } from "../../session/origin";
import { withCleanup } from "../../session/cleanup";
import { storageOf } from "../backend/storage-of";
import { average, averageIntoShards, canShard, differsByCard } from "./shards";

/** PyTorch's DDP has the same. */
const BUCKET_BYTES = 25 * 2 ** 20;

/** By tensor id. */
type Sums = Map<number, tf.Tensor>;

type Treatment = (variable: tf.Variable, gradient: tf.Tensor) => tf.Tensor;

/** What an optimizer that accumulates has done with each finished gradient. */
export interface Accumulation {
  /** Leaves it to each card, with no communication. */
  isLocal?: boolean;
  beforeAveraging?: Treatment;
  afterSharding?: Treatment;
}

let accumulation: Accumulation | undefined;

export function withAccumulation<T>(treatment: Accumulation | undefined, work: () => T): T {
  const outer = accumulation;
  accumulation = treatment;
  return withCleanup(() => (accumulation = outer), work);
}

export class GradientAverager {
  /** By node, the weights that no earlier node uses. */
  private readonly finishedBy = new Map<object, tf.Tensor[]>();
  private bucket: tf.Tensor[] = [];
  private bucketBytes = 0;

  /** `tape` is in the order of the forward pass. The gradient for a card's own data stays its own. */
  constructor(
    xs: tf.Tensor[],
    tape: { inputs: Record<string, tf.Tensor> }[],
    private readonly sums: Sums,
  ) {
    const unseen = new Map(accumulation?.isLocal ? [] : xs.map((x) => [x.id, x]));
    for (const node of tape) {
      const firsts = Object.values(node.inputs).flatMap(({ id }) => {
        const x = unseen.get(id);
        return unseen.delete(id) && (x instanceof tf.Variable || !differsByCard(x!)) ? x! : [];
      });
      if (firsts.length > 0) this.finishedBy.set(node, firsts);
    }
  }

  passed(node: object): void {
    const finished = this.finishedBy.get(node);
    if (finished) withOrigin({ phase: "backward" }, () => this.add(finished));
  }

  finish(): void {
    withOrigin({ phase: "backward" }, () => this.flush());
  }

  private add(finished: tf.Tensor[]): void {
    for (const x of finished) {
      if (!this.sums.get(x.id)) continue;
      const treat = (treatment?: Treatment): void =>
        treatment && this.replace(x, treatment(x as tf.Variable, this.sums.get(x.id)!));
      treat(accumulation?.beforeAveraging);
      const gradient = this.sums.get(x.id)!;
      if (parallelStep!.shard === "all" && canShard(x)) {
        this.replace(x, averageIntoShards(gradient));
        treat(accumulation?.afterSharding);
      } else {
        this.bucket.push(x);
        if ((this.bucketBytes += bytesOf(storageOf(gradient).value)) >= BUCKET_BYTES) this.flush();
      }
    }
  }

  private flush(): void {
    const { bucket } = this;
    [this.bucket, this.bucketBytes] = [[], 0];
    if (bucket.length > 0)
      average(bucket.map(({ id }) => this.sums.get(id)!)).forEach((mean, at) =>
        this.replace(bucket[at], mean),
      );
  }

  private replace({ id }: tf.Tensor, gradient: tf.Tensor): void {
    if (gradient !== this.sums.get(id)) this.sums.get(id)!.dispose();
    this.sums.set(id, gradient);
  }
}
