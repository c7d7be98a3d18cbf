// Checks of TypeScript source that need a parser. Most cells need none, so it loads on demand.

import type * as Babel from "@babel/parser";
import type { Node, Program, Statement } from "@babel/types";

/** `inText` says that the source ends inside a template or a comment. */
export type ParseResult = { program: Program } | { unfinished: boolean; inText?: boolean };

const TRIVIA = /(?:\s+|\/\/.*|\/\*[^]*?\*\/)*/y;

/** The offset of the first thing that is neither space nor comment. */
export function skipTrivia(source: string, from = 0): number {
  TRIVIA.lastIndex = from;
  return from + TRIVIA.exec(source)![0].length;
}

export function isBlank(source: string): boolean {
  return skipTrivia(source) === source.length;
}

function parse(source: string, errorRecovery: boolean): ReturnType<typeof Babel.parse> {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- lazy, yet synchronous
  return (require("@babel/parser") as typeof Babel).parse(source, {
    sourceType: "module",
    errorRecovery,
    attachComment: false,
    plugins: ["typescript", "decorators", "decoratorAutoAccessors"],
  });
}

/** Source that does not parse is `unfinished` if more text could complete it. */
export function parseTypeScript(source: string): ParseResult {
  try {
    const { program, errors } = parse(source, true);
    // Error recovery skips early errors, which esbuild explains better. These two must still count.
    const broken = errors?.find(({ reasonCode }) => /^(MissingSemicolon|NoCatchOrFinally)$/.test(reasonCode));
    return broken ? { unfinished: broken.reasonCode === "NoCatchOrFinally" } : { program };
  } catch (error) {
    const { pos = 0, reasonCode = "" } = error as { pos?: number; reasonCode?: string };
    const inText = /^Unterminated(Template|Comment)/.test(reasonCode);
    return { unfinished: inText || isBlank(source.slice(pos)), inText };
  }
}

/** The first mistake of any kind. To end too early is none. */
export function findMistake(source: string): { pos: number; reasonCode: string } | undefined {
  try {
    parse(source, false);
    return undefined;
  } catch (error) {
    const { pos = 0, reasonCode = "" } = error as { pos?: number; reasonCode?: string };
    const isEnd = /^Unterminated(Template|Comment)/.test(reasonCode) || isBlank(source.slice(pos));
    return isEnd ? undefined : { pos, reasonCode };
  }
}

/** The values that these statements declare. */
export function declaredNames(statements: Statement[]): string[] {
  return statements.flatMap(boundNames);
}

/** The names in a declaration, or in the pattern on the left of an assignment. */
export function boundNames(node: Node | null | undefined): string[] {
  switch (node?.type) {
    case undefined:
      return [];
    case "Identifier":
      return [node.name];
    case "VariableDeclaration":
      return node.declarations.flatMap(boundNames);
    case "ImportDeclaration":
      return node.specifiers.map((specifier) => specifier.local.name);
    case "ExportNamedDeclaration":
    case "ExportDefaultDeclaration":
      return boundNames(node.declaration);
    case "ObjectPattern":
      return node.properties.flatMap(boundNames);
    case "ArrayPattern":
      return node.elements.flatMap(boundNames);
    case "ObjectProperty":
      return boundNames(node.value);
    case "AssignmentPattern":
      return boundNames(node.left);
    case "RestElement":
      return boundNames(node.argument);
    default:
      return "id" in node! ? boundNames(node.id) : [];
  }
}
