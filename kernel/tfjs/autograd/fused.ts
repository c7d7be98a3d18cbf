// A block as one op of the tape, whose gradient is one op too.
import type * as tf from "@tensorflow/tfjs";
import { opName } from "../../devices/errors";
import { flatInputs } from "../../core/kernel-inputs";
import { precisionOf } from "../backend/formats";
import { runBlock, type Tensors } from "../backend/fuse";
import { runAsOp } from "../backend/run-kernel";
import { engine } from "../internals";
import { isNested, type Gradients } from "./rule";
import { namesOfVarying } from "./varying";

/**
 * Gives the block's first result. `save` is given all of them, and the names of the inputs whose gradients are wanted.
 * It picks the inputs of the block's gradient, which are all that the tape keeps. Call it inside a scope.
 */
export function asFusedOp(
  kernel: string,
  given: Tensors,
  attrs: object,
  save: (results: tf.Tensor[], wanted: string[]) => Tensors,
): tf.Tensor {
  const forward = (): tf.Tensor[] => runBlock(kernel, given, attrs);
  // What is saved has no derivative, so inside a second derivative the block's own ops go on the tape.
  if (!engine.isTapeOn() || isNested()) return forward()[0];
  const inputs = flatInputs(given, (x: tf.Tensor) => x);
  const wanted = namesOfVarying(inputs).filter((name) => inputs[name].dtype === "float32");
  const formats = wanted
    .map((name) => precisionOf(inputs[name]))
    .map((own) => (own === "bf16" || own === "fp16" ? own : "fp32"));
  let names: string[] = [];
  const backward = (dy: tf.Tensor, saved: tf.Tensor[]): Gradients => {
    const operands: Tensors = { dy };
    names.forEach((name, index) => (operands[name] = saved[index]));
    const results = runBlock(`${kernel}Grad`, operands, Object.assign({}, attrs, { wanted, formats }));
    const gradients: Gradients = {};
    wanted.forEach((name, index) => {
      // Assigned straight to a field, V8 would put it in the old heap, where it would keep this step's tensors.
      const gradient = (): tf.Tensor => results[index];
      gradients[name] = gradient;
    });
    return gradients;
  };
  return runAsOp(opName(kernel), inputs, backward, (keep) => {
    const results = forward();
    const saved = wanted.length > 0 ? flatInputs(save(results, wanted), (x: tf.Tensor) => x) : {};
    names = Object.keys(saved);
    keep(Object.values(saved));
    return results[0];
  });
}
