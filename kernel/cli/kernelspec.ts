// What devicelab puts in a Jupyter data folder: the kernelspec and the prebuilt extension.
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { installedFolders, KERNEL_NAME } from "../hardware/jupyter";
import { findTensorFlow } from "../hardware/tensorflow/locate";
import { PROTOCOL_VERSION } from "../protocol/wire";
import { ExplainedError } from "../session/errors";
import { wheelPython } from "../session/installation";
import { bundlePath, packageRoot } from "../paths";

export const KERNEL_IDENTITY = {
  name: KERNEL_NAME,
  display_name: "TypeScript (devicelab)",
  language: "typescript",
};

/** The arguments with which the wheel's Python starts a kernel. */
export const WHEEL_LAUNCHER = ["-m", "devicelab.kernel"];

interface Launch {
  argv: string[];
  env?: NodeJS.ProcessEnv;
}

export function writeKernelspec(dataFolder: string, { argv, env }: Launch = launchFromHere()): string {
  const { kernel } = installedFolders(dataFolder);
  const file = join(kernel, "kernel.json");
  const spec = {
    argv: [...argv, "{connection_file}"],
    display_name: KERNEL_IDENTITY.display_name,
    language: KERNEL_IDENTITY.language,
    interrupt_mode: "message",
    kernel_protocol_version: PROTOCOL_VERSION,
    env: { ...settingsIn(file), ...env },
  };
  mkdirSync(kernel, { recursive: true });
  writeFileSync(file, `${JSON.stringify(spec, null, 2)}\n`);
  cpSync(join(packageRoot, "kernel", "cli", "logo-svg.svg"), join(kernel, "logo-svg.svg"));
  return kernel;
}

export function copyExtension(dataFolder: string): string {
  const built = join(packageRoot, "dist", "labextension");
  if (!existsSync(built)) throw new ExplainedError(`${built} is missing. Build it with: npm run setup`);
  const { extension } = installedFolders(dataFolder);
  // Chunks are named by content, so those of an earlier version would pile up.
  rmSync(extension, { recursive: true, force: true });
  cpSync(built, extension, { recursive: true });
  return extension;
}

function launchFromHere(): Launch {
  if (wheelPython) return { argv: [wheelPython, ...WHEEL_LAUNCHER] };
  // A Jupyter in another environment would not find the library that is visible from here.
  const found = findTensorFlow();
  const DEVICELAB_INSTALLED_TENSORFLOW = "reason" in found ? undefined : dirname(found.libraries.at(-1)!);
  return { argv: [process.execPath, bundlePath("supervisor")], env: { DEVICELAB_INSTALLED_TENSORFLOW } };
}

/** Variables that an administrator added to an earlier kernelspec survive an upgrade. */
function settingsIn(file: string): Record<string, string> | undefined {
  if (!existsSync(file)) return undefined;
  try {
    return (JSON.parse(readFileSync(file, "utf8")) as { env?: Record<string, string> }).env;
  } catch (error) {
    throw new ExplainedError(`${file} cannot be read (${String(error)}). Fix it or delete it.`);
  }
}
