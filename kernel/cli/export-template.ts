// nbconvert finds the export template by a name that is not devicelab's alone, so a user may have such a file too.
import { cpSync, lstatSync, readdirSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { listDataFolders } from "../hardware/jupyter";
import { packageRoot } from "../paths";
import { say } from "./setup/tools";

const PLACE = ["nbconvert", "templates", "lab", "display_priority.j2"];
/** The template begins with this. */
const MARK = "{#- Installed by devicelab,";

/** It neither replaces a user's own template, nor hides one in another data folder of `python`'s Jupyter. */
export function installTemplate(dataFolder: string, python?: string): void {
  const folders = [dataFolder, ...(python ? listDataFolders(python) : [])];
  const own = folders.map((folder) => join(folder, ...PLACE)).find((file) => ownerOf(file) === "user");
  if (!own)
    return cpSync(join(packageRoot, "kernel", "cli", "export-template.j2"), join(dataFolder, ...PLACE));
  removeTemplate(dataFolder);
  say(
    `Warning: ${own} is not devicelab's, so it stays in use. ` +
      'To keep charts in an HTML export, untick "Sanitize HTML output".',
  );
}

/** Gives the file, if it was there to remove. */
export function removeTemplate(dataFolder: string): string | undefined {
  const file = join(dataFolder, ...PLACE);
  if (ownerOf(file) !== "devicelab") return undefined;
  rmSync(file);
  let folder = file;
  for (let depth = PLACE.length - 1; depth > 0; depth--) {
    folder = dirname(folder);
    if (!lstatSync(folder).isDirectory() || readdirSync(folder).length > 0) break;
    rmdirSync(folder);
  }
  return file;
}

function ownerOf(file: string): "devicelab" | "user" | undefined {
  try {
    return lstatSync(file).isFile() && readFileSync(file, "utf8").startsWith(MARK) ? "devicelab" : "user";
  } catch (error) {
    // nbconvert too passes over a folder that it may not enter.
    const { syscall } = error as NodeJS.ErrnoException;
    return syscall === "lstat" ? undefined : "user";
  }
}
