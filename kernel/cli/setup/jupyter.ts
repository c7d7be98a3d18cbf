import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { findJupyterLab, JUPYTERLAB, type JupyterLab } from "../../hardware/jupyter";
import { platform } from "../../session/platform";
import { ExplainedError, messageOf } from "../../session/errors";
import { isOffline, writableHome } from "../../session/home";
import { pipOrConda } from "./conda";
import { withLock } from "./lock";
import { pipInstall } from "./pip";
import { runTool, say } from "./tools";

export async function ensureJupyterLab(extras: string[] = []): Promise<JupyterLab> {
  const found = findJupyterLab(extras);
  if (found) return found;
  const home = writableHome();
  try {
    if (isOffline()) throw new ExplainedError("DEVICELAB_OFFLINE forbids the download");
    return await withLock(home, async () => findJupyterLab(extras) ?? install(home, extras));
  } catch (error) {
    const requirements = [JUPYTERLAB, ...extras].map((text) => `"${text}"`).join(" ");
    throw new ExplainedError(
      `JupyterLab could not be installed: ${messageOf(error)}\n` +
        `Fix that and run this command again; it resumes. Or install it yourself: pip install ${requirements}`,
    );
  }
}

async function install(home: string, extras: string[]): Promise<JupyterLab> {
  say(`Installing ${["JupyterLab", ...extras].join(", ")} in ${home}`);
  const condaPrefix = await pipOrConda(home, () => pipInstall(home, [JUPYTERLAB, ...extras]));
  if (condaPrefix && !findJupyterLab(extras)) {
    await runTool(platform.pythonIn(condaPrefix), ["-I", "-m", "pip", "install", "--no-input", ...extras]);
  }
  // JupyterLab runs a CommonJS copy of yarn, which would inherit "type": "module" from our package.
  writeFileSync(join(condaPrefix ?? join(home, "python"), "package.json"), '{ "type": "commonjs" }\n');
  const installed = findJupyterLab(extras);
  if (!installed) throw new ExplainedError(`the environment in ${home} is damaged; delete that folder`);
  return installed;
}
