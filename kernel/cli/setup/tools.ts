// Running the programs that set-up relies on. All progress goes to stderr.
import { renameSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import spawn from "cross-spawn";
import { ExplainedError } from "../../session/errors";
import { platform } from "../../session/platform";

const MAX_KEPT_LINES = 12;

export function say(text: string): void {
  console.error(text);
}

export async function replaceFolder(target: string, source: string): Promise<void> {
  rmSync(target, { recursive: true, force: true });
  for (let tries = 1; ; tries++) {
    try {
      return renameSync(source, target);
    } catch (error) {
      if (tries === platform.renameTries) throw error;
      await delay(1000);
    }
  }
}

interface ToolOptions {
  env?: NodeJS.ProcessEnv;
  /** Lets the program draw its own progress bars, for the large downloads. */
  ownProgress?: boolean;
}

/** Shows the program's latest line as it runs, and rejects with its last lines if it fails. */
export function runTool(program: string, args: string[], options: ToolOptions = {}): Promise<void> {
  const terminal = process.stderr.isTTY;
  const output = terminal && options.ownProgress ? process.stderr : "pipe";
  const child = spawn(program, args, {
    env: { ...process.env, ...options.env },
    stdio: ["ignore", output, output],
  });
  // Otherwise the program would still be writing files when the next set-up starts.
  const stop = (): void => {
    child.kill();
    process.exit(143);
  };
  process.on("SIGTERM", stop);
  let lastLines: string[] = [];
  for (const input of [child.stdout, child.stderr]) {
    if (!input) continue;
    createInterface({ input }).on("line", (line) => {
      if (!line.trim()) return;
      lastLines = [...lastLines, line].slice(-MAX_KEPT_LINES);
      if (terminal) process.stderr.write(`\r\x1b[K  ${line.trim().slice(0, process.stderr.columns - 3)}`);
    });
  }
  const name = args.includes("-m") ? args[args.indexOf("-m") + 1] : basename(program);
  return new Promise((resolve, reject) => {
    const fail = (why: string): void =>
      reject(new ExplainedError([`${name} ${why}`, ...lastLines].join("\n  ")));
    child.on("error", (error) => fail(`could not start: ${error.message}`));
    child.on("close", (code, signal) => {
      process.off("SIGTERM", stop);
      if (terminal) process.stderr.write("\r\x1b[K");
      if (code === 0) resolve();
      else fail(`failed (${signal ?? `exit status ${code}`})`);
    });
  });
}
