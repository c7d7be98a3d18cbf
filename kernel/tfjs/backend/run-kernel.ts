// tfjs's way from an op to its kernel and onto the tape, without the closures and the checks that it makes for each op.
import * as tf from "@tensorflow/tfjs";
import { engine, internals } from "../internals";

type Result = tf.Tensor | tf.Tensor[];

const NOTHING_SAVED: tf.Tensor[] = [];

/** tfjs's own profiler and its checks for leaks are in its longer way. */
function isTfjsChecking(): boolean {
  const { flags } = engine.ENV;
  return engine.state.profiling || Boolean(flags.DEBUG || flags.IS_TEST);
}

/** Undefined if tfjs must run it, or explain why it cannot. */
export function findKernel(name: string): tf.KernelConfig | undefined {
  const { backendName } = engine;
  return backendName === null || isTfjsChecking() ? undefined : tf.getKernel(name, backendName);
}

export function runKernel(kernel: tf.KernelConfig, inputs: object, attrs: object | undefined): Result {
  const { state, backend } = engine;
  const isTapeOn = engine.isTapeOn();
  let result: Result;
  let saved = NOTHING_SAVED;
  state.kernelDepth++;
  try {
    const infos = kernel.kernelFunc({ inputs: inputs as never, attrs: attrs as never, backend });
    result = Array.isArray(infos) ? infos.map(toTensor) : toTensor(infos);
    if (isTapeOn) saved = engine.getTensorsForGradient(kernel.kernelName, inputs, listOf(result)).map(save);
  } finally {
    state.kernelDepth--;
  }
  if (isTapeOn) addToTape(kernel.kernelName, inputs, listOf(result), null, saved, attrs);
  return result;
}

/** `forward` runs as one op of the tape, in a scope of its own, and chooses what to save. */
export function runAsOp(
  name: string,
  inputs: Record<string, tf.Tensor>,
  rule: ((dy: tf.Tensor, saved: tf.Tensor[], attrs: never) => object) | undefined,
  forward: (save: tf.GradSaveFunc) => tf.Tensor,
): tf.Tensor {
  if (isTfjsChecking()) {
    const forwardFunc = (_: unknown, save: tf.GradSaveFunc): tf.Tensor => forward(save);
    // tfjs names such an op after its scope.
    return tf.tidy(name, () => engine.runKernelFunc({ inputs, forwardFunc, backwardsFunc: rule }));
  }
  const { state } = engine;
  const isTapeOn = engine.isTapeOn();
  let saved = NOTHING_SAVED;
  let result: tf.Tensor | undefined;
  state.kernelDepth++;
  engine.startScope(name);
  try {
    result = forward((tensors) => void (isTapeOn && (saved = tensors.map(save))));
  } finally {
    engine.endScope(result);
    state.kernelDepth--;
  }
  if (isTapeOn) addToTape(name, inputs, [result], rule, saved, undefined);
  return result;
}

function addToTape(
  name: string,
  inputs: object,
  outputs: tf.Tensor[],
  rule: unknown,
  saved: tf.Tensor[],
  attrs: object | undefined,
): void {
  engine.addTapeNode(name, inputs, outputs, rule, saved, attrs);
  internals.replaceable.linkSaved.body(saved as never);
}

const listOf = (result: Result): tf.Tensor[] => (Array.isArray(result) ? result : [result]);

const save = (x: tf.Tensor): tf.Tensor => tf.keep(engine.clone(x));

/** Some kernels give tensors. */
function toTensor(info: tf.TensorInfo): tf.Tensor {
  return (info as tf.Tensor).rank === undefined ? engine.makeTensorFromTensorInfo(info) : (info as tf.Tensor);
}
