import { existsSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { UsageError } from "../session/errors";
import { platform } from "../session/platform";
import { packageRoot } from "../paths";
import { installTemplate, removeTemplate } from "./export-template";
import { copyExtension, writeKernelspec } from "./kernelspec";
import { installedFolders } from "../hardware/jupyter";
import { ensureOnnx } from "./setup/onnx";
import { askPython, findActivePython, IGNORE_WORKING_FOLDER } from "../hardware/python";
import { ensureTensorFlow } from "./setup/tensorflow";
import { say } from "./setup/tools";

/** With none of these, the user's own data folder. */
export interface InstallOptions {
  sysPrefix?: boolean;
  prefix?: string;
}

export async function install(options: InstallOptions): Promise<void> {
  const folder = dataFolder(options);
  // First, so that a folder that cannot be written is known before any download.
  console.log(`Installed the extension in ${copyExtension(folder)}`);
  installTemplate(folder, findActivePython());
  await ensureTensorFlow();
  await ensureOnnx();
  console.log(`Installed the kernel in ${writeKernelspec(folder)}`);
  if (/[\\/]_npx[\\/]/.test(packageRoot)) {
    say("Warning: the kernel points into npx's cache, which npm may clear. Use `npm install` to keep it.");
  }
}

export function uninstall(options: InstallOptions): void {
  const folder = dataFolder(options);
  const present = Object.values(installedFolders(folder)).filter((path) => existsSync(path));
  const template = removeTemplate(folder);
  if (template) console.log(`Removed ${template}`);
  else if (present.length === 0) console.log(`devicelab is not installed in ${folder}`);
  for (const path of present) {
    rmSync(path, { recursive: true });
    console.log(`Removed ${path}`);
  }
}

function dataFolder({ prefix, sysPrefix }: InstallOptions): string {
  if (prefix === "") throw new UsageError("--prefix needs a folder.");
  const root = sysPrefix ? activePrefix() : prefix;
  return root ? resolve(root, "share", "jupyter") : userDataFolder();
}

function activePrefix(): string {
  const python = findActivePython();
  const script = `${IGNORE_WORKING_FOLDER}; import json; print(json.dumps(sys.prefix))`;
  const prefix = python && askPython<string>(python, ["-c", script]);
  if (prefix) return prefix;
  throw new UsageError("--sys-prefix needs a Python on PATH. Activate its environment, or use --prefix DIR.");
}

function userDataFolder(): string {
  const { JUPYTER_DATA_DIR } = process.env;
  return JUPYTER_DATA_DIR ? resolve(JUPYTER_DATA_DIR) : platform.jupyterDataFolder();
}
