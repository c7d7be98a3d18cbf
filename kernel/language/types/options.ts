// The fields of a function's options objects. Its signature gives only the name of their type.
import ts from "typescript";
import { hideBuiltPaths } from "./resolution";

const OPTIONS_NAME = /(options|opts|config|args|settings|params)$/i;
const MAX_TYPE_CHARACTERS = 80;

export function listOptions(checker: ts.TypeChecker, callee: ts.Type): string {
  const signatures = [...callee.getCallSignatures(), ...callee.getConstructSignatures()];
  // By parameter and field, because overloads repeat them.
  const lists = new Map<string, Map<string, string>>();
  for (const parameter of signatures.flatMap(({ parameters }) => parameters)) {
    const type = checker.getTypeOfSymbol(parameter).getNonNullableType();
    const members = (type.isUnion() ? type.types : [type]).filter((each) =>
      isOptions(checker, parameter, each),
    );
    for (const field of members.flatMap((member) => member.getProperties())) {
      const list = lists.get(parameter.name) ?? new Map<string, string>();
      if (!list.has(field.name)) list.set(field.name, describeField(checker, field));
      lists.set(parameter.name, list);
    }
  }
  // A parameter that is destructured has no name of its own.
  const heading = (name: string): string =>
    /^(options|__\d+)$/.test(name) ? "Options:" : `Options in ${name}:`;
  return Array.from(lists, ([name, list]) => [heading(name), ...list.values()].join("\n")).join("\n\n");
}

/** A plain object that is named as options are, or whose fields may all be left out. */
function isOptions(checker: ts.TypeChecker, parameter: ts.Symbol, type: ts.Type): boolean {
  if (!(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection))) return false;
  const isInstance = (type.symbol?.flags ?? 0) & (ts.SymbolFlags.Class | ts.SymbolFlags.Variable);
  if (isInstance || checker.isArrayLikeType(type) || type.getCallSignatures().length > 0) return false;
  return (
    [parameter.name, (type.aliasSymbol ?? type.symbol)?.name ?? ""].some((name) => OPTIONS_NAME.test(name)) ||
    type.getProperties().every(({ flags }) => flags & ts.SymbolFlags.Optional)
  );
}

function describeField(checker: ts.TypeChecker, field: ts.Symbol): string {
  const type = hideBuiltPaths(checker.typeToString(checker.getTypeOfSymbol(field)));
  const shown = type.length > MAX_TYPE_CHARACTERS ? `${type.slice(0, MAX_TYPE_CHARACTERS)}…` : type;
  const [paragraph] = ts.displayPartsToString(field.getDocumentationComment(checker)).split(/\n\s*\n/);
  const head = `  ${field.name}${field.flags & ts.SymbolFlags.Optional ? "?" : ""}: ${shown}`;
  return paragraph ? `${head}\n      ${paragraph.replace(/\s+/g, " ")}` : head;
}
