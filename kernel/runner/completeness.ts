import { wrapObjectLiteral } from "./object-literal";
import { replaceDirectives, splitCell } from "./split";
import { isBlank, parseTypeScript } from "./syntax";

export type Completeness = { status: "complete" | "invalid" } | { status: "incomplete"; indent: string };

/** Whether a console should run this input or ask for another line. */
export function checkCompleteness(source: string): Completeness {
  if (/^\s*(\?{1,2}[\p{IDC}$.]+|[\p{IDC}$.]+\?{1,2})\s*$/u.test(source)) return { status: "complete" };
  const directives = splitCell(source, (word) => word in globalThis);
  const code = replaceDirectives(source, directives, ({ inline }) => (inline ? "0;" : ";"));
  const parsed = parseTypeScript(wrapObjectLiteral(code));
  const [first] = directives;
  // As in IPython, a blank line ends the body of a cell magic.
  const inBody = first?.kind === "cell" && (isBlank(source.slice(first.end)) || !/\n\s*$/.test(source));
  if ("program" in parsed ? !inBody : !parsed.unfinished) {
    return { status: "program" in parsed ? "complete" : "invalid" };
  }
  const lastLine = source.trimEnd().split("\n").at(-1)!;
  return {
    status: "incomplete",
    indent: /^[ \t]*/.exec(lastLine)![0] + (/[{[(]$/.test(lastLine) ? "  " : ""),
  };
}
