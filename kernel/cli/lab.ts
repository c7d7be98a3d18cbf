import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { UsageError } from "../session/errors";
import { entriesOf } from "../session/folders";
import { expandHome, writableHome } from "../session/home";
import { COMMAND, wheelPython } from "../session/installation";
import { platform } from "../session/platform";
import { installTemplate } from "./export-template";
import { copyExtension, writeKernelspec } from "./kernelspec";
import { ensureJupyterLab } from "./setup/jupyter";
import { ensureOnnx } from "./setup/onnx";
import { IGNORE_WORKING_FOLDER } from "../hardware/python";
import { ensureTensorFlow } from "./setup/tensorflow";

const START_LAB = `${IGNORE_WORKING_FOLDER}; from jupyterlab.labapp import main; sys.exit(main())`;

/** `args` is a folder or notebook, if any, then JupyterLab's own options. Resolves to its exit status. */
export async function lab(args: string[]): Promise<number> {
  const jupyterArgs = jupyterArguments(args);
  const { python } = await ensureJupyterLab();
  await ensureTensorFlow();
  await ensureOnnx();
  const JUPYTER_PATH = [provideDataFolder(python), process.env.JUPYTER_PATH].filter(Boolean).join(delimiter);
  const server = spawn(python, ["-c", START_LAB, ...jupyterArgs], {
    env: { ...process.env, JUPYTER_PATH },
    stdio: "inherit",
  });
  // A terminal sends Ctrl-C to JupyterLab itself, which would read a second one as its confirmation.
  process.on("SIGINT", () => !platform.hasSignals || process.stdin.isTTY || server.kill("SIGINT"));
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => server.kill("SIGTERM"));
  const [status] = (await once(server, "exit")) as [number | null];
  return status ?? 1;
}

/** A Jupyter in the wheel's environment needs none. */
function provideDataFolder(python: string): string | undefined {
  if (python === wheelPython) return undefined;
  const dataFolder = join(writableHome(), "share", "jupyter");
  writeKernelspec(dataFolder);
  copyExtension(dataFolder);
  installTemplate(dataFolder, python);
  return dataFolder;
}

export function jupyterArguments(args: string[]): string[] {
  const hasPlace = args.length > 0 && !args[0].startsWith("-");
  const place = resolve(hasPlace ? expandHome(args[0]) : ".");
  const own = args.slice(hasPlace ? 1 : 0);
  if (!existsSync(place)) {
    throw new UsageError(`${place} does not exist. To put the course there: ${COMMAND} labs "${args[0]}"`);
  }
  const isFile = statSync(place).isFile();
  // JupyterLab refuses an option that is given twice, so the user's replace ours.
  const given = (option: RegExp): boolean => own.some((arg) => option.test(arg));
  const defaults: string[] = [];
  if (!given(/^--(notebook-dir|\w+\.(root|notebook)_dir)\b/)) {
    defaults.push(`--ServerApp.root_dir=${isFile ? dirname(place) : place}`);
    const opened = isFile ? [basename(place)] : findFirstLab(place);
    if (opened && !given(/^--\w+\.default_url\b/)) {
      defaults.push(`--LabApp.default_url=/lab/tree/${opened.map(encodeURIComponent).join("/")}`);
    }
  }
  if (process.getuid?.() === 0 && !given(/^--(allow-root|\w+\.allow_root)\b/)) defaults.push("--allow-root");
  return [...defaults, ...own];
}

function findFirstLab(folder: string): string[] | undefined {
  for (const inside of [[], ["notebooks"]]) {
    const name = entriesOf(join(folder, ...inside)).find((file) => /^01-.*\.ipynb$/.test(file));
    if (name) return [...inside, name];
  }
}
