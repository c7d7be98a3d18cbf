// Finds programs on PATH, and a Python that has given packages.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { homes } from "../session/home";
import { wheelPython } from "../session/installation";
import { platform } from "../session/platform";

export interface PythonEnvironment {
  python: string;
  /** The version of each required package, by name. */
  versions: Record<string, string>;
}

/** A Python that set-up can make its environment from. */
export interface BasePython {
  path: string;
  /** Such as "3.12". */
  version: string;
  /** As sysconfig names it, such as "win-amd64". */
  platform: string;
  freeThreaded: boolean;
}

export const MIN_PYTHON = [3, 9];

const VERSIONED_NAMES = [14, 13, 12, 11, 10, 9].map((minor) => `python3.${minor}`);

/** The first line of a script, so that a student's random.py in the working folder cannot replace Python's own. */
export const IGNORE_WORKING_FOLDER = "import sys; sys.path = [folder for folder in sys.path if folder]";

// Reads metadata only, as importing JupyterLab takes a second. `packaging` comes with it.
const READ_VERSIONS = `
${IGNORE_WORKING_FOLDER}
import json
from importlib.metadata import version
from packaging.requirements import Requirement
versions = {}
for wanted in map(Requirement, sys.argv[1:]):
    if wanted.marker is None or wanted.marker.evaluate():
        versions[wanted.name] = version(wanted.name)
        assert wanted.specifier.contains(versions[wanted.name], prereleases=True)
print(json.dumps({"python": sys.executable, "versions": versions}))
`;

const DESCRIBE = `
import json, sys, sysconfig
assert sys.version_info >= (${MIN_PYTHON.join(", ")})
print(json.dumps({"path": sys.executable, "version": "%d.%d" % sys.version_info[:2], "platform": sysconfig.get_platform(),
                  "freeThreaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED"))}))
`;

/** The JSON that a script prints last, or undefined if it fails. JSON is ASCII, whatever the code page. */
export function askPython<T>(python: string, args: string[]): T | undefined {
  const { status, stdout } = spawnSync(python, args, { encoding: "utf8" });
  return status === 0 ? (JSON.parse(stdout.trim().split("\n").at(-1)!) as T) : undefined;
}

export function findProgram(name: string): string | undefined {
  return platform.findPrograms(name)[0];
}

/** Every Python that runs and is new enough, the active one first. */
export function* findBasePythons(): Generator<BasePython> {
  for (const [program, ...options] of pythonCommands()) {
    const found = askPython<BasePython>(program, [...options, "-I", "-c", DESCRIBE]);
    if (found) yield found;
  }
}

function* pythonCommands(): Generator<string[]> {
  if (wheelPython) yield [wheelPython];
  for (const name of [...platform.pythonNames, ...VERSIONED_NAMES]) {
    yield* platform.findPrograms(name).map((path) => [path]);
  }
  yield* platform.findOtherPythons();
}

export function findActivePython(): string | undefined {
  if (wheelPython) return wheelPython;
  if (platform.hasPlaceholderPython) return findBasePythons().next().value?.path;
  return platform.pythonNames.flatMap(platform.findPrograms)[0];
}

/** The user's own Python if it meets every requirement (as pip writes them), else a private one that does. */
export function findPython(requirements: string[]): PythonEnvironment | undefined {
  const own = [findActivePython(), interpreterOf(findProgram("jupyter-lab"))];
  const installed = homes().flatMap((home) =>
    ["python", "conda"].map((name) => platform.pythonIn(join(home, name))),
  );
  for (const python of new Set([...own, ...installed])) {
    const found = python && askPython<PythonEnvironment>(python, ["-c", READ_VERSIONS, ...requirements]);
    if (found) return found;
  }
}

/** pipx and uv put JupyterLab on PATH without its Python. */
function interpreterOf(script: string | undefined): string | undefined {
  return script && platform.shell === "sh"
    ? /^#!(\/\S*python[\d.]*)\s/.exec(readFileSync(script, "latin1"))?.[1]
    : undefined;
}

/** The requirements in a file of one a line, with `#` comments. */
export function readRequirements(file: string): string[] {
  const lines = readFileSync(file, "utf8").split("\n");
  return lines.map((line) => line.replace(/#.*/, "").trim()).filter(Boolean);
}
