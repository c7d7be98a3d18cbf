// The type and documentation of what is at the cursor.
import ts from "typescript";
import type { NotebookTypes } from "./notebook";
import { listOptions } from "./options";
import { hideBuiltPaths } from "./resolution";

const MAX_CHARACTERS = 10_000;
const MAX_MEMBERS = 80;
/** tfjs uses `@doc` tags to organise its website. */
const HIDDEN_TAGS = new Set(["doc", "docalias", "docinline", "license"]);
const HAS_MEMBERS =
  ts.SymbolFlags.Module | ts.SymbolFlags.Class | ts.SymbolFlags.Interface | ts.SymbolFlags.Enum;
const TENSOR_METHOD = /^\(method\) Tensor<[^>]*>\.(\w+)/;

interface HelpEntry {
  signature: string;
  documentation: string;
  options: string;
  members: string;
}

export function inspectCode(notebook: NotebookTypes, text: string, offset: number): string | undefined {
  const entry =
    lookUp(notebook, text, offset) ?? lookUpCallee(notebook, text, offset) ?? lookUpType(notebook, text);
  if (!entry) return undefined;
  // tfjs documents `tf.matMul(a, b)`, and not `a.matMul(b)`.
  const op = TENSOR_METHOD.exec(entry.signature)?.[1];
  if (op && !entry.documentation) {
    const call = `(await import("@tensorflow/tfjs")).${op}`;
    const shared = lookUp(notebook, call, call.length)?.documentation;
    if (shared) entry.documentation = `As tf.${op}, with this tensor as its first argument.\n\n${shared}`;
  }
  const help = joinParagraphs(
    hideBuiltPaths(entry.signature),
    entry.documentation,
    entry.options,
    entry.members,
  );
  return help.length > MAX_CHARACTERS ? `${help.slice(0, MAX_CHARACTERS)}…` : help;
}

function lookUp(notebook: NotebookTypes, text: string, offset: number): HelpEntry | undefined {
  const { info, checker, nodeAt } = notebook.inspect(text, offset);
  const signature = ts
    .displayPartsToString(info?.displayParts)
    .replace(/^\(alias\) /, "")
    .replace(/\n(import|export) \S+$/, "")
    .replace(/^(import|export) (\S+)$/, "module $2");
  // A name that nothing declares is described as a bare "any".
  if (!info || signature === "" || signature === "any") return undefined;

  const node = nodeAt(offset);
  // A tfjs op is a constant, and its documentation is on the function that it wraps.
  const type = checker.getTypeAtLocation(node);
  const [call] = type.getCallSignatures();
  const documentation =
    describe(info.documentation, info.tags) ||
    describe(call?.getDocumentationComment(checker), call?.getJsDocTags());
  return {
    signature,
    documentation,
    options: listOptions(checker, type),
    members: listMembers(checker, node),
  };
}

/** Between the brackets of a call, the help that is wanted is the function's. */
function lookUpCallee(notebook: NotebookTypes, text: string, offset: number): HelpEntry | undefined {
  const { nodeAt, endOf } = notebook.inspect(text, offset);
  const call = ts.findAncestor(nodeAt(text.slice(0, offset).trimEnd().length), ts.isCallOrNewExpression);
  return call && lookUp(notebook, text, endOf(call.expression));
}

/** A name that stands alone is read as a value, which an interface is not. */
function lookUpType(notebook: NotebookTypes, text: string): HelpEntry | undefined {
  const use = `let _: ${text}`;
  const entry = /^[\p{ID_Continue}$.]+$/u.test(text) ? lookUp(notebook, use, use.length) : undefined;
  return entry?.signature.includes("/*unresolved*/") ? undefined : entry;
}

function describe(text: ts.SymbolDisplayPart[] | undefined, tags: ts.JSDocTagInfo[] = []): string {
  const notes = tags
    .filter(({ name }) => !HIDDEN_TAGS.has(name))
    .map((tag) => `@${tag.name} ${ts.displayPartsToString(tag.text)}`.trimEnd());
  return joinParagraphs(ts.displayPartsToString(text), notes.join("\n"));
}

function listMembers(checker: ts.TypeChecker, node: ts.Node): string {
  let symbol = checker.getSymbolAtLocation(node);
  if (symbol && symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
  if (!symbol) return "";
  const isType = symbol.flags & (ts.SymbolFlags.Class | ts.SymbolFlags.Interface);
  const isValue = symbol.flags & ts.SymbolFlags.Variable;
  const type = isType && !isValue ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol);
  // A variable's type is enough, unless it says little, like "typeof Constructors" for `tf.train`.
  if (isValue ? !checker.typeToString(type).startsWith("typeof ") : !(symbol.flags & HAS_MEMBERS)) return "";
  const names = type
    .getProperties()
    .map(({ name }) => name)
    .filter((name) => !/^([_#]|prototype$)/.test(name));
  if (names.length > MAX_MEMBERS)
    return `It has ${names.length} members. Type a dot and press Tab to see them.`;
  return names.length > 0 ? `Members: ${names.sort().join(", ")}` : "";
}

function joinParagraphs(...paragraphs: string[]): string {
  return paragraphs.filter(Boolean).join("\n\n");
}
