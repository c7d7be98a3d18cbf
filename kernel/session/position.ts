// Where user code is now. Compiled cells store into `cursor` before each statement and call,
// because capturing a stack for each op would be too slow.

export interface Position {
  /** The execution count. 0 outside any cell, and negative in an imported file. */
  cell: number;
  /** As the editor shows it, from 1. 0 outside any cell. */
  line: number;
}

/** A position packed into one integer, so that storing it allocates nothing. */
export type SourceLine = number;

export const LINES_PER_CELL = 2 ** 16;

/** Whose JavaScript is running. `awaiting` lasts until a library's or the user's is known to run again. */
export const Running = { library: 0, ownCode: 1, awaiting: 2 } as const;
export type Running = (typeof Running)[keyof typeof Running];

/**
 * The source line, `Running`, 1 while the clock is a modelled card's, and a count of announced ops and copies.
 * It is in shared memory, so that another thread can sample it. Cells use it directly.
 */
export const sharedSourceLine: Float64Array = new Float64Array(new SharedArrayBuffer(32));
export const [RUNNING_SLOT, MODELLED_SLOT, EVENTS_SLOT] = [1, 2, 3];

export const cursor: { sourceLine: SourceLine } = {
  get sourceLine() {
    return sharedSourceLine[0];
  },
  set sourceLine(sourceLine) {
    sharedSourceLine[0] = sourceLine;
  },
};

export interface CellRecord {
  lines: string[];
  /** The notebook's id of the cell, where the client sent one. */
  id?: string;
  /** The path of an imported file. */
  file?: string;
}

const cells = new Map<number, CellRecord>();
let lastFile = 0;
let lastCell = 0;

export function sourceLineOf(cell: number, line: number): SourceLine {
  return cell * LINES_PER_CELL + line;
}

export function positionOf(sourceLine: SourceLine): Position {
  const cell = Math.floor(sourceLine / LINES_PER_CELL);
  return { cell, line: sourceLine - cell * LINES_PER_CELL };
}

/** "cell 4, line 3", or "model.ts, line 3" */
export function describeSourceLine(sourceLine: SourceLine): string {
  const { cell, line } = positionOf(sourceLine);
  if (sourceLine === 0) return "outside any cell";
  // The supervisor, which reports a crash, does not know the files.
  const where = cell < 0 ? (findFile(sourceLine) ?? "an imported file") : `cell ${cell}`;
  return line === 0 ? where : `${where}, line ${line}`;
}

export function rememberCell(cell: number, source: string, id?: string): void {
  if (cell > 0) lastCell = cell;
  cells.set(cell, { lines: source.split(/\r\n|\r|\n/), id });
}

/** The cell that is running, or ran last. 0 in a plain program. */
export function latestCell(): number {
  return lastCell;
}

/** Returns the number that stands for this version of the file, in place of a cell's. */
export function rememberFile(file: string, source: string): number {
  rememberCell(--lastFile, source);
  cells.get(lastFile)!.file = file;
  return lastFile;
}

export function findFile(sourceLine: SourceLine): string | undefined {
  return cells.get(positionOf(sourceLine).cell)?.file;
}

export function findCell(cell: number): CellRecord | undefined {
  return cells.get(cell);
}

export function findSourceText(sourceLine: SourceLine): string | undefined {
  const { cell, line } = positionOf(sourceLine);
  return cells.get(cell)?.lines[line - 1];
}
