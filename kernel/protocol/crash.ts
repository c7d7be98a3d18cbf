// Says why the runner died.

import { findFatalLine } from "../hardware/fatal-line";
import type { LastLaunch } from "../session/last-launch";
import { describeSourceLine, type SourceLine } from "../session/position";
import type { CellError } from "../runner/messages";

export interface RunnerExit {
  code: number | null;
  signal: NodeJS.Signals | null;
  /** The end of its stderr. */
  stderr: string;
  /** The line that was running, if the process ended by `process.exit`. */
  exitSourceLine?: SourceLine;
  launch?: LastLaunch;
  /** Why the supervisor ended it, or could not start it. */
  reason?: string;
}

export function describeCrash(
  exit: RunnerExit,
  { duringCell, settingsKept }: { duringCell: boolean; settingsKept: boolean },
): CellError {
  const { launch } = exit;
  const lines = [
    `the process that runs your code ended${duringCell ? "" : " between cells"}: ${causeOf(exit)}`,
  ];
  const fatal = findFatalLine(exit.stderr);
  if (fatal && exit.exitSourceLine === undefined) lines.push(`  last message       ${fatal}`);
  if (launch)
    lines.push(
      `  last op launched   ${launch.op} on ${launch.device}, ${describeSourceLine(launch.sourceLine)}`,
    );
  const settings = settingsKept ? "kept" : "back to their defaults";
  lines.push(
    `All variables are gone, so run the cells that make them again. Device settings are ${settings}.`,
  );
  const evalue = lines.join("\n");
  return { ename: "KernelCrash", evalue, traceback: [`\x1b[1mKernelCrash\x1b[0m: ${evalue}`] };
}

function causeOf({ code, signal, stderr, exitSourceLine, reason }: RunnerExit): string {
  if (reason) return reason;
  if (/heap out of memory|Fatal JavaScript invalid|JavaScript OOM/.test(stderr)) {
    return "the JavaScript heap ran out of memory. Keep large data in tensors or typed arrays, which live outside it.";
  }
  if (exitSourceLine) return `process.exit(${code}) was called at ${describeSourceLine(exitSourceLine)}.`;
  if (signal === "SIGKILL")
    return "it was killed (SIGKILL), which usually means that the machine ran out of memory.";
  if (signal === "SIGABRT") return "it aborted (SIGABRT).";
  if (signal === "SIGSEGV" || signal === "SIGBUS") return `native code accessed invalid memory (${signal}).`;
  return signal ? `it got the signal ${signal}.` : `it exited with status ${code}.`;
}
