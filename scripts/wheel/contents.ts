// What the wheel holds besides its Python: the npm package, the packages that it needs, and Jupyter's files.
import { execSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { installTemplate } from "../../kernel/cli/export-template";
import { copyExtension, WHEEL_LAUNCHER, writeKernelspec } from "../../kernel/cli/kernelspec";
import { runTool } from "../../kernel/cli/setup/tools";
import { packageRoot } from "../../kernel/paths";
import { listFiles, listPackages, nameOf } from "./packages";
import { findTarget, type Target } from "./platforms";

/** Writes share/ and contents.json in `stage`, for python/hatch_build.py. */
export async function stageWheel(stage: string): Promise<void> {
  const target = findTarget(process.env.DEVICELAB_WHEEL_PLATFORM);
  const files: Record<string, string> = {};
  const add = (root: string, file: string): void => void (files[join(root, file)] = `devicelab/node/${file}`);
  for (const file of listOwnFiles()) add(packageRoot, file);
  for (const [folder, root] of await providePackages(stage, target)) {
    for (const file of listFiles(join(root, folder), nameOf(folder), target)) add(root, `${folder}/${file}`);
  }
  writeJupyterFiles(join(stage, "share", "jupyter"));
  writeFileSync(join(stage, "contents.json"), JSON.stringify({ platformTag: target.tag, files }));
}

/** Those of the tarball. */
function listOwnFiles(): string[] {
  const listing = execSync("npm pack --dry-run --json --ignore-scripts", {
    cwd: packageRoot,
    encoding: "utf8",
  });
  return (JSON.parse(listing) as [{ files: { path: string }[] }])[0].files.map(({ path }) => path);
}

/** Each package's folder, and where that starts. Another platform's binaries are downloaded into `stage`. */
async function providePackages(stage: string, target: Target): Promise<[folder: string, root: string][]> {
  const packages = [...listPackages(target)];
  const isHere = (folder: string): boolean => existsSync(join(packageRoot, folder));
  const missing = packages.flatMap(([folder, { version }]) =>
    isHere(folder) ? [] : `${nameOf(folder)}@${version}`,
  );
  if (missing.length > 0) {
    await runTool("npm", [
      "install",
      "--force",
      "--ignore-scripts",
      "--no-audit",
      "--prefix",
      stage,
      ...missing,
    ]);
  }
  return packages.map(([folder]) => [folder, isHere(folder) ? packageRoot : stage]);
}

function writeJupyterFiles(dataFolder: string): void {
  // A wheel cannot know where it will be installed. Jupyter takes "python" to mean its own.
  writeKernelspec(dataFolder, { argv: ["python", ...WHEEL_LAUNCHER] });
  installTemplate(dataFolder);
  const installed = {
    packageManager: "python",
    packageName: "devicelab",
    uninstallInstructions: "pip uninstall devicelab",
  };
  writeFileSync(join(copyExtension(dataFolder), "install.json"), `${JSON.stringify(installed, null, 2)}\n`);
}
