// Which Pythons are found on Windows, and which wheel set-up takes. Shell scripts stand in for the programs.
import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { chooseWheel } from "../../kernel/cli/setup/windows";
import { type BasePython, findActivePython, findBasePythons } from "../../kernel/hardware/python";
import { findTensorFlow } from "../../kernel/hardware/tensorflow/locate";
import { WINDOWS } from "../../kernel/session/platform";
import { scratchFolder, writeFiles } from "../support/folders";

vi.mock("../../kernel/session/platform", async (importOriginal) => {
  const original = await importOriginal<typeof import("../../kernel/session/platform")>();
  return { ...original, platform: original.WINDOWS };
});
// As nodejs/node#36790 reports of the Store's aliases.
vi.mock("node:fs", async (importOriginal) => {
  const fs = await importOriginal<typeof import("node:fs")>();
  const statSync = (path: string) => {
    if (path.includes("WindowsApps")) throw Object.assign(new Error("EACCES"), { code: "EACCES" });
    return fs.statSync(path);
  };
  return { ...fs, statSync };
});
afterEach(() => vi.unstubAllEnvs());

function python(version: string, traits: Partial<BasePython> = {}): BasePython {
  return {
    path: `C:\\Zoë\\${version}\\python.exe`,
    version,
    platform: "win-amd64",
    freeThreaded: false,
    ...traits,
  };
}

describe.skipIf(process.platform === "win32")("discovery", () => {
  const answer = (version: string) => `printf '%s\\r\\n' '${JSON.stringify(python(version))}'`;
  const PLACEHOLDER = "echo 'Python was not found; run without arguments to install from the Store'; exit 49";
  const versionsFound = () => [...findBasePythons()].map(({ version }) => version);

  function makeMachine(programs: Record<string, string>, path: string[]): void {
    const scripts = Object.entries(programs).map(([name, script]) => [name, `#!/bin/sh\n${script}\n`]);
    const home = scratchFolder(Object.fromEntries(scripts));
    for (const name of Object.keys(programs)) chmodSync(join(home, name), 0o755);
    vi.stubEnv("HOME", home);
    vi.stubEnv(
      "PATH",
      path.map((folder) => folder.replace(/[^"]+/, (name) => join(home, name))).join(delimiter),
    );
  }

  function launcher(listing: string, versions: Record<string, string>): string {
    const cases = Object.entries(versions).map(([option, version]) => `${option}) ${answer(version)};;`);
    return `case "$1" in --list) printf '%s' '${listing}';; ${cases.join(" ")} *) exit 103;; esac`;
  }

  test("python.org's, behind the Store's placeholders and in a quoted folder", () => {
    makeMachine(
      {
        "WindowsApps/python.exe": PLACEHOLDER,
        "WindowsApps/python3.exe": PLACEHOLDER,
        "Python 312/python.exe": answer("3.12"),
      },
      ["WindowsApps", '"Python 312"'],
    );
    expect(versionsFound()).toEqual(["3.12"]);
    expect(findActivePython()).toBe("C:\\Zoë\\3.12\\python.exe");
  });

  test("the placeholder alone is no Python", () => {
    makeMachine({ "WindowsApps/python.exe": PLACEHOLDER }, ["WindowsApps"]);
    expect(findActivePython()).toBeUndefined();
  });

  test("the Store's, whose aliases stat cannot follow", () => {
    const aliases = {
      "WindowsApps/python.exe": answer("3.13"),
      "WindowsApps/python3.11.exe": answer("3.11"),
    };
    makeMachine(aliases, ["WindowsApps"]);
    expect(versionsFound()).toEqual(["3.13", "3.11"]);
  });

  test.each([
    [
      "the launcher",
      " -V:3.13t *  Python 3.13\r\n -V:Continuum/Anaconda312-64  Anaconda\r\n",
      "-V:3.13t",
      "-V:Continuum/Anaconda312-64",
    ],
    [
      "the install manager",
      " -V:3.13[-64] *  Python 3.13.1\r\n -V:3.12-32  Python 3.12\r\n",
      "-V:3.13",
      "-V:3.12-32",
    ],
    [
      "a launcher before 3.11",
      "Installed Pythons found by py\r\n -3.13-64 *\r\n -3.12-32\r\n",
      "-3.13-64",
      "-3.12-32",
    ],
  ])("each that %s lists, with only py on PATH", (_, listing, first, second) => {
    makeMachine({ "Windows/py.exe": launcher(listing, { [first]: "3.13", [second]: "3.12" }) }, ["Windows"]);
    expect(versionsFound()).toEqual(["3.13", "3.12"]);
  });

  test("conda's: the active environment, then the one of `conda init`, then one that is not on PATH", () => {
    makeMachine(
      {
        "miniconda3/python.exe": answer("3.13"),
        "tools/conda/python.exe": answer("3.12"),
        "envs/course/python.exe": answer("3.11"),
      },
      ["tools/conda/condabin", "envs/course"],
    );
    expect(versionsFound()).toEqual(["3.11", "3.12", "3.13"]);
  });

  test("a virtual environment has its Python in Scripts, and conda's at the top", () => {
    const folder = scratchFolder({ "conda/conda-meta/history": "" });
    expect(WINDOWS.pythonIn(join(folder, "venv"))).toBe(join(folder, "venv/Scripts/python.exe"));
    expect(WINDOWS.pythonIn(join(folder, "conda"))).toBe(join(folder, "conda/python.exe"));
  });
});

describe("the wheel", () => {
  const UNFIT = [
    python("3.9"),
    python("3.12", { platform: "win32" }),
    python("3.13", { platform: "win-arm64" }),
    python("3.13", { freeThreaded: true }),
    python("3.99"),
  ];

  test.each([
    ["3.10", "2.21.0"],
    ["3.13", "2.21.0"],
    ["3.14", "2.22.0"],
  ])("is that of the first Python that has one: %s", (version, release) => {
    expect(chooseWheel([...UNFIT, python(version), python("3.11")])).toEqual({
      python: python(version),
      release,
    });
  });

  test("with none, the error lists what is there and what to install", () => {
    expect(() => chooseWheel([...UNFIT, python("3.9")])).toThrow(
      /from 3.10 to 3.14 for x64, and this machine has 3.9, 3.12 \(win32\), 3.13 \(win-arm64\), 3.13 \(free-threaded\), 3.99\. Install/,
    );
    expect(() => chooseWheel([])).toThrow(/none was found.*python\.org/);
  });
});

describe("a wheel that the user installed", () => {
  const SITE = "venv/Lib/site-packages";

  function findWith(pythonLibrary: string) {
    const folder = scratchFolder({
      [`${SITE}/tensorflow/python/_pywrap_tensorflow_common.dll`]: "",
      [`${SITE}/tensorflow-2.20.0.dist-info/WHEEL`]: "Wheel-Version: 1.0\r\nTag: cp312-cp312-win_amd64\r\n",
      [`base/${pythonLibrary}`]: "",
    });
    writeFiles(folder, { "venv/pyvenv.cfg": `home = ${join(folder, "base")}\r\nversion = 3.12.1\r\n` });
    return findTensorFlow({ DEVICELAB_HOME: folder, VIRTUAL_ENV: join(folder, "venv") });
  }

  test("is loaded after the library of its environment's Python", () => {
    expect(findWith("python312.dll")).toMatchObject({
      version: "2.20.0",
      libraries: [expect.stringMatching(/base.python312\.dll$/), expect.stringMatching(/common\.dll$/)],
    });
  });

  test("is passed over if that Python has gone", () => {
    expect(findWith("python313.dll")).toMatchObject({ remedy: expect.stringContaining("devicelab setup") });
  });
});
