import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { ExplainedError, UsageError } from "../session/errors";
import { writeAtomically } from "../session/files";
import { COMMAND } from "../session/installation";
import { packageRoot } from "../paths";
import { plural } from "../shared/format/units";
import { toHosted } from "./hosted";
import { readNotebook } from "./notebook/read";

/** The checksum of each file when it was copied. It shows whether the student has changed the file. */
const RECORD = ".devicelab-labs.json";
const FOR_INSTRUCTORS = "solutions";

export interface CourseCopy {
  copied: string[];
  /** Changed by the user, and left alone. */
  kept: string[];
}

export interface LabsOptions {
  solutions?: boolean;
  /** Where the labs' first cell installs devicelab from, if they are to be Python notebooks. */
  hosted?: string;
}

export function labs(folder: string, options: LabsOptions): void {
  const { copied, kept } = copyCourse(join(packageRoot, "notebooks"), folder, options);
  console.log(copied.length ? `Copied ${plural(copied.length, "file")} to ${folder}` : "Nothing new to copy");
  for (const file of kept) console.log(`Kept your ${file}. For a fresh copy, rename it and run this again.`);
  if (options.hosted) return console.log("To start: upload a lab to the service, and run its first cell.");
  console.log(`To start: ${COMMAND} lab ${/^[\w./-]+$/.test(folder) ? folder : `"${folder}"`}`);
}

export function copyCourse(
  course: string,
  folder: string,
  { solutions = false, hosted }: LabsOptions = {},
): CourseCopy {
  if (!existsSync(course)) throw new ExplainedError(`${course} is missing. Install devicelab again.`);
  if (existsSync(folder) && !statSync(folder).isDirectory()) {
    throw new UsageError(`${folder} is a file. Name a folder for the course.`);
  }
  const record = readRecord(join(folder, RECORD));
  const result: CourseCopy = { copied: [], kept: [] };
  for (const [file, content] of readCourse(course, solutions, hosted)) {
    const target = join(folder, file);
    const present = existsSync(target) ? readFileSync(target) : undefined;
    if (!present?.equals(content)) {
      // A copy that was cut short holds nothing that the student wrote.
      const isCutShort = present?.equals(content.subarray(0, present.length));
      if (present && !isCutShort && checksum(present) !== record[file]) {
        result.kept.push(file);
        continue;
      }
      // Written, not copied: a copy from a read-only install would be read-only too.
      writeAtomically(target, content);
      result.copied.push(file);
    }
    if (record[file] === checksum(content)) continue;
    // After each file, because the next one may fail.
    record[file] = checksum(content);
    writeAtomically(join(folder, RECORD), `${JSON.stringify(record, null, 2)}\n`);
  }
  return result;
}

function readCourse(course: string, solutions: boolean, hosted?: string): [file: string, content: Buffer][] {
  const files = courseFiles(course, solutions);
  return files.map((file) => {
    const path = join(course, file);
    if (hosted === undefined || !file.endsWith(".ipynb")) return [file, readFileSync(path)];
    return [file, Buffer.from(`${JSON.stringify(toHosted(readNotebook(path), hosted, files), null, 1)}\n`)];
  });
}

function courseFiles(course: string, solutions: boolean): string[] {
  const isLeftOut = (part: string): boolean =>
    part.startsWith(".") || (!solutions && part === FOR_INSTRUCTORS);
  return readdirSync(course, { recursive: true, encoding: "utf8" })
    .filter((file) => !file.split(sep).some(isLeftOut) && statSync(join(course, file)).isFile())
    .map((file) => file.replaceAll(sep, "/"))
    .sort();
}

/** Without a record, every file that differs counts as the student's, so nothing is overwritten. */
function readRecord(file: string): Record<string, string> {
  try {
    return { ...(JSON.parse(readFileSync(file, "utf8")) as Record<string, string>) };
  } catch {
    return {};
  }
}

function checksum(content: Buffer): string {
  return createHash("sha256").update(content).digest("hex");
}
