// What an op saves for its gradient: copies of tensors, or only their shapes.
// A second derivative must know what each is a copy of.
// tfjs notes that before it notes the op, so the copy of a result seems to come from nowhere, and it notes
// nothing of the work inside `customGrad`. Either way the outer gradient takes the copy for a constant.
import * as tf from "@tensorflow/tfjs";
import { engine, replaceOp, wrap } from "../internals";
import { findStorage, tensorOver } from "../backend/storage-of";
import { isNested, untaped } from "./rule";
import { namesOfVarying, trackVarying } from "./varying";

/**
 * For each tensor that a rule is given, the inputs whose gradients need its values. Otherwise the rule looks only at
 * its shape, so it need not stay in memory. Where a list is shorter than what is saved, its last entry repeats.
 */
const NEEDED_FOR: Record<string, string[][]> = {
  "Add AddN Concat Diag ExpandDims Mean Pack PadV2 Reshape Slice StridedSlice Sub Sum Tile": [[]],
  "Multiply BatchMatMul": [["b"], ["a"]],
  RealDiv: [["b"], ["a", "b"]],
  Pow: [["a", "b"], ["a", "b"], ["b"]],
  "GatherV2 TopK": [[], ["x"]],
  GatherNd: [[], ["params"]],
  "ScatterNd TensorScatterUpdate": [["tensor", "updates"], []],
};

class ShapeOnly {
  readonly kept = true;

  constructor(
    readonly shape: number[],
    readonly dtype: tf.DataType,
    readonly size: number,
    readonly rank: number,
  ) {}

  dispose(): void {}
}

const originals = new WeakMap<tf.Tensor, tf.Tensor>();

function saveCopy(x: tf.Tensor): tf.Tensor {
  // A tensor's prototypes end in a proxy, which makes a failing `instanceof` slow.
  if (x.constructor === (ShapeOnly as unknown)) return x;
  const storage = findStorage(x.dataId);
  if (storage) storage.refs++;
  const copy = storage ? tensorOver(storage) : untaped(() => engine.runKernel("Identity", { x }));
  if (isNested()) originals.set(copy, x);
  return copy;
}

/** Called once the op that saved these is on the tape. */
function link(saved: tf.Tensor[]): void {
  if (!isNested()) return;
  for (const copy of saved)
    if (originals.has(copy)) engine.addTapeNode("Identity", { x: originals.get(copy) }, [copy], null, [], {});
}

type CustomForward = Parameters<typeof tf.customGrad>[0];
type CustomOp = (...inputs: tf.Tensor[]) => tf.Tensor;

/** A value from before the op is on the tape already, and its own gradient would be added to the custom one. */
function withOwnValue(forward: CustomForward): CustomForward {
  return (...args) => {
    const firstInner = engine.nextTensorId();
    const result = forward(...args);
    return result.value?.id < firstInner ? { ...result, value: result.value.clone() } : result;
  };
}

/** Runs `forward` on the tape, so that what it saves has a derivative. Its value gets the custom one. */
function runOnTape(
  define: (forward: CustomForward) => CustomOp,
  forward: CustomForward,
  inputs: tf.Tensor[],
): tf.Tensor {
  const firstInner = engine.nextTensorId();
  let [saved, copies]: tf.Tensor[][] = [[], []];
  const hold: tf.GradSaveFunc = (tensors) => {
    [saved, copies] = [tensors, tensors.map((tensor) => tf.keep(tensor.clone()))];
  };
  try {
    const result = forward(...inputs, hold);
    const isValue = (tensor: tf.Tensor): boolean => tensor === result.value && tensor.id > firstInner;
    return define((...args) => {
      const value = tf.clone(result.value);
      (args.at(-1) as tf.GradSaveFunc)(copies.map((copy, index) => (isValue(saved[index]) ? value : copy)));
      return { ...result, value };
    })(...inputs);
  } finally {
    tf.dispose(copies);
  }
}

function saveOnlyWhatIsNeeded(): void {
  // A rule that the user registers in place of one of these gets whole tensors.
  const needs = new Map(
    Object.entries(NEEDED_FOR).flatMap(([kernels, uses]) =>
      kernels.split(" ").map((kernel) => [tf.getGradient(kernel), uses]),
    ),
  );
  // `where` spreads its condition to the shape of its result, and its rule can do that again.
  const sources = new WeakMap<object, tf.Tensor>();
  replaceOp<typeof tf.broadcastTo>("broadcastTo", (upstream) => (x, shape) => {
    const spread = upstream(x, shape);
    if (x instanceof tf.Tensor && x.dtype === "bool" && !(x instanceof tf.Variable)) sources.set(spread, x);
    return spread;
  });
  const select = tf.getGradient("Select");
  wrap(engine, "getTensorsForGradient", (upstream) => (kernel, inputs, outputs) => {
    const wanted = upstream.call(engine, kernel, inputs, outputs);
    if (wanted.length === 0) return wanted;
    const [rule, varying] = [tf.getGradient(kernel), namesOfVarying(inputs)];
    const source = rule === select && varying.length > 0 && sources.get(wanted[0]);
    if (source && !source.isDisposed) return [source];
    const uses = needs.get(rule) ?? [varying];
    return wanted.map((x, index) =>
      !x || (uses[index] ?? uses.at(-1)).some((name) => varying.includes(name))
        ? x
        : (new ShapeOnly(x.shape, x.dtype, x.size, x.rank) as never),
    );
  });
}

export function manageSavedTensors(): void {
  trackVarying();
  saveOnlyWhatIsNeeded();
  // The engine clones for no other purpose.
  wrap(engine, "clone", () => saveCopy);
  replaceOp("linkSaved", () => link);
  const amend = (upstream: (forward: CustomForward) => CustomOp) => (forward: CustomForward) => {
    // tfjs explains what is wrong with it.
    if (typeof forward !== "function") return upstream(forward);
    const plain = upstream(withOwnValue(forward));
    return (...inputs: tf.Tensor[]) =>
      engine.isTapeOn() && isNested()
        ? tf.tidy(() => runOnTape(upstream, forward, inputs))
        : plain(...inputs);
  };
  wrap(tf.engine(), "customGrad", (upstream) => amend(upstream.bind(engine)) as never);
}
