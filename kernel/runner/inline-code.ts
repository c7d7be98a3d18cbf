// What must be known of the code after a `%time` or `%timeit` to run it where it stands.

import type { Node } from "@babel/types";
import { boundNames, declaredNames, findMistake, parseTypeScript } from "./syntax";

export interface InlineCode {
  /** Without a comment after it. An expression has no semicolon. */
  text: string;
  /** A "declaration" has names that a block around it would hide. */
  kind: "expression" | "declaration" | "statements";
  awaits: boolean;
  /** The variables outside it that it assigns to. */
  assigned: string[];
}

/** Undefined if the code does not parse, or holds no statement. */
export function readInlineCode(code: string): InlineCode | undefined {
  // The semicolon keeps a first string from being read as a directive.
  const parsed = parseTypeScript(`;${code}`);
  const body = "program" in parsed ? parsed.program.body.filter(({ type }) => type !== "EmptyStatement") : [];
  const last = body.at(-1);
  if (!last || findMistake(code)?.reasonCode === "UnexpectedToken") return undefined;
  const nodes = body.flatMap(descendantsOf);
  const declared = declaredNames(body);
  const assigned = nodes.flatMap((node) =>
    node.type === "AssignmentExpression" ? boundNames(node.left) : [],
  );
  const isExpression = body.length === 1 && last.type === "ExpressionStatement";
  const isScoped = body.some(
    (node) => !("kind" in node && node.kind === "var") && boundNames(node).length > 0,
  );
  return {
    text: code.slice(body[0].start! - 1, last.end! - 1).replace(/;$/, isExpression ? "" : ";"),
    kind: isExpression ? "expression" : isScoped ? "declaration" : "statements",
    awaits: nodes.some(
      (node) => node.type === "AwaitExpression" || (node.type === "ForOfStatement" && node.await),
    ),
    assigned: [...new Set(assigned)].filter((name) => !declared.includes(name)),
  };
}

function descendantsOf(node: Node): Node[] {
  const children = (Object.values(node).flat() as (Node | null | undefined)[]).filter((child) => child?.type);
  return [node, ...(children as Node[]).flatMap(descendantsOf)];
}
