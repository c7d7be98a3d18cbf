// What is known of a notebook's types, cell after cell. Offsets are those of the text passed in.
import ts from "typescript";
import { findTypeHint } from "../hints";
import type { NotebookState } from "../messages";
import { carryOver, fold, trim } from "./declarations";
import { findNode, isFalsePositive } from "./false-positives";
import { hideBuiltPaths } from "./resolution";
import { blankExports, declaredNames, hoistedNames, parse } from "./statements";
import { hasSyntaxErrors, loadTslab, PREFIX_LENGTH, type Tslab } from "./tslab";

export interface ErrorSpan {
  start: number;
  end: number;
  message: string;
  code: number;
  hint?: string;
}

/** The errors of arithmetic whose messages do not name the wrong type. */
const NOT_A_NUMBER = new Set([2356, 2362, 2363]);

/** A cell as the checker last saw it. */
export interface CheckedCell {
  checker: ts.TypeChecker;
  /** The innermost node around an offset. */
  nodeAt(offset: number): ts.Node;
  endOf(node: ts.Node): number;
}

/** What a conversion found. It changes what is known only if it is kept. */
interface Conversion {
  declarations?: string;
  keep(): void;
}

export class NotebookTypes {
  private previewed: { key?: string; declarations: string } = { declarations: "" };
  private readonly tslab: Tslab;
  private onCheck?: (file: ts.SourceFile) => void;

  /** `state` is edited in place. `names` holds every name in scope, with a type or without. */
  constructor(
    private readonly state: Omit<NotebookState, "names">,
    private readonly names: Set<string>,
  ) {
    this.tslab = loadTslab((file) => this.onCheck?.(file));
    for (const [name, source] of state.modules) this.tslab.converter.addModule(name, source);
  }

  /** `given` are names that a magic provides to this cell. */
  check(text: string, given: readonly string[], strict: boolean): ErrorSpan[] {
    const tags = this.tslab.readTags(text);
    const cell = parse(blankExports(text));
    // The runner reports a syntax error, and then the cell declares nothing.
    if (tags.mode === "browser" || tags.jsx || hasSyntaxErrors(cell)) return [];
    const hoisted = hoistedNames(cell);
    const isInScope = (name: string): boolean =>
      this.names.has(name) || given.includes(name) || hoisted.includes(name);

    // A given name hides an earlier variable, but only while this cell runs.
    const declared = cell.statements.flatMap(declaredNames);
    const shadows = given
      .filter((name) => this.names.has(name) && !declared.includes(name))
      .map((name) => `\n;declare var ${name}: any;`)
      .join("");

    let errors: ErrorSpan[] = [];
    let conversion: Conversion;
    this.onCheck = (file) => (errors = this.findErrors(file, text.length, isInScope));
    try {
      conversion = tags.module
        ? this.addModule(tags.module, text)
        : this.convert(cell.text + shadows, [cell]);
    } finally {
      this.onCheck = undefined;
    }
    if (strict && errors.length > 0) return errors;
    if (shadows) this.declare([text]);
    else conversion.keep();
    return errors;
  }

  declare(texts: readonly string[]): void {
    for (const conversion of this.convertAll(texts)) conversion.keep();
  }

  /** Lets the next completion or inspection see these cells, without recording their declarations. */
  preview(texts: readonly string[]): void {
    const { declarations } = this.state;
    const key = [declarations, ...texts].join("\0");
    if (key === this.previewed.key) return;
    const conversion = texts.length > 0 ? this.convertAll(texts).at(-1) : undefined;
    this.previewed = { key, declarations: conversion?.declarations ?? declarations };
  }

  complete(text: string, offset: number): CheckedCell & { info?: ts.CompletionInfo } {
    const { original } = this.tslab.converter.complete(this.previewed.declarations, text, offset);
    return { info: original as ts.CompletionInfo | undefined, ...this.lastParsed() };
  }

  inspect(text: string, offset: number): CheckedCell & { info?: ts.QuickInfo } {
    const info = this.tslab.converter.inspect(this.previewed.declarations, text, offset);
    return { info, ...this.lastParsed() };
  }

  private lastParsed(): CheckedCell {
    const { program } = this.tslab.project;
    const file = program.getSourceFile(this.tslab.cellFile)!;
    return {
      checker: program.getTypeChecker(),
      nodeAt: (offset) => findNode(file, offset + PREFIX_LENGTH, offset + PREFIX_LENGTH),
      endOf: (node) => node.end - PREFIX_LENGTH,
    };
  }

  /** The last conversion holds the declarations. */
  private convertAll(texts: readonly string[]): Conversion[] {
    const modules = new Map<string, string>();
    const cells: ts.SourceFile[] = [];
    for (const text of texts) {
      const tags = this.tslab.readTags(text);
      if (tags.module) modules.set(tags.module, text);
      else if (tags.mode !== "browser") cells.push(parse(blankExports(text)));
    }
    const valid = cells.filter((cell) => !hasSyntaxErrors(cell));
    const added = Array.from(modules, ([name, source]) => this.addModule(name, source));
    return [...added, this.convert(fold(valid, this.names), valid)];
  }

  private convert(text: string, cells: readonly ts.SourceFile[]): Conversion {
    const previous = this.state.declarations;
    const { declOutput = "" } = this.tslab.converter.convert(previous, text);
    const declared = new Set(cells.flatMap((cell) => cell.statements.flatMap(declaredNames)));
    const declarations = trim(carryOver(previous, declOutput, declared));
    const keep = (): void => {
      for (const name of [...declared, ...cells.flatMap(hoistedNames)]) this.names.add(name);
      this.state.declarations = declarations;
    };
    return { declarations, keep };
  }

  private addModule(name: string, source: string): Conversion {
    this.tslab.converter.addModule(name, source);
    return { keep: () => (this.state.modules = [...new Map(this.state.modules).set(name, source)]) };
  }

  private findErrors(file: ts.SourceFile, length: number, isInScope: (name: string) => boolean): ErrorSpan[] {
    const { project } = this.tslab;
    const checker = project.program.getTypeChecker();
    const counts = (error: ts.Diagnostic): boolean =>
      error.category === ts.DiagnosticCategory.Error &&
      // What follows the cell's own text was added by the converter.
      error.start! < PREFIX_LENGTH + length &&
      !isFalsePositive(error, checker, isInScope);
    return project.findErrors(file.fileName, counts).map((error) => {
      const message = hideBuiltPaths(ts.flattenDiagnosticMessageText(error.messageText, "\n"));
      const marked = findNode(file, error.start!, error.start! + error.length!);
      const isPromise =
        NOT_A_NUMBER.has(error.code) && checker.getTypeAtLocation(marked).symbol?.name === "Promise";
      return {
        start: error.start! - PREFIX_LENGTH,
        end: error.start! + error.length! - PREFIX_LENGTH,
        message,
        code: error.code,
        hint: findTypeHint(message, isPromise),
      };
    });
  }
}
