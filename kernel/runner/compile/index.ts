// Compiles a cell into the source of a function. Names that start with `$dl` belong to the runtime.

import type { AnyNode, Identifier, ImportDeclaration, Node, Program, VariableDeclarator } from "acorn";
import MagicString from "magic-string";
import { noteOncePerCell } from "../../session/output";
import { describeSourceLine, LINES_PER_CELL, sourceLineOf, type SourceLine } from "../../session/position";
import { CARET_HINT, CaretFinder } from "./caret";
import { usesMissingCost } from "./cost";
import { noteDebugger } from "./debugger";
import { Declarations } from "./declarations";
import { added } from "./function-text";
import { importBindings, rewriteModuleSyntax } from "./imports";
import { OperatorChecker } from "./operators";
import { lineOf, locatorOf, type Locate, type ParsedCell } from "./parse";
import { LineTracker } from "./source-lines";
import { findEnclosing, wrap, type Path } from "./tree";
import { walk } from "./walk";

export interface CellCompileOptions {
  cell: number;
  /** The global name that holds a variable. */
  keyOf(name: string): string;
  /** Given, the cell's declarations become notebook variables. Otherwise they are local. */
  reserve?(name: string): string;
  parameters?: readonly string[];
}

export interface CompiledCell {
  /** A function expression. It gives `{ value }`, so that a last value that is a promise is not awaited. */
  code: string;
  locate: Locate;
}

export function compileCell(
  parsed: ParsedCell,
  { cell, keyOf, reserve, parameters = [] }: CellCompileOptions,
): CompiledCell {
  const { program } = parsed;
  const code = new MagicString(parsed.javascript);
  const sourceLineAt = (node: Node): SourceLine =>
    sourceLineOf(cell, Math.min(lineOf(parsed, node) ?? 0, LINES_PER_CELL - 1));
  const declarations = reserve && new Declarations(code, parsed, reserve);
  const sourceLines = new LineTracker(code, sourceLineAt);
  const operators = new OperatorChecker(code);
  const carets = new CaretFinder();
  const last = findLastExpression(program);
  const firstUses = new Map<string, number>();
  const imports = program.body.filter((node) => node.type === "ImportDeclaration");
  let awaits = imports.length > 0;

  const rename = (node: Identifier, path: Path): void => {
    if (!firstUses.has(node.name)) firstUses.set(node.name, node.start);
    const text = declarations?.targets.get(node) ?? keyOf(node.name);
    if (text !== node.name)
      code.update(node.start, node.end, isShorthand(path) ? `${node.name}: ${text}` : text);
  };
  walk(program, (node, path) => {
    if (node.type === "DebuggerStatement") noteDebugger(describeSourceLine(sourceLineAt(node)));
    if (node.type === "Identifier") rename(node, path);
    if (isAwait(node) && !findEnclosing(path)) awaits = true;
    if (node === last)
      wrap(code, last.expression, "return { value: (", `), isAnswer: ${isAnswer(last.expression)} };`);
    if (node.type === "VariableDeclarator" && path.length === 3) preferParameter(code, node, parameters);
    if (usesMissingCost(path)) wrap(code, node, added(`$dl.cost(${sourceLineAt(node)}, `), added(")"));
    operators.leave(node, path);
    carets.leave(node);
    declarations?.leave(node, path);
    rewriteModuleSyntax(code, node);
    sourceLines.leave(node, path);
  });
  const caret = carets.find(parsed.source);
  if (caret) noteOncePerCell("caret", () => `in ${describeSourceLine(sourceLineAt(caret))}, ${CARET_HINT}`);

  const prologue = ['"use strict"; const $dlRun = $dl.run;', ...(declarations?.hoisted ?? [])];
  const link = (node: ImportDeclaration): string => {
    const bindings = importBindings(node, keyOf, (name) => firstUses.has(name));
    const values = `await $dl.pause($dl.pick(${JSON.stringify(node.source.value)}, ${JSON.stringify(bindings)}))`;
    const resumed = `$dl.resume(${sourceLineAt(node)}, $dlRun, ${values})`;
    return reserve
      ? `$dl.link(${resumed});`
      : `const { ${bindings.map(([key]) => key).join(", ")} } = ${resumed};`;
  };
  for (const node of imports) {
    // An import runs on its own line, so earlier lines can install it. If they use it, it runs first.
    const early = node.specifiers.some(({ local }) => (firstUses.get(local.name) ?? Infinity) < node.start);
    if (early) prologue.push(`$dlLine[0] = ${sourceLineAt(node)}; ${link(node)}`);
    code.update(node.start, node.end, early ? "" : link(node));
  }

  // The block lets a local declaration shadow a parameter.
  code.prepend(
    `${awaits ? "async " : ""}function (${parameters.map(keyOf).join(", ")}) { ${prologue[0]} try { ${prologue.slice(1).join(" ")}\n`,
  );
  code.append("\n} finally { $dl.leave(); } return { value: void 0 }; }");
  return { code: code.toString(), locate: chainLocators(code, parsed.locate) };
}

/** `const batch = 32` takes the value of a parameter `batch`, so that a cell can be swept as it is. */
function preferParameter(
  code: MagicString,
  { id, init }: VariableDeclarator,
  parameters: readonly string[],
): void {
  const index = id.type === "Identifier" ? parameters.indexOf(id.name) : -1;
  if (index < 0) return;
  if (init) wrap(code, init, `true ? arguments[${index}] : `, "");
  else code.appendLeft(id.end, ` = arguments[${index}]`);
}

/** A separate function, so that the closure does not keep the syntax tree in memory. */
export function chainLocators(code: MagicString, inSource: Locate): Locate {
  const inJavaScript = locatorOf(() => code.generateMap({ hires: "boundary", source: "cell" }).toString());
  return (point) => {
    const between = inJavaScript(point);
    return between && inSource(between);
  };
}

function findLastExpression({
  body,
}: Program): Extract<AnyNode, { type: "ExpressionStatement" }> | undefined {
  let last = body.findLast(({ type }) => type !== "EmptyStatement");
  // esbuild puts a cell that has `using` inside a `try`.
  if (last?.type === "TryStatement" && last.handler?.param?.type === "Identifier") {
    const lowered = body.some(
      (node) => node.type === "VariableDeclaration" && isNamed(node.declarations[0].id, "__using"),
    );
    if (lowered && /^_\d*$/.test(last.handler.param.name)) last = last.block.body.at(-1);
  }
  return last?.type === "ExpressionStatement" ? last : undefined;
}

/** Whether it can only be there for its value, unlike a call or an assignment. */
function isAnswer(node: AnyNode): boolean {
  if (node.type === "ParenthesizedExpression") return isAnswer(node.expression);
  if (node.type === "ConditionalExpression") return isAnswer(node.consequent) && isAnswer(node.alternate);
  return /^(Identifier|Literal|(Member|Binary)Expression)$/.test(node.type);
}

function isNamed(node: AnyNode, name: string): boolean {
  return node.type === "Identifier" && node.name === name;
}

function isAwait(node: AnyNode): boolean {
  return node.type === "AwaitExpression" || (node.type === "ForOfStatement" && node.await);
}

function isShorthand(path: Path): boolean {
  const { start } = path.at(-1)!;
  // The walker puts no property of a pattern on the path.
  const near = path
    .slice(-3, -1)
    .flatMap((node): AnyNode[] => (node.type === "ObjectPattern" ? node.properties : [node]));
  return near.some((node) => node.type === "Property" && node.shorthand && node.start === start);
}
