// What this machine has of Jupyter. Set-up and doctor both ask.
import { join } from "node:path";
import { messageOf } from "../session/errors";
import { explainOldMacos } from "./macos";
import { askPython, findPython, IGNORE_WORKING_FOLDER } from "./python";
import type { Unavailable } from "./unavailable";

/** Keep environment.yml in step. */
export const JUPYTERLAB = "jupyterlab>=4.4,<5";
export const KERNEL_NAME = "devicelab";

const LIST_DATA_FOLDERS = `${IGNORE_WORKING_FOLDER}
import json, jupyter_core.paths as p; print(json.dumps(p.jupyter_path()))`;

export interface JupyterLab {
  python: string;
  version: string;
}

/** A Python with JupyterLab, and with the `extras` (pip requirements) beside it. */
export function findJupyterLab(extras: string[] = []): JupyterLab | undefined {
  const found = findPython([JUPYTERLAB, ...extras]);
  return found && { python: found.python, version: found.versions.jupyterlab };
}

/** Where this Python's Jupyter looks, in order. Empty if it has no Jupyter. */
export function listDataFolders(python: string): string[] {
  return askPython<string[]>(python, ["-c", LIST_DATA_FOLDERS]) ?? [];
}

export function installedFolders(dataFolder: string): { kernel: string; extension: string } {
  return {
    kernel: join(dataFolder, "kernels", KERNEL_NAME),
    extension: join(dataFolder, "labextensions", KERNEL_NAME),
  };
}

/** No kernel starts without it. */
export async function diagnoseZeromq(): Promise<Unavailable | undefined> {
  try {
    await import("zeromq");
    return undefined;
  } catch (error) {
    const reason = `the package zeromq did not load (${messageOf(error).split("\n")[0]})`;
    return explainOldMacos("zeromq") ?? { reason, remedy: "Install devicelab again." };
  }
}
