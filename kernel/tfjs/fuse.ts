// A formula of many passes over a large tensor, run as one kernel that XLA compiles for its shapes.
// That is done only in training on a processor, where shapes repeat. Elsewhere its ops are launched one by one.
import * as tf from "@tensorflow/tfjs";
import { announceSetup, launchClock, startOfRest } from "../devices/announce";
import { barrier } from "../devices/barrier";
import type { Device } from "../devices/device";
import { launch } from "../devices/launch";
import { findAnchor, place } from "../devices/placement";
import { activeDevice } from "../devices/selection";
import type { Storage } from "../devices/storage";
import { bytesOf, type Inputs } from "../engines/engine";
import { flatInputs } from "../engines/kernel-inputs";
import { NativeTerm, type Term } from "../engines/tensorflow/formula";
import type { Plan } from "../engines/tensorflow/plans";
import { originWatchers } from "../session/origin";
import { BACKEND, isOurBackend } from "./backend";
import { committedDeviceOf } from "./follow";
import { engine } from "./internals";
import { tracer } from "./jit/tracer";
import { noteVariables } from "./origins";
import { infoOf, storageOf } from "./storage-of";

export type { Term };

/** Compiling takes about 0.1 s, which a smaller tensor would need thousands of steps to win back. */
const MIN_ELEMENTS = 2 ** 16;
/**
 * For each formula and device, so that batches of ever new lengths do not compile for ever. The choice never
 * depends on how often a shape was seen, since the two ways round differently and a seeded run must repeat.
 */
const MAX_SHAPES = 16;

type Terms<Tensors> = { [Name in keyof Tensors]: Term };
type Named = Record<string, tf.Tensor | undefined>;

interface Fused {
  plan: Plan;
  cost: { flops: number; bytes: number };
}

/** The tensors must be float32, and `x` the largest. `kernel` is the op's name in a profile. */
export function fuse<Tensors extends Named & { x: tf.Tensor }, Settings = void>(
  kernel: string,
  pass: "forward" | "backward",
  formula: (terms: Terms<Tensors>, settings: Settings) => Term[],
): (tensors: Tensors, settings: Settings) => tf.Tensor[] {
  const known = new Map<Device, Map<string, Fused | undefined>>();

  function find(device: Device, tensors: Tensors, settings: Settings): Fused | undefined {
    let key = JSON.stringify(settings) ?? "";
    for (const name in tensors) key += `|${name}${tensors[name]?.shape}`;
    const byKey = known.get(device) ?? known.set(device, new Map()).get(device)!;
    if (!byKey.has(key) && byKey.size < MAX_SHAPES)
      byKey.set(
        key,
        compile(kernel, flatInputs(tensors, storageOf), (terms) => formula(terms as never, settings)),
      );
    return byKey.get(key);
  }

  tf.registerKernel({
    kernelName: kernel,
    backendName: BACKEND,
    kernelFunc({ inputs, attrs }) {
      const { plan, cost } = (attrs as unknown as { fused(): Fused }).fused();
      const results = launch(kernel, flatInputs(inputs, storageOf), {}, (device, values, context) => ({
        outputs: device.engine!.native!.call(plan, values, context),
        cost,
      }));
      if (originWatchers.length > 0) noteVariables(inputs);
      return results.map(infoOf);
    },
  });

  return (tensors, settings) => {
    const isTraining = pass === "backward" || engine.state.gradientDepth > 0;
    const device = isTraining && tensors.x.size >= MIN_ELEMENTS && findProcessor(tensors);
    const fused = device && find(device, tensors, settings);
    if (fused) return engine.runKernel<tf.Tensor[]>(kernel, tensors, { fused: () => fused });
    return formula(tensors as never, settings) as never;
  };
}

/** A compiled step fuses more by itself, and a second derivative needs each op on the tape. */
function findProcessor(tensors: Named): Device | undefined {
  if (tracer || engine.isTapeOn() || !isOurBackend()) return undefined;
  const device = committedDeviceOf(Object.values(tensors)) ?? activeDevice();
  return device.open().native?.onCard === false ? device : undefined;
}

/** Undefined if this build of TensorFlow has no XLA. A profile then shows the ops apart. */
function compile(
  kernel: string,
  inputs: Inputs<Storage>,
  formula: (terms: Inputs<Term>) => Term[],
): Fused | undefined {
  const device = place(kernel, inputs, findAnchor(kernel, inputs));
  const native = device.engine!.native!;
  barrier(device);
  const clock = launchClock();
  const values = flatInputs(inputs, ({ value }: Storage) => value);
  const builder = native.launcher.newFunction("fp32");
  const cost = { flops: 0, bytes: 0 };
  const terms = flatInputs(inputs, ({ value }: Storage) => {
    cost.bytes += bytesOf(value);
    return new NativeTerm(builder, builder.parameter(value.shape, value.dtype), cost);
  });
  const results = formula(terms).map((term) => (term as NativeTerm).value);
  try {
    const plan = native.compile(builder, results, values, true);
    cost.bytes += plan.bytes;
    return { plan, cost };
  } catch {
    return undefined;
  } finally {
    announceSetup("compiling", startOfRest(clock));
  }
}
