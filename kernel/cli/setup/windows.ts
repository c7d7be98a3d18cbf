// TensorFlow for Windows. Its library links python3XY.dll, so the wheel must match a Python that is here, although no
// Python code ever runs in the kernel.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { findBasePythons, type BasePython } from "../../hardware/python";
import { WINDOWS_LIBRARY } from "../../hardware/tensorflow/layouts";
import { ExplainedError } from "../../session/errors";
import { pip } from "./pip";
import { runTool } from "./tools";

/** The release to take for each Python. The other platforms' release has no wheel for 3.14. */
const RELEASES: Record<string, string | undefined> = {
  "3.10": "2.21.0",
  "3.11": "2.21.0",
  "3.12": "2.21.0",
  "3.13": "2.21.0",
  "3.14": "2.22.0",
};
const PLATFORM = "win-amd64";

// pip would unpack the headers too, whose paths pass Windows' limit of 260 characters. Python's own library is copied,
// because the Store lets no other program load it in place, and moves it at each update. conda's needs zlib.
const UNPACK = `
import _winapi, pathlib, shutil, sys, zipfile
folder, library = pathlib.Path(sys.argv[1]), sys.argv[2]
[wheel] = folder.glob("*.whl")
with zipfile.ZipFile(wheel) as archive:
    ends = (library, "/build_info.py", "/THIRD_PARTY_NOTICES.txt")
    archive.extractall(folder, [name for name in archive.namelist() if name.endswith(ends) or ".dist-info/" in name])
wheel.unlink()
own = pathlib.Path(_winapi.GetModuleFileName(sys.dllhandle))
for file in [own, *own.parent.glob("zlib.dll")]:
    shutil.copyfile(file, folder / "tensorflow" / "python" / file.name)
`;

export function chooseWheel(pythons: Iterable<BasePython>): { python: BasePython; release: string } {
  const others = new Set<string>();
  for (const python of pythons) {
    const release = RELEASES[python.version];
    if (release && python.platform === PLATFORM && !python.freeThreaded) return { python, release };
    const build = python.freeThreaded ? "free-threaded" : python.platform;
    others.add(build === PLATFORM ? python.version : `${python.version} (${build})`);
  }
  const versions = Object.keys(RELEASES);
  const found = others.size > 0 ? `this machine has ${[...others].join(", ")}` : "none was found";
  throw new ExplainedError(
    `its wheel for Windows needs a Python from ${versions[0]} to ${versions.at(-1)} for x64, and ${found}. ` +
      "Install one from python.org; it can stay beside any other.",
  );
}

export async function unpackWindowsWheel(home: string, folder: string): Promise<void> {
  const { python, release } = chooseWheel(findBasePythons());
  const target = ["--python-version", python.version, "--platform", PLATFORM.replace("-", "_")];
  const flags = ["--no-deps", "--only-binary=:all:", ...target, "--dest", folder];
  mkdirSync(join(folder, "tensorflow", "python"), { recursive: true });
  await pip(home, ["download", ...flags, `tensorflow==${release}`], true);
  await runTool(python.path, ["-I", "-c", UNPACK, folder, WINDOWS_LIBRARY]);
}
