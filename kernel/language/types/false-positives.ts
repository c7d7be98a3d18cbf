// Errors that TypeScript would raise on code that is right in a notebook.
import ts from "typescript";

const LEFT_TO_THE_RUNNER = new Set([
  // A module may be installed or written by the very cell that imports it, or have no types.
  2306, 2307, 2732, 2792, 2882, 6142, 7016,
  // Code under magics is compiled in parts, and each part may declare a name again.
  2300, 2393, 2403, 2440, 2451,
  // The runner lets a module be imported and required in either style.
  1192, 1259, 2497,
  // The code of %%timeit is checked as a block, but it may import.
  1232,
]);
const UNKNOWN_NAME = new Set([2304, 2503, 2552, 2580, 2582, 2584, 2591, 2592, 2593, 2749, 2833, 18004]);
/** The runner reads the earlier cell's `x` in `const x = x + 1`. */
const USED_BEFORE_DECLARED = new Set([2448, 2449, 2450]);
const UNKNOWN_PROPERTY = new Set([2339, 2551]);
/** Most tfjs functions return a tensor whose rank is not known until they run. */
const UNKNOWN_RANK =
  /'(Tensor|Variable)<Rank>(\[\])?' is not assignable to (parameter of )?type '[^']*(Scalar|Tensor\dD|<Rank\.R\d>)/;
/** `applyGradients` takes what `variableGrads` gives, although its declaration says otherwise. */
const GRADIENT_MAP = /'NamedTensorMap' is not assignable to parameter of type '[^']*NamedVariableMap/;

/** `isInScope` knows the names that exist although they have no declaration. */
export function isFalsePositive(
  error: ts.Diagnostic,
  checker: ts.TypeChecker,
  isInScope: (name: string) => boolean,
): boolean {
  if (LEFT_TO_THE_RUNNER.has(error.code)) return true;
  const node = findNode(error.file!, error.start!, error.start! + error.length!);
  if (UNKNOWN_NAME.has(error.code) || USED_BEFORE_DECLARED.has(error.code)) return isInScope(node.getText());
  const message = ts.flattenDiagnosticMessageText(error.messageText, "\n");
  if (UNKNOWN_RANK.test(message) || GRADIENT_MAP.test(message)) return true;
  if (!UNKNOWN_PROPERTY.has(error.code)) {
    return findSubjects(node).some((subject) =>
      findAlternatives(checker.getTypeAtLocation(subject), checker),
    );
  }
  const { parent } = node;
  const owner = ts.isPropertyAccessExpression(parent) ? parent.expression : parent.parent;
  const alternatives = owner && findAlternatives(checker.getTypeAtLocation(owner), checker);
  return !!alternatives?.some((type) => type.getProperty(node.getText()) || type.getStringIndexType());
}

/**
 * The members of a union that tfjs returns where the caller knows which one it is: a tensor or a
 * list of them (`predict`, `apply`), an array of some depth (`array`), a typed array (`data`).
 */
export function findAlternatives(type: ts.Type, checker: ts.TypeChecker): ts.Type[] | undefined {
  if (!type.isUnion()) return undefined;
  const names = type.types.map((member) => checker.typeToString(member));
  const isFromTfjs =
    names.some((name) => /^(Tensor<|Tensor\dD|Scalar|SymbolicTensor)/.test(name)) ||
    names.includes("number[][][]") ||
    (names.some((name) => name.startsWith("Float32Array")) && names.some((name) => name.startsWith("Int32")));
  return isFromTfjs ? type.types.map((member) => checker.getApparentType(member)) : undefined;
}

/** The innermost node that covers a range. */
export function findNode(node: ts.Node, start: number, end: number): ts.Node {
  const child = ts.forEachChild(node, (each) =>
    each.getStart() <= start && end <= each.end ? each : undefined,
  );
  return child ? findNode(child, start, end) : node;
}

/** The expressions whose types an error at this node may be about. */
function findSubjects(node: ts.Node): ts.Node[] {
  const { parent } = node;
  if (!parent) return [];
  if (ts.isBinaryExpression(node)) return [node.left, node.right];
  if (ts.isAssertionExpression(node) || ts.isSpreadElement(node)) return [node.expression];
  if (ts.isReturnStatement(node)) return node.expression ? [node.expression] : [];
  if (ts.isArrowFunction(node)) return [node.body];
  if (ts.isPropertyAccessExpression(parent) && parent.name === node) return [parent.expression];
  if (ts.isBinaryExpression(parent) && parent.operatorToken.kind === ts.SyntaxKind.EqualsToken) {
    return [parent.right];
  }
  const isName =
    (ts.isVariableDeclaration(parent) || ts.isPropertyAssignment(parent)) && parent.name === node;
  return isName && parent.initializer ? [parent.initializer] : [node];
}
