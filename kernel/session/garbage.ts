import { setFlagsFromString } from "node:v8";
import { createContext, runInContext, runInNewContext, runInThisContext, type Context } from "node:vm";
import { ffi, findFunction } from "./ffi";

let collector: (() => void) | undefined;
let checkpoint: Context | undefined;

/** Forces a full collection, in a process that was started without `--expose-gc`. */
export function collectGarbage(): void {
  if (!collector) {
    setFlagsFromString("--expose-gc");
    collector = runInNewContext("gc") as () => void;
  }
  collector();
}

/** A collection that also moves what is left together, so that whole pages can go back to the system. */
export function compactHeap(): void {
  setFlagsFromString("--compact-on-every-full-gc");
  collectGarbage();
  setFlagsFromString("--no-compact-on-every-full-gc");
}

/** V8 optimises a function on another thread, and meanwhile holds all that its closure can reach. */
export function finishOptimizing(): void {
  // The syntax must be on only here, or a cell could use it.
  setFlagsFromString("--allow-natives-syntax");
  try {
    runInThisContext("%FinalizeOptimization()");
  } catch {
    // Node 20 to 26 have it. Without it, a later collection frees what V8 still held.
  } finally {
    setFlagsFromString("--no-allow-natives-syntax");
  }
}

/** Gives the system back what native code has freed. Only glibc keeps it until asked. */
export function trimNativeHeap(): void {
  if (process.platform === "linux") findFunction(ffi().load(null), "int malloc_trim(size_t)")?.(0);
}

/**
 * Making or reading a WeakRef keeps its target alive until a microtask queue is next emptied, which a loop that
 * never awaits does not do. This empties a queue of its own, so none of the program's microtasks run.
 */
export function releaseWeakTargets(): void {
  runInContext("", (checkpoint ??= createContext({}, { microtaskMode: "afterEvaluate" })));
}
