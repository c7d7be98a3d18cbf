// The private virtual environment, and its pip.
import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ExplainedError, messageOf } from "../../session/errors";
import { platform } from "../../session/platform";
import { findBasePythons, MIN_PYTHON } from "../../hardware/python";
import { runTool } from "./tools";

export function pipInstall(home: string, args: string[], ownProgress = false): Promise<void> {
  return pip(home, ["install", "--prefer-binary", "--no-compile", ...args], ownProgress);
}

export async function pip(home: string, args: string[], ownProgress = false): Promise<void> {
  const python = await ensureVenv(join(home, "python"));
  // Wheels are unpacked in the temporary folder, which is often too small for them.
  const scratch = join(home, "tmp");
  mkdirSync(scratch, { recursive: true });
  const env = { TMPDIR: scratch, PIP_USER: "no", PIP_DISABLE_PIP_VERSION_CHECK: "1" };
  try {
    await runTool(python, ["-I", "-X", "utf8", "-m", "pip", "--no-input", ...args], { env, ownProgress });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Creates it again when it has no working pip: after an interruption, or an upgrade of the system's Python. */
async function ensureVenv(prefix: string): Promise<string> {
  const python = platform.pythonIn(prefix);
  if (succeeds(python, ["-I", "-m", "pip", "--version"])) return python;
  const base = findBasePython();
  try {
    await runTool(base, ["-I", "-m", "venv", "--clear", prefix]);
  } catch (error) {
    if (!platform.mayLackEnsurepip) throw error;
    // Debian leaves ensurepip out of python3, but the system's pip can install pip there instead.
    const hasPip =
      succeeds(base, ["-I", "-m", "venv", "--clear", "--without-pip", prefix]) &&
      succeeds(base, ["-m", "pip", "--python", python, "install", "pip"]);
    if (hasPip) return python;
    throw new ExplainedError(`${messageOf(error)}\nOn Debian and Ubuntu: sudo apt install python3-venv`);
  }
  return python;
}

function findBasePython(): string {
  const [first] = findBasePythons();
  if (first) return first.path;
  throw new ExplainedError(`No Python ${MIN_PYTHON.join(".")} or later is on PATH. Install one, or conda.`);
}

function succeeds(program: string, args: string[]): boolean {
  return spawnSync(program, args, { stdio: "ignore" }).status === 0;
}
