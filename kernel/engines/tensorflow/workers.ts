// Threads that each run one op while the calling thread runs another. A function on TensorFlow's pool puts its caller
// to sleep, so that three threads must wake in turn. Here only one does.
import { c, type Pointer } from "./c-api";
import type { Target } from "./context";
import { failed, lastError, status } from "./status";

/** Each starts when it is first needed. */
const executors: Pointer[] = [];

/** An op that is launched there returns at once. */
export function onWorker(target: Target, worker: number): Target {
  return { ...target, executor: (executors[worker] ??= c.TFE_NewExecutor(true, true, 0)) };
}

/** Gives its error, if any. */
export function waitForWorker(worker: number): Error | undefined {
  c.TFE_ExecutorWaitForAllPendingNodes(executors[worker], status());
  if (!failed()) return undefined;
  const error = lastError();
  c.TFE_ExecutorClearError(executors[worker]);
  return error;
}
