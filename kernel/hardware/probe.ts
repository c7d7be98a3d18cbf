// Runs a bundle in a child process and reads its one answer, because a driver can abort or hang
// instead of failing. The parent calls `probe` or `probeSync`, and the bundle calls `answerProbe`.
import { spawn, spawnSync, type SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { bundlePath } from "../paths";
import { messageOf } from "../session/errors";
import { findFatalLine } from "./fatal-line";
import { restoreLoaderPath, withLoaderPath } from "./tensorflow/loader-path";
import { signalOf } from "./windows";

export interface ProbeFailure {
  /** A clause: "crashed with SIGABRT: …", "gave no answer in 30 s" or "failed: …". */
  failure: string;
  /** The error's message, if the child threw one. */
  thrown?: string;
  signal?: string;
  /** That error's stack, or else the end of the child's stderr. */
  log?: string;
}

export type ProbeResult<T> = { answer: T } | ProbeFailure;

interface ChildOutput {
  answer: string;
  stderr: string;
  /** Absent after a timeout. */
  exit?: { status: number | null; signal: NodeJS.Signals | null };
}

/** Libraries print to descriptors 1 and 2, so the answer has its own. */
const ANSWER_DESCRIPTOR = 3;
const MAX_LOG_LENGTH = 8000;
const MAX_QUOTE_LENGTH = 300;

/** A first load of a large library from a network drive can take a minute. */
const TIMEOUT_SECONDS = 120;

function spawnOptions(): SpawnOptions {
  return { env: withLoaderPath(process.env), stdio: ["ignore", "ignore", "pipe", "pipe"] };
}

export async function probe<T>(
  bundle: string,
  args: string[],
  seconds = TIMEOUT_SECONDS,
): Promise<ProbeResult<T>> {
  const child = spawn(process.execPath, [bundlePath(bundle), ...args], spawnOptions());
  const [stderr, answer]: Buffer[][] = [[], []];
  child.stderr!.on("data", (bytes) => stderr.push(bytes));
  child.stdio[ANSWER_DESCRIPTOR]!.on("data", (bytes) => answer.push(bytes));
  const closed = once(child, "close").then(([status, signal]) => ({ status, signal }));
  const exit = await Promise.race([closed, delay(seconds * 1000, undefined, { ref: false })]);
  // A process that is stuck in a driver may survive even SIGKILL, so it is not waited for.
  child.kill("SIGKILL");
  child.unref();
  for (const stream of child.stdio) stream?.destroy();
  return readResult(
    { answer: `${Buffer.concat(answer)}`, stderr: `${Buffer.concat(stderr)}`, exit },
    seconds,
  );
}

export function probeSync<T>(bundle: string, args: string[], seconds: number): ProbeResult<T> {
  const { output, status, signal, error } = spawnSync(process.execPath, [bundlePath(bundle), ...args], {
    ...spawnOptions(),
    encoding: "utf8",
    maxBuffer: Infinity,
    timeout: seconds * 1000,
    killSignal: "SIGKILL",
  });
  if (!output) return { failure: `could not start: ${messageOf(error)}` };
  const exit = error ? undefined : { status, signal };
  return readResult({ answer: output[ANSWER_DESCRIPTOR]!, stderr: output[2]!, exit }, seconds);
}

function readResult<T>({ answer, stderr, exit }: ChildOutput, seconds: number): ProbeResult<T> {
  if (answer.endsWith("\n")) return JSON.parse(answer) as ProbeResult<T>;
  const log = stripVTControlCharacters(stderr).trim().slice(-MAX_LOG_LENGTH) || undefined;
  if (!exit) return { failure: `gave no answer in ${seconds} s`, log };
  const lastLine = findFatalLine(log ?? "") ?? log?.split("\n").findLast((line) => /\w/.test(line));
  const quote = lastLine ? `: ${lastLine.trim().slice(0, MAX_QUOTE_LENGTH)}` : "";
  const signal = signalOf(exit.status, exit.signal) ?? undefined;
  return { failure: `crashed with ${signal ?? `exit status ${exit.status}`}${quote}`, signal, log };
}

/** Calls `work` with this process's arguments, sends what it returns or throws, and ends the process. */
export async function answerProbe(work: (...args: string[]) => unknown): Promise<void> {
  restoreLoaderPath();
  let result: ProbeResult<unknown>;
  try {
    result = { answer: await work(...process.argv.slice(2)) };
  } catch (error) {
    result = {
      failure: `failed: ${messageOf(error)}`,
      thrown: messageOf(error),
      log: (error as Error).stack,
    };
  }
  writeFileSync(ANSWER_DESCRIPTOR, `${JSON.stringify(result)}\n`);
  // Some libraries hang in their exit handlers, and ONNX Runtime crashes there after a failed WebGPU start.
  process.kill(process.pid, "SIGKILL");
}
