// A Windows machine under Wine: where its parts lie, and how to start a program on it.
import { spawn, type ChildProcess, type StdioOptions } from "node:child_process";
import { join } from "node:path";
import { packageRoot } from "../../kernel/paths";

/** It has a space and accents, as a student's name may. Windows' temporary folder lies under it. */
const USER = "Zoë Müller";

export const PYTHON_VERSION = process.env.WINDOWS_PYTHON ?? "3.13";

export const machine = join(packageRoot, ".devicelab", "windows");
const debian = join(machine, "debian");
const prefix = join(machine, "prefix");
const driveC = join(prefix, "drive_c");

export const places = {
  debian,
  prefix,
  wine: join(debian, "usr/lib/wine/wine64"),
  wineserver: join(debian, "usr/lib/wine/wineserver"),
  system: join(driveC, "windows/system32"),
  node: join(driveC, "Program Files/nodejs"),
  python: join(driveC, "users", USER, `Python ${PYTHON_VERSION}`),
  /** The Windows builds of this checkout's native npm packages. */
  packages: join(machine, "packages"),
  /** Holds the imitation of NVIDIA's driver. It is not on PATH. */
  driver: join(driveC, "NVIDIA stand-in"),
  /** A link to this checkout. */
  checkout: join(driveC, "users", USER, "my devicelab"),
  home: join(driveC, "users", USER, `devicelab ${PYTHON_VERSION}`),
};

/** Wine's Z: is the root of Linux's files. */
export function toWindowsPath(path: string): string {
  const rooted = path.startsWith(driveC) ? `C:${path.slice(driveC.length)}` : `Z:${path}`;
  return rooted.replaceAll("/", "\\");
}

const helper = (name: string): string => toWindowsPath(join(packageRoot, "test/windows", name));

/** Variables that would lead Windows' programs to Linux's. */
const LINUX_ONLY =
  /^(npm_(?!config_(registry|(https_)?proxy)$)|NODE$|INIT_CWD|VIRTUAL_ENV|CONDA_|PYTHON|TMPDIR|XDG_|DISPLAY|WAYLAND_|LD_|WINE|DEVICELAB_HOME)/;
/** Variables that may name a file. */
const NAMES_A_FILE = /CERT|CA_BUNDLE|^PIP_|^DEVICELAB_|^HF_/;

/** No .NET, browser or shortcuts. No desktop: it would inherit a program's pipes, and hold them open for ever. */
const LEFT_OUT = "mscoree,mshtml,winemenubuilder.exe,explorer.exe=";

export function wineEnv(added: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env)
    .filter(([name]) => !LINUX_ONLY.test(name))
    .map(([name, value]) => [
      name,
      NAMES_A_FILE.test(name) && value?.[0] === "/" ? toWindowsPath(value) : value,
    ]);
  return {
    ...Object.fromEntries(inherited),
    HOME: machine,
    USER,
    LC_ALL: "C.UTF-8",
    LD_LIBRARY_PATH: join(debian, "usr/lib/x86_64-linux-gnu"),
    WINEPREFIX: prefix,
    WINEDEBUG: process.env.WINEDEBUG ?? "-all",
    WINEDLLOVERRIDES: LEFT_OUT,
    WINEPATH: [places.node, places.python].map(toWindowsPath).join(";"),
    NODE_OPTIONS: `--require ${JSON.stringify(helper("node-gaps.cjs"))} ${process.env.NODE_OPTIONS ?? ""}`,
    NODE_PATH: toWindowsPath(join(places.packages, "node_modules")),
    DEVICELAB_HOME: toWindowsPath(places.home),
    // For the tests, in test/windows/support.ts and vitest.config.mjs.
    STAND_IN_DRIVER: toWindowsPath(places.driver),
    GATE_HOME: toWindowsPath(places.home),
    ...added,
  };
}

export interface WindowsOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  stdio?: StdioOptions;
}

/** `command` is a program on Windows' PATH, and its arguments. */
export function startOnWindows(
  command: string[],
  { cwd = process.cwd(), env, stdio }: WindowsOptions,
): ChildProcess {
  return spawn(
    places.wine,
    [join(places.node, "node.exe"), helper("relay.cjs"), toWindowsPath(cwd), ...command],
    {
      env: wineEnv(env),
      stdio,
    },
  );
}
