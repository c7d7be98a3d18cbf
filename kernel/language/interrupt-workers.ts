// Runs code on a worker thread at once, in the middle of whatever JavaScript it is running. Node offers
// that only through its inspector. This session is inside the process, and opens no port.
import { Session } from "node:inspector";

let session: Session | undefined;
/** For each worker, what to do when each open call returns. */
const workers = new Map<string, Map<number, () => void>>();
let lastId = 0;

/** Call before starting a worker. */
export function watchWorkers(): void {
  if (session) return;
  session = new Session();
  session.connect();
  session.on("NodeWorker.attachedToWorker", ({ params }) => workers.set(params.sessionId, new Map()));
  session.on("NodeWorker.detachedFromWorker", ({ params }) => {
    workers.get(params.sessionId)?.forEach((resolve) => resolve());
    workers.delete(params.sessionId);
  });
  session.on("NodeWorker.receivedMessageFromWorker", ({ params }) => {
    const { id } = JSON.parse(params.message) as { id: number };
    const calls = workers.get(params.sessionId);
    calls?.get(id)?.();
    calls?.delete(id);
  });
  session.post("NodeWorker.enable", { waitForDebuggerOnStart: false });
}

/** Calls a global function in each worker that has it. Resolves when each has returned from it, or ended. */
export function interruptWorkers(functionName: string): Promise<unknown> {
  const id = ++lastId;
  const params = { expression: `void globalThis.${functionName}?.()` };
  const message = JSON.stringify({ id, method: "Runtime.evaluate", params });
  return Promise.all(
    Array.from(
      workers,
      ([sessionId, calls]) =>
        new Promise<void>((resolve) => {
          calls.set(id, resolve);
          session?.post("NodeWorker.sendMessageToWorker", { sessionId, message });
        }),
    ),
  );
}
