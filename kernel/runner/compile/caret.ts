// `5 ^ 2` is 7, and no error. It is also real exclusive or, so it gets a note only in a cell with no other work on bits.

import type { AnyNode } from "acorn";

const BIT_OPERATOR = /^(~|\^=|(&|\||<<|>>>?)=?)$/;
/** Sought in the source, because esbuild rewrites these as decimals. */
const BIT_LITERAL = /\b0[box][\da-f]/i;

export const CARET_HINT = "^ is exclusive or, which works on bits. For a power, write ** as in 10 ** 9.";

export class CaretFinder {
  private first?: AnyNode;
  private worksOnBits = false;

  /** Call for every node. */
  leave(node: AnyNode): void {
    if (!("operator" in node)) return;
    if (BIT_OPERATOR.test(node.operator)) this.worksOnBits = true;
    if (node.type === "BinaryExpression" && node.operator === "^" && isLikePower(node.left, node.right))
      this.first ??= node;
  }

  /** The first `^` that was probably meant as a power. */
  find(source: string): AnyNode | undefined {
    return this.first && !this.worksOnBits && !BIT_LITERAL.test(source) ? this.first : undefined;
  }
}

/** `flag ^ 1` flips a bit, and nobody writes a power of 1. */
function isLikePower(left: AnyNode, right: AnyNode): boolean {
  if (right.type === "Literal" && right.value === 1) return false;
  const base = numberAt("right", left);
  return numberAt("left", right) !== undefined || base === 2 || base === 10;
}

/** The number at one end of an expression. `^` binds loosely, so `3 * x ^ 2 * y` has `2 * y` on its right. */
function numberAt(end: "left" | "right", node: AnyNode): number | undefined {
  for (;;) {
    if (node.type === "BinaryExpression") node = node[end];
    else if (node.type === "UnaryExpression") node = node.argument;
    else if (node.type === "ParenthesizedExpression") node = node.expression;
    else return node.type === "Literal" && typeof node.value === "number" ? node.value : undefined;
  }
}
