import type { SpawnOptions } from "node:child_process";
import spawn from "cross-spawn";
import { ExplainedError } from "../../session/errors";
import { checkInterrupt } from "../../session/interrupt";

/** Runs a program on the cell's output. Resolves to how it failed, in words, if it did. */
export async function runProgram(
  file: string,
  args: string[],
  options: SpawnOptions,
): Promise<string | undefined> {
  const failure = await new Promise<string | undefined>((resolve, reject) => {
    spawn(file, args, { stdio: ["ignore", 1, 2], ...options })
      .on("error", (error) => {
        reject(new ExplainedError(`Cannot start ${file} (${error.message}). Is it installed and on PATH?`));
      })
      .on("exit", (code, signal) => {
        resolve(code === 0 ? undefined : signal ? `was ended by ${signal}` : `ended with status ${code}`);
      });
  });
  checkInterrupt();
  return failure;
}
