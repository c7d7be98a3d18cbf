// The process that Jupyter starts. Usage: node supervisor.cjs CONNECTION_FILE

import { readFileSync } from "node:fs";
import { messageOf } from "../session/errors";
import { platform } from "../session/platform";
import { log, type Connection } from "./connection";
import { Runners } from "./runners";

const PARENT_POLL_MS = 500;

async function main(connectionFile: string | undefined): Promise<void> {
  if (!connectionFile)
    throw new Error("Jupyter starts this program, with a connection file as its argument.");
  const connection = JSON.parse(readFileSync(connectionFile, "utf8")) as Connection;
  const isOrphaned = watchParent(Number(process.env.JPY_PARENT_PID));
  // First, so that the two processes load side by side.
  const runners = new Runners();
  process.on("exit", () => runners.kill());
  const { interrupt, shutDown } = await (await import("./supervisor")).serve(connection, runners);
  process.on("SIGINT", interrupt).on("SIGTERM", shutDown).on("SIGHUP", shutDown);
  process.on("uncaughtException", (error) => log(error.stack ?? error.message));
  // Jupyter may have gone, and its log with it.
  process.stderr.on("error", () => {});
  setInterval(() => isOrphaned() && shutDown(), PARENT_POLL_MS);
}

/** Jupyter gives its process id to the kernels that should end with it. */
function watchParent(jupyterPid: number): () => boolean {
  if (!jupyterPid) return () => false;
  const parent = process.ppid;
  const watched = platform.jupyterPid(jupyterPid);
  // From inside a container, Jupyter cannot be seen even while it runs.
  const visible = isAlive(watched) || parent === 1;
  return () => process.ppid !== parent || (visible && !isAlive(watched));
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

main(process.argv[2]).catch((error: unknown) => {
  log(`The kernel could not start: ${messageOf(error)}`);
  process.exit(1);
});
