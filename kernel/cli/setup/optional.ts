// A part that devicelab can run without: failing to install it is a warning.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../session/errors";
import { isOffline, writableHome } from "../../session/home";
import { COMMAND } from "../../session/installation";
import { withLock } from "./lock";
import { say } from "./tools";

export interface EnsureOptions {
  /** Whether to install the CUDA builds. By default, where there is an NVIDIA card. */
  cuda?: boolean;
  /** Tries again what failed before. Only `setup` does, so that a machine with no network starts at once. */
  retry?: boolean;
}

interface OptionalPart {
  name: string;
  /** What the user cannot do without it. */
  consequence: string;
  /** Whether the command to try again needs `--cuda`. */
  cuda?: boolean;
  isMissing(): boolean | Promise<boolean>;
  install(home: string): Promise<void>;
}

export async function ensureOptional(part: OptionalPart, { retry }: EnsureOptions): Promise<void> {
  if (!(await part.isMissing())) return;
  const home = writableHome();
  const failed = join(home, `${part.name.toLowerCase().replace(/\W+/g, "-")}.failed`);
  const warn = (why: string): void =>
    say(
      `Warning: ${part.name} is not installed: ${why}\n${part.consequence} To try again: ${COMMAND} setup${part.cuda ? " --cuda" : ""}`,
    );
  if (isOffline()) return warn("DEVICELAB_OFFLINE forbids the download.");
  if (!retry && existsSync(failed)) return warn(`the last attempt failed (see ${failed}).`);
  try {
    await withLock(home, async () => {
      rmSync(failed, { force: true });
      if (!(await part.isMissing())) return;
      say(`Installing ${part.name} in ${home}`);
      await part.install(home).catch((error: unknown) => {
        writeFileSync(failed, `${messageOf(error)}\n`);
        throw error;
      });
    });
  } catch (error) {
    warn(messageOf(error));
  }
}
