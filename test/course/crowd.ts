// A crowded machine, as a class makes of a shared server.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";

/** It ends when its input closes, so it cannot outlive a test that is killed. */
const SPIN = `process.stdin.on("end", process.exit).resume();
(function spin() {
  for (const end = Date.now() + 100; Date.now() < end; );
  setImmediate(spin);
})();
console.log("busy");`;

/** Runs `work` beside one busy process for each core. */
export async function whileCrowded<T>(work: () => Promise<T>): Promise<T> {
  const crowd = Array.from({ length: availableParallelism() }, () => spawn(process.execPath, ["-e", SPIN]));
  try {
    await Promise.all(crowd.map(({ stdout }) => once(stdout, "data")));
    return await work();
  } finally {
    for (const child of crowd) child.kill();
  }
}
