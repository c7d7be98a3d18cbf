// A thread of the runner that stays free while a cell is busy. It delivers interrupts, reads the
// gauges, and ends the runner and its children when the supervisor is gone.

import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import { endProcess, listOthersInJob } from "../hardware/windows";
import { readGauges } from "../session/gauges";
import { readJsonLines } from "./frames";
import { WATCHDOG_FD, type WatchdogRequest } from "./messages";
import { ANSWERED, RUNNING, INTERRUPTED, type WatchdogData } from "./watchdog-state";

/** How long code has to notice the interrupt flag before it is terminated. */
const TIMEOUT_MS = 250;

const { state, interruptFlag, gauges, job } = workerData as WatchdogData;
const supervisor = new Socket({ fd: WATCHDOG_FD });
let interrupting = false;

readJsonLines<WatchdogRequest>(supervisor, (request) => {
  if (request.type === "interrupt") interrupt(request.serial);
  else supervisor.write(`${JSON.stringify(readGauges(gauges, true))}\n`);
});
supervisor.on("error", () => {});
supervisor.on("close", () => process.kill(job === undefined ? -process.pid : process.pid, "SIGKILL"));

function interrupt(serial: number): void {
  // Listed first: once the flag is set, the next cell may start programs of its own.
  const programs = job === undefined ? undefined : listOthersInJob(job);
  Atomics.store(state, INTERRUPTED, serial);
  // Set it even if the cell has not begun: a timer from an earlier cell may be blocking it.
  Atomics.store(interruptFlag, 0, 1);
  if (programs) programs.forEach(endProcess);
  else process.kill(-process.pid, "SIGINT");
  if (interrupting) return;
  interrupting = true;
  void interruptUntilStopped().finally(() => (interrupting = false));
}

/** Until the cell ends, terminates the user's code whenever the main thread's event loop is blocked. */
async function interruptUntilStopped(): Promise<void> {
  for (;;) {
    const serial = Atomics.load(state, INTERRUPTED);
    const answered = Atomics.load(state, ANSWERED);
    const isStuck = (): boolean => Atomics.load(state, ANSWERED) === answered;
    parentPort!.postMessage(serial);
    await sleep(TIMEOUT_MS);
    if (isStuck()) await (await import("./terminate")).terminateUserCode(isStuck);
    // An interrupt that arrived meanwhile must be handled too, even if its cell has not begun.
    const isLatest = serial === Atomics.load(state, INTERRUPTED);
    if (isLatest && !isStuck() && serial !== Atomics.load(state, RUNNING)) return;
  }
}
