import { Notification } from "@jupyterlab/apputils";
import type { Cell, ICodeCellModel } from "@jupyterlab/cells";
import type { INotebookTracker, Notebook } from "@jupyterlab/notebook";
import { findLine } from "./find-line";

export interface Place {
  /** The execution count. */
  cell: number;
  line: number;
  id?: string;
  /** The cell's text when it ran, by line number, as far as it is known. */
  known: Map<number, string>;
  /** It is the cell that the profile is an output of. */
  own: boolean;
}

export type Reveal = (output: HTMLElement, place: Place) => void;

/** Selects a line in its cell's editor. */
export async function revealLine(
  notebooks: INotebookTracker | null,
  output: HTMLElement,
  place: Place,
): Promise<void> {
  // An output can also be shown in a view of its own.
  const notebook = (notebooks?.find(({ node }) => node.contains(output)) ?? notebooks?.currentWidget)
    ?.content;
  const cell = notebook && findCell(notebook, output, place);
  if (!notebook || !cell) return explain(`Cell ${place.cell} is no longer in this notebook.`);
  notebook.deselectAll();
  notebook.activeCellIndex = notebook.widgets.indexOf(cell);
  cell.inputHidden = false;
  await notebook.scrollToCell(cell, "start");
  await cell.ready;
  const { editor } = cell;
  const lines = cell.model.sharedModel.getSource().split(/\r\n|\r|\n/);
  const found = findLine(lines, place.known, place.line);
  if (!editor || !found) return explain(`Line ${place.line} of that cell has changed since this profile.`);
  const [line, text] = [found - 1, lines[found - 1]];
  // On focus the browser puts its caret at the start, and the editor moves it only for a cursor that has changed.
  editor.setCursorPosition({ line: 0, column: 0 });
  notebook.mode = "edit";
  editor.focus();
  // A cursor, because the next key would replace a selection.
  const position = { line, column: text.length - text.trimStart().length };
  editor.setCursorPosition(position);
  editor.revealPosition(position);
  flash(editor.host);
}

function findCell({ widgets }: Notebook, output: HTMLElement, { cell, id, own }: Place): Cell | undefined {
  return (
    // A copy of a cell has its outputs, but another id.
    widgets.find(({ node }) => own && node.contains(output)) ??
    widgets.find(({ model }) => model.id === id) ??
    // Old notebook formats keep no ids, and a run without a browser sends none.
    widgets.find(({ model }) => (model as ICodeCellModel).executionCount === cell)
  );
}

function flash(editor: HTMLElement): void {
  const anchor = getSelection()?.anchorNode;
  const line = (anchor instanceof Element ? anchor : anchor?.parentElement)?.closest(".cm-line");
  if (line && editor.contains(line))
    line.animate({ backgroundColor: ["#e69f0080", "#e69f0080", "#e69f0000"] }, 2000);
}

function explain(message: string): void {
  Notification.info(message, { autoClose: 4000 });
}
