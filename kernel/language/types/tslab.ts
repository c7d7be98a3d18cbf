// All reliance on the private API of tslab 1.0.22 and of TypeScript.
//
// tslab's converter gives a cell the declarations of earlier cells, and works out which of them
// survive it. It was written for a fork of TypeScript 5.0, which cannot read today's code. So it
// is handed the current compiler instead, with the few functions that the fork added, and with a
// `Project` behind the watch program that it asks for.
import Module, { createRequire } from "node:module";
import { isAbsolute, relative } from "node:path";
import type { Converter } from "tslab/dist/converter";
import type { CodeMetadata } from "tslab/dist/metadata";
import ts from "typescript";
import { Project } from "./project";
import { compilerPath } from "./resolution";

/** The converter puts this before each source, so the compiler's offsets are larger by as much. */
export const PREFIX_LENGTH: number = `export {};${ts.sys.newLine}`.length;

export interface Tslab {
  converter: Converter;
  project: Project;
  /** The name under which the project holds the current cell. */
  cellFile: string;
  /** Reads the `@module`, `@browser` and `@jsx` tags of a cell's first comment. */
  readTags(source: string): CodeMetadata;
}

interface WatchHost {
  roots: string[];
  system: ts.System;
  afterProgramCreate?(builder: object): void;
}

/** `onCheck` is called during a conversion, while the file can be checked. */
export function loadTslab(onCheck: (file: ts.SourceFile) => void): Tslab {
  let project!: Project;
  // The converter gives no declarations for a cell with errors, so we hide the errors from it.
  const check = (file: ts.SourceFile): never[] => (onCheck(file), []);
  const compiler = {
    ...ts,
    __esModule: true,
    createWatchCompilerHost: (roots: string[], _: unknown, system: ts.System): WatchHost => ({
      roots,
      system,
    }),
    createWatchProgram: (host: WatchHost) =>
      watch(host, (project = new Project(withOtherDrives(host.system)))),
    getDefaultTypeRoots: () => [],
    getNullTransformationContext: () => undefined,
    getPreEmitDiagnostics: (_: unknown, file: ts.SourceFile) => check(file),
    getPreEmitDiagnosticsOfFiles: (_: unknown, [file]: ts.SourceFile[]) => check(file),
    getQuickInfoAtPosition: (file: ts.SourceFile, _checker: unknown, _token: unknown, at: number) =>
      project.service.getQuickInfoAtPosition(file.fileName, at, 1000),
    Completions: {
      getCompletionsAtPositionForTslab: (...[, , , file, at]: [never, never, never, ts.SourceFile, number]) =>
        project.service.getCompletionsAtPosition(file.fileName, at, {}),
    },
    // The runner compiles cells itself.
    transpileModule: () => ({ outputText: "" }),
  };

  const require = createRequire(createRequire(import.meta.url).resolve("tslab/dist/converter"));
  const fork = require.resolve("@tslab/typescript-for-tslab");
  require.cache[fork] = Object.assign(new Module(fork), { loaded: true, exports: compiler });
  const converter: Converter = require("./converter").createConverter();
  return {
    converter,
    project,
    cellFile: compilerPath(process.cwd(), "__tslab__.ts"),
    readTags: require("./metadata").getCodeMetadata,
  };
}

/** The converter takes every file on another drive than the notebook's for one of its own package. */
function withOtherDrives(system: ts.System): ts.System {
  const readerOf = (path: string): ts.System =>
    isAbsolute(relative(system.getCurrentDirectory(), path)) ? ts.sys : system;
  return Object.assign(Object.create(system), {
    readFile: (path: string) => readerOf(path).readFile(path),
    fileExists: (path: string) => readerOf(path).fileExists(path),
    directoryExists: (path: string) => readerOf(path).directoryExists(path),
  });
}

/** The converter announces each change, then fires the timer that it expects to have been set. */
function watch(host: WatchHost, project: Project): object {
  const { system } = host;
  const publish = (): void => host.afterProgramCreate!(createBuilder(project));
  let timer: unknown;
  const touch = (files: string[]): void => {
    for (const file of files) project.touch(file);
    timer ??= system.setTimeout!(() => ((timer = undefined), publish()), 0);
  };
  for (const file of host.roots) system.watchFile!(file, () => touch([file]));
  publish();
  return { updateRootFileNames: touch, close: () => project.service.dispose() };
}

function createBuilder(project: Project): object {
  let program: ts.Program | undefined;
  const getProgram = (): ts.Program => (program ??= project.program);
  return {
    getProgram,
    getSourceFile: (file: string) => getProgram().getSourceFile(file),
    getAllDependencies: (file: ts.SourceFile) => [file.fileName],
    emit(file: ts.SourceFile, write: ts.WriteFileCallback, ...[, , transformers]: unknown[]) {
      const writeDeclarations: ts.WriteFileCallback = (_, text) =>
        write("outDir/__tslab__.d.ts", text, false);
      // The last argument emits even a type that cannot be named from the notebook's folder.
      const emit = getProgram().emit as (...parameters: unknown[]) => void;
      emit(file, writeDeclarations, undefined, true, transformers, true);
    },
  };
}

export function hasSyntaxErrors(file: ts.SourceFile): boolean {
  return (file as unknown as { parseDiagnostics: unknown[] }).parseDiagnostics.length > 0;
}
