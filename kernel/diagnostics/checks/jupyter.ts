import { existsSync, readFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { diagnoseZeromq, findJupyterLab, installedFolders, listDataFolders } from "../../hardware/jupyter";
import { messageOf } from "../../session/errors";
import { COMMAND } from "../../session/installation";
import { failed, type CheckResult } from "../result";

/** A kernelspec holds absolute paths, so it breaks when Node is upgraded or the package is moved. */
function checkKernelspec(file: string): CheckResult | undefined {
  try {
    const { argv } = JSON.parse(readFileSync(file, "utf8")) as { argv: string[] };
    const gone = argv.slice(0, 2).find((path) => isAbsolute(path) && !existsSync(path));
    if (!gone) return undefined;
    return failed({
      reason: `${file} starts ${gone}, which is gone`,
      remedy: `Run \`${COMMAND} install\` again.`,
    });
  } catch (error) {
    const remedy = `Delete it, and run \`${COMMAND} install\`.`;
    return failed({ reason: `${file} cannot be read: ${messageOf(error)}`, remedy });
  }
}

export async function checkJupyter(): Promise<string | CheckResult> {
  const noSockets = await diagnoseZeromq();
  if (noSockets) return failed(noSockets);
  const lab = findJupyterLab();
  if (!lab) {
    const remedy = `\`${COMMAND} lab\` installs one. \`devicelab run\` needs none.`;
    return { state: "absent", detail: "no JupyterLab 4.4 or later was found", remedy };
  }
  const places = listDataFolders(lab.python).map(installedFolders);
  const kernelspec = places.map(({ kernel }) => join(kernel, "kernel.json")).find(existsSync);
  const found = `JupyterLab ${lab.version} in ${lab.python}`;
  if (!kernelspec) return `${found}; start it with \`${COMMAND} lab\` to have the kernel`;
  const problem = checkKernelspec(kernelspec);
  if (problem) return problem;
  if (places.some(({ extension }) => existsSync(extension))) {
    return `${found}, with the kernel and the extension`;
  }
  const remedy = `Run \`${COMMAND} install\` again.`;
  return failed({ reason: `${found} has the kernel, but not the extension`, remedy });
}
