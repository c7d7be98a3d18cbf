// What a magic is. The supervisor reads these for completion and help, so a magic's file imports
// anything heavy (tfjs above all) with `await import()` inside `run`.

export interface MagicOption {
  /** Without dashes. One letter is written `-n`, more are written `--sync`. */
  name: string;
  /** What its value is called in help, such as "FILE". Absent for a flag. */
  value?: string;
  help: string;
  /** Values to offer in completion. */
  suggestions?: readonly string[];
}

export interface MagicForm {
  /** As typed: "%device sync on|off". */
  usage: string;
  help: string;
}

/** TypeScript under a magic. It keeps its true line numbers and may use top-level await. */
export interface MagicCode {
  text: string;
  /** Runs it as cell code, with its declarations kept, and gives its last value. */
  run(): Promise<{ value: unknown }>;
  /** The same in two steps, so that a timer can leave the compiling out. */
  compile(): Promise<() => Promise<{ value: unknown }>>;
  /**
   * Compiles it once into a function whose declarations are local, for running many times.
   * `parameters` shadow notebook variables, and replace the value in a top-level declaration of their
   * name. The result is a promise only if the code awaits.
   */
  toFunction(parameters?: readonly string[]): (...values: unknown[]) => unknown;
}

/** Code that prepares for a cell's body. Only that body sees its declarations. */
export interface MagicSetup {
  run(): Promise<unknown>;
  /** What it has declared. */
  entries(): Iterable<[name: string, value: unknown]>;
  /** Removes those declarations. */
  clear(): void;
}

export interface MagicCall {
  /** True for `%%name`. */
  cell: boolean;
  /** The words that are not options. Quotes are removed, and pasted typography is made plain. */
  words: string[];
  /** By `MagicOption.name`: `true` for a flag that was given, else the value. */
  options: Record<string, string | true | undefined>;
  /** The cell's body, or the rest of the line if the magic `takesCode`. */
  code?: MagicCode;
  /** The rest of the first line, if the magic `takesSetup`. */
  setup?: MagicSetup;
}

export interface Magic {
  name: string;
  summary: string;
  /** The one source of `%name?` and of docs/magics.md. */
  forms: readonly MagicForm[];
  kinds: readonly ("line" | "cell")[];
  options?: readonly MagicOption[];
  /** In the line form, what follows the options is TypeScript. */
  takesCode?: boolean;
  /** In the cell form, what follows the options is set-up code. */
  takesSetup?: boolean;
  /** Its options belong to another program, so they are left among the words. */
  passesOptions?: boolean;
  /** The words to offer after those already typed. */
  suggest?(words: readonly string[]): readonly string[];
  /** A result is shown as the cell's value, if the magic is the last thing in the cell. */
  run(call: MagicCall): Promise<{ value: unknown } | undefined>;
}
