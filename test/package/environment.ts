// A new virtual environment outside the checkout, on a machine with no Node.
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { packageRoot } from "../../kernel/paths";
import { testPython } from "../support/python";

const NOBODY = 65534;
/** Not root, who could write anywhere. */
export const STUDENT = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
export const NOT_INHERITED =
  /^(npm_(?!config_registry)|DEVICELAB_|JUPYTER_|XDG_|CONDA_|VIRTUAL_ENV|NODE_(OPTIONS|PATH))/;

export type Environment = ReturnType<typeof makeEnvironment>;

export function giveToStudent(folder: string) {
  if ("uid" in STUDENT) execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, folder]);
}

/** The system's programs, without Node's. */
function linkTools(folder: string) {
  mkdirSync(folder);
  for (const name of readdirSync("/usr/bin").filter((name) => !/^(node|nodejs|npm|npx)$/.test(name))) {
    symlinkSync(join("/usr/bin", name), join(folder, name));
  }
  return folder;
}

export function makeEnvironment(root: string) {
  const [prefix, cwd, HOME] = ["my env", "my work", "my home"].map((name) => join(root, name));
  for (const folder of [cwd, HOME]) mkdirSync(folder, { recursive: true });
  for (const folder of [cwd, HOME]) giveToStudent(folder);
  const python = join(prefix, "bin", "python");
  // One that the student may run. Debian's has no ensurepip.
  const base = execFileSync("sh", ["-c", "python3 -c 'import sys; print(sys.executable)'"], {
    ...STUDENT,
    cwd,
  });
  execFileSync(String(base).trim(), ["-m", "venv", "--without-pip", prefix]);
  execFileSync(testPython(), ["-m", "pip", "--python", python, "install", "--quiet", "pip"]);
  const inherited = Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name));
  const PATH = [join(prefix, "bin"), linkTools(join(root, "tools"))].join(delimiter);
  // Compiling TensorFlow's Python, which never runs, would take a minute.
  const env: NodeJS.ProcessEnv = { ...Object.fromEntries(inherited), PATH, PIP_COMPILE: "no" };
  const student = { ...STUDENT, cwd, env: { ...env, HOME, DEVICELAB_OFFLINE: "1" } };
  const owner = { cwd, env };
  const runner =
    (defaults: typeof owner) =>
    (command: string[], options: { cwd?: string; env?: NodeJS.ProcessEnv } = {}) =>
      promisify(execFile)(command[0], command.slice(1), {
        ...defaults,
        ...options,
        env: { ...defaults.env, ...options.env },
        maxBuffer: 2 ** 26,
      });
  return { prefix, python, cwd, HOME, student, owner, asStudent: runner(student), asOwner: runner(owner) };
}

/** Builds it as `npm run package` does. */
export function packWheel(folder: string) {
  const args = ["scripts/run.mjs", "scripts/wheel/pack.ts", "--output", folder];
  return join(folder, execFileSync(process.execPath, args, { cwd: packageRoot, encoding: "utf8" }).trim());
}
