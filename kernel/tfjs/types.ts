// What devicelab adds to tfjs's classes.
import "@tensorflow/tfjs";

declare module "@tensorflow/tfjs-core/dist/tensor" {
  interface Tensor<R> {
    /** The full name of the device that holds it, such as "sim:0". */
    readonly device: string;
    /**
     * A copy committed to a device: ops on it run there, and never move it. A variable is committed
     * in place, and returned.
     */
    to(device: string): this;
    /** Its one value. This is a read, so it waits for the device. */
    item(): number;
    /** The same values, with no copy, and with no gradient through them. */
    detach(): Tensor<R>;
  }
}

declare module "@tensorflow/tfjs-core/dist/optimizers/optimizer" {
  interface Optimizer {
    /** Takes effect at the next step, also in a compiled one. */
    setLearningRate(learningRate: number): void;
  }
}

declare module "@tensorflow/tfjs-layers/dist/engine/topology" {
  interface Layer {
    /** Commits every weight to a device, in place. Optimizer state follows at the next update. */
    to(device: string): this;
  }
}

declare module "@tensorflow/tfjs-converter/dist/executor/graph_model" {
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- must match tfjs's declaration
  interface GraphModel<ModelURL> {
    /** Commits every weight to a device, in place. */
    to(device: string): this;
  }
}
