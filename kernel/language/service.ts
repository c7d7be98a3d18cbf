// What the worker does for each request: tell magics from code, and translate offsets between them.
import { findNearest } from "../session/nearest";
import { findMagic } from "../magics";
import { magicHelp } from "../magics/help";
import { type CellSource, readCell } from "./cell-source";
import { completeMagic } from "./complete-magic";
import { releaseGarbage } from "./footprint";
import type { Completion, NotebookState, TypeProblem, Service } from "./messages";
import type * as Types from "./types";
import { scanNames } from "./untyped";

const NO_CODE = /^[\s;]*$/;

type Compiler = typeof Types & { notebook: Types.NotebookTypes };

export class LanguageService implements Service {
  private readonly types: Omit<NotebookState, "names">;
  private readonly names: Set<string>;
  private compiler?: Compiler;

  constructor({ names, ...types }: NotebookState = { declarations: "", names: [], modules: [] }) {
    this.types = types;
    this.names = new Set(names);
  }

  get state(): NotebookState {
    return { ...this.types, names: [...this.names] };
  }

  async check(code: string, strict: boolean): Promise<TypeProblem[]> {
    const source = this.read(code);
    if (NO_CODE.test(source.text)) return [];
    const { notebook } = await this.load();
    return notebook.check(source.text, source.given, strict).map(({ start, end, ...rest }) => {
      const at = source.toCell(start);
      const lines = code.slice(0, at).split(/\r\n|\r|\n/);
      return { ...rest, line: lines.length, column: lines.at(-1)!.length, length: source.toCell(end) - at };
    });
  }

  async declare(cells: string[]): Promise<void> {
    const texts = this.readCode(cells);
    if (texts.length > 0) (await this.load()).notebook.declare(texts);
  }

  async complete(code: string, offset: number, waiting: string[]): Promise<Completion> {
    const source = this.read(code);
    const directive = source.findDirective(offset);
    const line = /.*$/.exec(code.slice(Math.max(0, offset - 1000), offset))![0];
    if (directive?.kind === "shell") return { start: offset, end: offset, candidates: [] };
    if (directive) {
      const names = [...this.names, ...[...waiting, code].flatMap(scanNames)];
      return completeMagic(code, offset, code.slice(directive.start, offset), names);
    }

    const { completeCode, notebook } = await this.loadWith(waiting);
    const found = completeCode(notebook, source.text, source.toText(offset), this.names);
    const start = offset - (found.end - found.start);
    // The first word after a magic that takes code may also be one of the magic's own.
    const isFirstWord = /^\s*%\w+\s+\w*$/.test(line);
    const words = isFirstWord ? completeMagic(code, offset, line, []).candidates : [];
    return { start, end: offset, candidates: [...words, ...found.candidates] };
  }

  async inspect(code: string, offset: number, waiting: string[]): Promise<string | undefined> {
    const source = this.read(code);
    const directive = source.findDirective(offset);
    if (directive) {
      const magic = directive.kind === "shell" ? undefined : findMagic(directive.name);
      return magic && magicHelp(magic);
    }
    const { inspectCode, notebook } = await this.loadWith(waiting);
    return inspectCode(notebook, source.text, source.toText(offset));
  }

  async suggest(name: string, waiting: string[]): Promise<string | undefined> {
    const owner = name.slice(0, name.lastIndexOf(".") + 1);
    const { candidates } = await this.complete(owner, owner.length, waiting);
    const nearest = findNearest(
      name.slice(owner.length),
      candidates.map(({ text }) => text),
    );
    return nearest && owner + nearest !== name ? owner + nearest : undefined;
  }

  async releaseGarbage(): Promise<boolean> {
    return releaseGarbage();
  }

  private readCode(cells: string[]): string[] {
    return cells.map((code) => this.read(code).text).filter((text) => !NO_CODE.test(text));
  }

  private async loadWith(waiting: string[]): Promise<Compiler> {
    const compiler = await this.load();
    const texts = this.readCode(waiting);
    compiler.notebook.preview(texts);
    return compiler;
  }

  private read(code: string): CellSource {
    return readCell(code, (word) => this.names.has(word) || word in globalThis);
  }

  private async load(): Promise<Compiler> {
    const types = await import("./types");
    return (this.compiler ??= { ...types, notebook: new types.NotebookTypes(this.types, this.names) });
  }
}
