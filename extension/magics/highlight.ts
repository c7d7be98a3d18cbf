// Highlights magic lines, which TypeScript's grammar does not know.

import { syntaxTree } from "@codemirror/language";
import { type EditorState, type Extension, Prec, type Range, StateEffect } from "@codemirror/state";
import { Decoration, type DecorationSet, ViewPlugin, type ViewUpdate } from "@codemirror/view";

/** Dispatch this when the answer of `isOn` has changed. */
export const rehighlight = StateEffect.define<null>();

const MAGIC = /^(\s*)(%%?[a-z]+\??)(?=\s|$)(.*?)(\s\/\/.*)?$/;
const VALUE = /^([^"'`/]*?(?:=|\breturn)\s*)(%time(?:it)?)(?=\s|$)()/;
/** The kernel checks which names are in scope. The editor cannot, so it skips lines that look like `!x`. */
const SHELL = /^()(!)([\w./~-]+(?:\s+[^\s&|?=!<>].*)?)$/;
const TAKES_CODE = /^(%time|%%?timeit|%profile)$/;
const NOT_A_STATEMENT = /^(TemplateString|BlockComment|ArgList|ArrayExpression|ParenthesizedExpression)$/;

const NAME = Decoration.mark({ class: "dl-magic-name" });
const ARGUMENTS = Decoration.mark({ class: "dl-magic-arguments" });

export function highlightMagics(isOn: () => boolean): Extension {
  const marksOf = (state: EditorState): DecorationSet => (isOn() ? decorate(state) : Decoration.none);
  const plugin = ViewPlugin.define(
    (view) => ({
      marks: marksOf(view.state),
      update({ state, startState, docChanged, transactions }: ViewUpdate) {
        const asked = transactions.some(({ effects }) => effects.some((effect) => effect.is(rehighlight)));
        if (docChanged || asked || syntaxTree(state) !== syntaxTree(startState)) this.marks = marksOf(state);
      },
    }),
    { decorations: ({ marks }) => marks },
  );
  // The lowest precedence wraps the grammar's own marks, so a line stays one element.
  return Prec.lowest(plugin);
}

function decorate(state: EditorState): DecorationSet {
  const marks: Range<Decoration>[] = [];
  for (let number = 1; number <= state.doc.lines; number++) {
    const { text, from } = state.doc.line(number);
    const [, lead, name, rest] = MAGIC.exec(text) ?? VALUE.exec(text) ?? SHELL.exec(text) ?? [];
    if (!name || isNested(state, from + lead.length)) continue;
    const end = from + lead.length + name.length;
    marks.push(NAME.range(end - name.length, end));
    if (rest && !TAKES_CODE.test(name)) marks.push(ARGUMENTS.range(end, end + rest.length));
  }
  return Decoration.set(marks);
}

function isNested(state: EditorState, position: number): boolean {
  const cursor = syntaxTree(state).cursorAt(position, 1);
  do {
    // A function's body holds statements, even inside an argument list.
    if (cursor.from < position && cursor.name === "Block") return false;
    if (cursor.from < position && NOT_A_STATEMENT.test(cursor.name)) return true;
  } while (cursor.parent());
  return false;
}
