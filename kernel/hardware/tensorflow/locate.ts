// Finds TensorFlow's native library by looking at folders alone: no Python runs and nothing is loaded.
import { existsSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expandHome, homes, writableHome } from "../../session/home";
import { COMMAND, wheelPython } from "../../session/installation";
import { platform } from "../../session/platform";
import type { Unavailable } from "../unavailable";
import { filesAround, findUnder, type TensorFlowFiles } from "./layouts";
import { findToolkit } from "./toolkit";

export interface FoundTensorFlow extends TensorFlowFiles {
  /** Where it came from, in words. */
  source: string;
}

export type MissingTensorFlow = Unavailable;

/** The oldest release that the engine has been run with. Only DEVICELAB_LIBTENSORFLOW can choose an older one. */
const MIN_VERSION = "2.19";

export function findTensorFlow(env: NodeJS.ProcessEnv = process.env): FoundTensorFlow | MissingTensorFlow {
  const found = env.DEVICELAB_LIBTENSORFLOW ? findChosen(env.DEVICELAB_LIBTENSORFLOW) : search(env);
  if ("reason" in found || found.cudaBuild === false) return found;
  // A wheel's library is in PREFIX/lib/python3.N/site-packages/tensorflow.
  const prefix = join(dirname(found.libraries.at(-1)!), "..", "..", "..", "..");
  return { ...found, cudaToolkit: findToolkit(env, found.cudaToolkit, prefix) };
}

function search(env: NodeJS.ProcessEnv): FoundTensorFlow | MissingTensorFlow {
  let reason = "TensorFlow's native library was not found";
  for (const [source, folder] of places(env)) {
    const files = findUnder(folder);
    if (!files) continue;
    if (!isOlder(files.version, MIN_VERSION)) return { ...files, source: `${source} (${folder})` };
    reason = `TensorFlow ${files.version} in ${folder} is older than ${MIN_VERSION}`;
  }
  return {
    reason,
    remedy: `Run \`${COMMAND} setup\`, or set DEVICELAB_LIBTENSORFLOW to a folder that holds the library.`,
  };
}

function findChosen(setting: string): FoundTensorFlow | MissingTensorFlow {
  if (setting.toLowerCase() === "none") {
    return { reason: "DEVICELAB_LIBTENSORFLOW is none", remedy: "Unset it to use native TensorFlow." };
  }
  const path = resolve(expandHome(setting));
  const exists = existsSync(path);
  const files = exists && statSync(path).isFile() ? filesAround(path) : findUnder(path);
  if (files) return { ...files, source: `DEVICELAB_LIBTENSORFLOW (${path})` };
  return {
    reason: `DEVICELAB_LIBTENSORFLOW names ${path}, which ${exists ? "holds no libtensorflow" : "does not exist"}`,
    remedy: "Point it at the library, its folder or a Python or conda environment that has it, or unset it.",
  };
}

/** Set-up's own copy comes first, since it is installed only when no other is usable. */
function* places(env: NodeJS.ProcessEnv): Generator<[source: string, folder: string]> {
  const own = homes(env);
  // A copy in a read-only package must not hide the one that set-up installed to replace it.
  for (const home of own[1] === writableHome() ? own.reverse() : own) {
    yield ["devicelab's own copy", join(home, "tensorflow")];
    yield ["devicelab's own conda environment", join(home, "conda")];
  }
  const installed = env.DEVICELAB_INSTALLED_TENSORFLOW;
  if (installed) yield [wheelPython ? "devicelab's Python environment" : "found at install", installed];
  if (env.VIRTUAL_ENV) yield ["the active Python environment", env.VIRTUAL_ENV];
  if (env.CONDA_PREFIX) yield ["the active conda environment", env.CONDA_PREFIX];
  yield* platform.tensorflowPlaces(env);
}

/** False if the version is unknown. */
export function isOlder(version: string | undefined, than: string): boolean {
  return version !== undefined && version.localeCompare(than, "en", { numeric: true }) < 0;
}
