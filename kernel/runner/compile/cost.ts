// `optimizer.minimize(f)` gives null, which prints and is stored without an error.

import type { AnyNode } from "acorn";
import type { Path } from "./tree";

/** Whether the last node is such a call, and its result is kept, read or printed. */
export function usesMissingCost(path: Path): boolean {
  const [parent, node] = path.slice(-2);
  if (node?.type !== "CallExpression" || !isMember(node.callee, "minimize")) return false;
  const [, returnCost] = node.arguments;
  if (returnCost && !(returnCost.type === "Literal" && returnCost.value === false)) return false;
  return /^(VariableDeclarator|(Assignment|Member|Call|Binary)Expression|TemplateLiteral|Property)$/.test(
    parent.type,
  );
}

function isMember(node: AnyNode, name: string): boolean {
  return (
    node.type === "MemberExpression" && node.property.type === "Identifier" && node.property.name === name
  );
}
