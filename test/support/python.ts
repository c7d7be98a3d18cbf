// Real Jupyter for tests. `npm test` has provided it; see test/requirements.txt.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { installTemplate } from "../../kernel/cli/export-template";
import { copyExtension, writeKernelspec } from "../../kernel/cli/kernelspec";
import { findJupyterLab } from "../../kernel/hardware/jupyter";
import { readRequirements } from "../../kernel/hardware/python";
import { packageRoot } from "../../kernel/paths";

export function testPython(): string {
  const found = findJupyterLab(readRequirements(join(packageRoot, "test", "requirements.txt")));
  if (!found)
    throw new Error("No Python has the packages of test/requirements.txt. `npm test` provides one.");
  return found.python;
}

/** A Jupyter that knows this checkout's kernel, and keeps its settings and state in a temporary folder. */
export function testJupyter({ extension = true } = {}) {
  const prefix = mkdtempSync(join(tmpdir(), "devicelab-jupyter-"));
  const data = join(prefix, "share", "jupyter");
  writeKernelspec(data);
  if (extension) copyExtension(data);
  installTemplate(data);
  const env: NodeJS.ProcessEnv = {
    ...process.env,
    JUPYTER_PATH: data,
    JUPYTER_CONFIG_DIR: join(prefix, "config"),
    JUPYTER_DATA_DIR: join(prefix, "data"),
    JUPYTER_RUNTIME_DIR: join(prefix, "runtime"),
    IPYTHONDIR: join(prefix, "ipython"),
    DEVICELAB_OFFLINE: "1",
  };
  return {
    python: testPython(),
    env,
    prefix,
    remove: () => rmSync(prefix, { recursive: true, force: true }),
  };
}
