// The npm packages that the wheel holds, and the files of each. Whole, they would take 450 MB.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, posix, sep } from "node:path";
import { packageRoot } from "../../kernel/paths";
import type { Target } from "./platforms";

export interface LockedPackage {
  version: string;
  os?: string[];
  cpu?: string[];
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
}

/** What devicelab uses of a package. */
interface Part {
  files: RegExp;
  /** Of its dependencies. By default, all. */
  needs?: RegExp;
}

const NOTHING = /^$/;
const ALWAYS = /^(package\.json|(licen[cs]e|notice|thirdparty)[^/]*)$/i;
const NEVER = /\.map$|_test\.d\.ts$|^node_modules\//;

function partOf(name: string, { os, cpu, zeromq }: Target): Part {
  // Its code is in dist/tfjs.cjs.
  if (name.startsWith("@tensorflow/")) return { files: /\.d\.ts$/, needs: /^@|^node-fetch$/ };
  const parts: Record<string, Part | undefined> = {
    "@tslab/typescript-for-tslab": { files: /^lib\/typescript\.js$/ },
    "cmake-ts": { files: /^build\/loader\.js$/ },
    // The library comes from its own wheel: see kernel/hardware/onnx-wheel.ts.
    "onnxruntime-node": { files: RegExp(`^dist/|/${os}/${cpu}/.*\\.node$`), needs: /^onnxruntime-common$/ },
    tslab: { files: /^dist\//, needs: /^@tslab\/|^semver$/ },
    typescript: { files: /^lib\/(typescript\.js|lib\..*d\.ts)$/ },
    webgpu: {
      files: RegExp(`^index\\.js$|^dist/${os}-(${cpu}|universal)\\.${os === "win32" ? "|\\.dll$" : ""}`),
      needs: NOTHING,
    },
    zeromq: {
      files: RegExp(`^lib/|^build/(manifest\\.json|${os}/${cpu}/node/${zeromq}-)`),
      needs: /^cmake-ts$/,
    },
  };
  return parts[name] ?? { files: /./ };
}

export function nameOf(folder: string): string {
  return folder.split("node_modules/").at(-1)!;
}

/** By folder, as the lock file has them. */
export function listPackages(target: Target): Map<string, LockedPackage> {
  const lock = readFileSync(join(packageRoot, "package-lock.json"), "utf8");
  const locked = (JSON.parse(lock) as { packages: Record<string, LockedPackage> }).packages;
  const resolve = (from: string, name: string): string => {
    const folder = posix.join(from, "node_modules", name);
    return folder in locked || from === "." ? folder : resolve(posix.dirname(from), name);
  };
  const found = new Map<string, LockedPackage>();
  const visit = (from: string, names: string[]): void => {
    for (const name of names) {
      const folder = resolve(from, name);
      const { os = [target.os], cpu = [target.cpu], dependencies, optionalDependencies } = locked[folder];
      if (found.has(folder) || !os.includes(target.os) || !cpu.includes(target.cpu)) continue;
      found.set(folder, locked[folder]);
      const { needs = /./ } = partOf(name, target);
      visit(
        folder,
        Object.keys({ ...dependencies, ...optionalDependencies }).filter((name) => needs.test(name)),
      );
    }
  };
  const { dependencies, optionalDependencies, peerDependencies } = locked[""];
  visit(".", Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies }));
  return found;
}

/** Paths from `folder`, which holds the package `name`. */
export function listFiles(folder: string, name: string, target: Target): string[] {
  const { files } = partOf(name, target);
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .map((file) => file.replaceAll(sep, "/"))
    .filter((file) => (ALWAYS.test(file) || files.test(file)) && !NEVER.test(file))
    .filter((file) => statSync(join(folder, file)).isFile());
}
