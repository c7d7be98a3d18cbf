// For machines where pip fails: a private conda environment made from environment.yml.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf } from "../../session/errors";
import { platform } from "../../session/platform";
import { packageRoot } from "../../paths";
import { findProgram } from "../../hardware/python";
import { runTool, say } from "./tools";

const QUIET_SETTINGS = {
  CONDA_ALWAYS_YES: "true",
  MAMBA_ALWAYS_YES: "true",
  CONDA_REGISTER_ENVS: "false",
  MAMBA_REGISTER_ENVS: "false",
};

/** Tries `withPip`, then conda if there is one. Resolves to the conda prefix if conda was used. */
export async function pipOrConda(home: string, withPip: () => Promise<void>): Promise<string | undefined> {
  try {
    await withPip();
    return undefined;
  } catch (error) {
    const conda = findProgram("micromamba") ?? findProgram("mamba") ?? findProgram("conda");
    if (!conda || !platform.hasCondaTensorFlow) throw error;
    say(`${messageOf(error)}\nUsing ${basename(conda)} and environment.yml instead`);
    return ensureCondaEnvironment(conda, join(home, "conda"));
  }
}

async function ensureCondaEnvironment(conda: string, prefix: string): Promise<string> {
  const finished = join(prefix, ".finished");
  if (existsSync(finished)) return prefix;
  const discard = (): void => rmSync(prefix, { recursive: true, force: true });
  discard();
  try {
    const args = ["env", "create", "--prefix", prefix, "--file", join(packageRoot, "environment.yml")];
    await runTool(conda, args, { env: QUIET_SETTINGS, ownProgress: true });
  } catch (error) {
    discard();
    throw error;
  }
  writeFileSync(finished, "");
  return prefix;
}
