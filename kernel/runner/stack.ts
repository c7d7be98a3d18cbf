// Makes `error.stack` name the lines that the user wrote, in cells and in local TypeScript files.

import type { Locate, Point } from "./compile/parse";

interface Script {
  /** What a stack calls it. */
  label: string;
  locate: Locate;
}

const scripts = new Map<string, Script>();

/** Returns the file name to run the code under. */
export function registerCellScript(cell: number, locate: Locate): string {
  const filename = `devicelab-cell-${scripts.size}`;
  scripts.set(filename, { label: `In[${cell}]`, locate });
  return filename;
}

export function registerFileScript(filename: string, path: string, locate: Locate): void {
  scripts.set(filename, { label: path, locate });
}

export function mapStackTraces(): void {
  const inherited = Error.prepareStackTrace;
  // Deep enough to reach the cell from inside tfjs.
  Error.stackTraceLimit = 50;
  Error.prepareStackTrace = (error, frames) => {
    const heading = inherited ? String(inherited(error, [])) : Error.prototype.toString.call(error);
    // Hide the kernel's frames that called the user's outermost function.
    const outermost = frames.findLastIndex((frame) => scripts.has(frame.getFileName() ?? ""));
    const shown = outermost < 0 ? frames : frames.slice(0, outermost + 1);
    return [heading, ...shown.flatMap(formatFrame)].join("\n    at ");
  };
}

/** "cell 4, line 3", if the user's own code called `callee`, directly or through a built-in function. */
export function findCaller(callee: (...args: never[]) => unknown): string | undefined {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder: { stack?: NodeJS.CallSite[] } = {};
  Object.assign(Error, { prepareStackTrace: (_: Error, frames: unknown) => frames, stackTraceLimit: 3 });
  let frame: NodeJS.CallSite | undefined;
  try {
    Error.captureStackTrace(holder, callee);
    frame = holder.stack!.find((each) => each.getFileName());
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
  const script = scripts.get(frame?.getFileName() ?? "");
  const point = frame && script?.locate(pointOf(frame));
  return point && `${script!.label.replace(/^In\[(\d+)\]$/, "cell $1")}, line ${point.line}`;
}

function pointOf(frame: NodeJS.CallSite): Point {
  return { line: frame.getLineNumber() ?? 1, column: (frame.getColumnNumber() ?? 1) - 1 };
}

function formatFrame(frame: NodeJS.CallSite): string[] {
  const script = scripts.get(frame.getFileName() ?? "");
  if (!script) return [String(frame)];
  const point = script.locate(pointOf(frame));
  if (!point) return [];
  const place = `${script.label}:${point.line}:${point.column + 1}`;
  const name = frame.getFunctionName()?.replace(/^\$dl(Fn_|Var\d*_|\.\w+\.)/, "");
  return [name ? `${name} (${place})` : place];
}
