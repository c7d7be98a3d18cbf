// What the supervisor asks of the language worker. Offsets count UTF-16 units.

export interface TypeProblem {
  /** From 1, as the editor shows it. */
  line: number;
  /** From 0. */
  column: number;
  length: number;
  message: string;
  /** TypeScript's number for this kind of error. */
  code: number;
  /** What to try. */
  hint?: string;
}

export interface Candidate {
  text: string;
  /** Shown beside it: "function", "magic", "device"... */
  type: string;
}

export interface Completion {
  start: number;
  end: number;
  candidates: Candidate[];
}

/** All that the worker knows of earlier cells, so that a new worker can carry on. */
export interface NotebookState {
  declarations: string;
  names: string[];
  /** The source of each `@module` cell, by name. */
  modules: [name: string, source: string][];
}

export interface WorkerData {
  /** From the worker that this one replaces. */
  state?: NotebookState;
  pauseBuffer: SharedArrayBuffer;
}

export interface Service {
  /** Checks a cell and records its declarations, unless it is `strict` and has type errors. */
  check(code: string, strict: boolean): Promise<TypeProblem[]>;
  /** Records the declarations of many cells in one pass, without checking them. */
  declare(cells: string[]): Promise<void>;
  /** The `waiting` cells have run but are not checked yet. Completion does not wait for their checks. */
  complete(code: string, offset: number, waiting: string[]): Promise<Completion>;
  inspect(code: string, offset: number, waiting: string[]): Promise<string | undefined>;
  /** The known name that is nearest to an unknown one. */
  suggest(name: string, waiting: string[]): Promise<string | undefined>;
  releaseGarbage(): Promise<boolean>;
}

export interface LanguageRequest {
  method: keyof Service;
  parameters: unknown[];
}

export type LanguageResponse = { result: unknown; state?: NotebookState } | { failure: string };
