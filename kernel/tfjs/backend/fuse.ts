// Launches a block as one op. A formula of many passes over a large tensor runs as a kernel that XLA compiles for its
// shapes. That is done only in training on a processor, where shapes repeat.
import * as tf from "@tensorflow/tfjs";
import type { Device } from "../../devices/device";
import { launch } from "../../devices/dispatch/launch";
import { findCommitted, place } from "../../devices/dispatch/placement";
import { promote, withFormats } from "../../devices/dispatch/promotion";
import { recording } from "../../devices/dispatch/recording";
import { withPrecisionSync } from "../../devices/selection";
import type { Storage } from "../../devices/memory/storage";
import {
  CompileError,
  sameShape,
  sizeOf,
  type Attrs,
  type Executable,
  type Value,
  type Format,
  type Inputs,
} from "../../core/engine";
import { flatInputs, keyOfNames, nestedInputs } from "../../core/kernel-inputs";
import { compileOn } from "../../graph/build";
import { interpret, programOf } from "../../lowering/blocks/block";
import { BLOCKS } from "../../lowering/blocks/table";
import { OpCache } from "../../lowering/op-cache";
import { registerKernel } from "./index";
import { convert, precisionOf } from "./formats";
import { engine } from "../internals";
import { findStorage } from "./storage-of";

/** Compiling takes about 0.1 s, which a smaller tensor would need thousands of steps to win back. */
const MIN_ELEMENTS = 2 ** 16;
/**
 * For each block and device, so that batches of ever new lengths do not compile for ever. The choice never
 * depends on how often a shape was seen, since the two ways round differently and a seeded run must repeat.
 */
const MAX_SHAPES = 16;

export type Tensors = Inputs<tf.Tensor | undefined>;

/** While the tape is on, as for a second derivative, the block's own ops are launched so that they go on it. */
export function runBlock(kernel: string, tensors: Tensors, attrs: object = {}): tf.Tensor[] {
  const inputs = flatInputs(tensors, (tensor: tf.Tensor) => tensor);
  if (engine.isTapeOn())
    return tf.tidy(() => withPrecisionSync("fp32", () => runParts(kernel, inputs, attrs as Attrs)));
  const result = engine.runKernel<tf.Tensor | tf.Tensor[]>(kernel, inputs, attrs);
  return Array.isArray(result) ? result : [result];
}

function runParts(kernel: string, inputs: Inputs<tf.Tensor>, attrs: Attrs): tf.Tensor[] {
  const formats = (attrs.formats as Format[] | undefined) ?? [formatOfResult(inputs)];
  const as = (x: tf.Tensor, format: Format): tf.Tensor =>
    (precisionOf(x) ?? format) === format ? x : convert(x, format);
  const widened = flatInputs(inputs, (x: tf.Tensor) => as(x, "fp32"));
  return interpret(programOf(BLOCKS[kernel], inputs, attrs), widened, {
    run: (part, given, settings) =>
      engine.runKernel(
        part,
        nestedInputs(given, (x) => x),
        settings,
      ),
    view: (x, shape) => (sameShape(x.shape, shape) ? x : x.reshape([...shape])),
  }).map((result, index) => as(result, formats[index] ?? formats.at(-1)));
}

/** By the rules of promotion. */
export function formatOfResult(tensors: Tensors): Format {
  const storages = Object.values(tensors).map((x) => x && findStorage(x.dataId));
  return promote(storages.filter((storage) => storage !== undefined));
}

export function registerBlocks(): void {
  registerKernel("RandomMask");
  for (const [kernel, { suitsXla }] of Object.entries(BLOCKS))
    registerKernel(kernel, suitsXla ? launchWithXla() : launch);
}

function launchWithXla(): typeof launch {
  const known = new Map<Device, OpCache<Executable | null>>();
  return (kernel, inputs, given) => {
    const device = findProcessor(kernel, inputs);
    if (!device) return launch(kernel, inputs, given);
    const attrs = withFormats(device, kernel, inputs, given);
    const names = keyOfNames(kernel, inputs);
    const values = valuesOf(inputs);
    const cache = known.get(device) ?? known.set(device, new OpCache()).get(device)!;
    let compiled = cache.find(names, values, attrs);
    if (compiled === undefined && cache.size < MAX_SHAPES && !needsOrder(kernel, inputs, attrs))
      compiled = cache.add(names, values, attrs, compile(device, kernel, inputs, attrs) ?? null);
    if (!compiled) return launch(kernel, inputs, given);
    return launch(kernel, inputs, attrs, (context, placed) => ({
      outputs: compiled.run(valuesOf(placed), context),
    }));
  };
}

const valuesOf = (inputs: Inputs<Storage>): Value[] => Object.values(inputs).map(({ value }) => value);

function needsOrder(kernel: string, inputs: Inputs<Storage>, attrs: Attrs): boolean | undefined {
  const values = flatInputs(inputs, ({ value }: Storage) => value);
  return BLOCKS[kernel].needsOrder?.(values, attrs as never);
}

/** A compiled step fuses more by itself. */
function findProcessor(kernel: string, inputs: Inputs<Storage>): Device | undefined {
  const isTraining = "dy" in inputs || engine.state.gradientDepth > 0;
  if (recording || !isTraining || sizeOf(Object.values(inputs)[0].value.shape) < MIN_ELEMENTS)
    return undefined;
  const device = place(kernel, inputs, findCommitted(kernel, inputs));
  const { compiler, timeModel } = device.open();
  return compiler?.fuses && !timeModel ? device : undefined;
}

/** Undefined if this build of TensorFlow has no XLA. */
function compile(
  device: Device,
  kernel: string,
  given: Inputs<Storage>,
  attrs: Attrs,
): Executable | undefined {
  const values = flatInputs(given, ({ value }: Storage) => value);
  const program = programOf(BLOCKS[kernel], values, attrs);
  const inputs = Object.fromEntries(
    Object.entries(values).map(([name, { shape, dtype }], slot) => [name, { slot, shape, dtype }]),
  );
  const { results } = program;
  const nodes = [{ kernel, inputs, attrs, outputs: results }];
  try {
    const graph = { parameters: Object.values(inputs), nodes, results, updates: new Map() };
    return compileOn(device, graph, Object.values(values), true);
  } catch (error) {
    if (error instanceof CompileError) return undefined;
    throw error;
  }
}
