import * as tf from "@tensorflow/tfjs";
import { isNested, type Gradients } from "../../tfjs/autograd/rule";
import { runAsOp } from "../../tfjs/backend/run-kernel";

function backward(dy: tf.Tensor, [share, y]: tf.Tensor[]): Gradients {
  return { x: () => dy.mul(share.sub(y.mul(share.sub(1)))) };
}

/** x × sigmoid(x). As one op of the tape it keeps one tensor besides its result, as PyTorch's does, and not two. */
export function silu(x: tf.Tensor): tf.Tensor {
  const forward = (save?: tf.GradSaveFunc): tf.Tensor => {
    const share = x.sigmoid();
    const y = x.mul(share);
    save?.([share, y]);
    return y;
  };
  // What it saves has no derivative, so inside a second derivative its own ops go on the tape.
  return isNested() ? tf.tidy(() => forward()) : runAsOp("silu", { x }, backward, forward);
}
