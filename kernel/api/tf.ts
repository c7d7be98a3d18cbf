// tfjs as a notebook gets it: on devicelab's devices, with its optimizers, layers and CSV reader.
import { cast } from "../tfjs/backend/formats";
import * as tf from "@tensorflow/tfjs";
import "../tfjs";
import { readSpreadsheets } from "../data/csv";
import { needsValues } from "../devices/errors";
import { activeDevice } from "../devices/selection";
import { manageOptimizers } from "../nn/optimizers";
import { speedUpUpstreamLayers } from "../nn/upstream-layers";
import { asLibrary, asLibraryModule } from "../session/library";
import { TFJS_PACKAGES } from "../session/tfjs-packages";
import { committedDeviceOf } from "../tfjs/backend/follow";
import { wideCreators } from "../tfjs/backend/wide-arrays";
import { engine, internals, wrap } from "../tfjs/internals";
import { manageModelFiles } from "../tfjs/layers/model-files";
import { node } from "../tfjs/node";

const VERSIONS = TFJS_PACKAGES.map((name) => [name.replace("@tensorflow/", ""), tf.version_core]);

manageOptimizers();
speedUpUpstreamLayers();
readSpreadsheets();

/** These read a mask to find their result's shape, and a read on `meta` would give an empty one. */
function needingValues<Args extends unknown[], Result>(
  name: string,
  op: (...args: Args) => Promise<Result>,
): typeof op {
  const checked: typeof op = async (...args) => {
    const device = committedDeviceOf(args) ?? activeDevice();
    if (device.open().lacksValues) throw needsValues(device, name);
    return op(...args);
  };
  return Object.defineProperty(checked, "name", { value: op.name });
}

/** What a cell gets for tfjs, tfjs-node and tfjs-node-gpu alike. */
export const tfjsModule: typeof tf = asLibraryModule({
  ...(Object.fromEntries(
    Object.entries(tf).filter(([name]) => name !== "internals" && name !== "default"),
  ) as typeof tf),
  ...{
    io: { ...tf.io, ...internals.nodeIo },
    whereAsync: needingValues("whereAsync", tf.whereAsync),
    booleanMaskAsync: needingValues("booleanMaskAsync", tf.booleanMaskAsync),
    ...wideCreators,
    cast: Object.defineProperty(cast, "name", { value: tf.cast.name }),
    node,
    version: { ...Object.fromEntries(VERSIONS), "tfjs-backend-webgl": tf.version_webgl } as typeof tf.version,
  },
});
manageModelFiles(tfjsModule);
// The functions that `tf.grad` and its kin return start here.
wrap(engine, "tidy", (upstream) => asLibrary(upstream));
