// The user's own files: where they are, and whether they have changed since they were loaded.

import { readFileSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export interface FileText {
  source: string;
  /** What a stack trace calls it. */
  label: string;
  /** The cell that holds it, if it is not on disk. */
  cell?: number;
}

const EXTENSIONS = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".json"];
const virtualFiles = new Map<string, FileText>();

/** Cells import as if they were this file. It follows `process.chdir`. */
export function notebookFile(): string {
  return join(process.cwd(), "notebook.ipynb");
}

export function defineVirtualFile(path: string, text: FileText): void {
  virtualFiles.set(path, text);
}

export function readText(path: string): FileText | undefined {
  return (
    virtualFiles.get(path) ?? (isFile(path) ? { source: readFileSync(path, "utf8"), label: path } : undefined)
  );
}

export function isPath(specifier: string): boolean {
  return /^(\.\.?([\\/]|$)|file:)/.test(specifier) || isAbsolute(specifier);
}

export function toPath(specifier: string, importer: string): string {
  return specifier.startsWith("file:") ? fileURLToPath(specifier) : resolve(dirname(importer), specifier);
}

/** As TypeScript resolves it: the extension may be left out, or be that of the compiled file. */
export function findLocalFile(specifier: string, importer: string): string | undefined {
  if (!isPath(specifier)) return undefined;
  const path = toPath(specifier, importer);
  if (/[\\/]node_modules[\\/]/.test(path)) return undefined;
  const candidates = [
    ...(EXTENSIONS.some((extension) => path.endsWith(extension))
      ? [path.replace(/\.([cm]?)js(x?)$/, ".$1ts$2"), path]
      : []),
    ...EXTENSIONS.map((extension) => path + extension),
    ...(isFile(join(path, "package.json"))
      ? []
      : EXTENSIONS.map((extension) => join(path, `index${extension}`))),
  ];
  return candidates.find((candidate) => virtualFiles.has(candidate) || isFile(candidate));
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
