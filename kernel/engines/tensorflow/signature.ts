// An op's attributes and outputs, worked out before it runs. Asking a queued op for its shape would
// wait for it, so the shapes come from TensorFlow's inference on a graph of that one op.
import { NoKernelError, codeOf, type NativeType } from "../../core/engine";
import { c, takeBuffer, type Pointer } from "./c-api";
import { typeNamed } from "./host-tensor";
import type { Native, OpAttrs } from "../../core/ops";
import type { AttrProto, NodeProto, OpProto } from "../../core/protos";
import { decode, encode, shapeProto } from "./proto";
import { check, status } from "./status";

export interface Signature {
  attrs: Record<string, AttrProto>;
  /** A shape is absent where it depends on the data. */
  outputs: readonly { dtype: NativeType; shape?: readonly number[] }[];
}

/** Recent enough that no op's legacy behaviour is chosen, and old enough for every library we load. */
const GRAPH_VERSION = 175;

const definitions = new Map<string, OpProto>();
let importOptions: Pointer = 0;

export function definitionOf(op: string): OpProto {
  let definition = definitions.get(op);
  if (definition) return definition;
  const graph = c.TF_NewGraph();
  const buffer = c.TF_NewBuffer();
  c.TF_GraphGetOpDef(graph, op, buffer, status());
  c.TF_DeleteGraph(graph);
  definition = decode("Op", check(takeBuffer(buffer)));
  definitions.set(op, definition);
  return definition;
}

export function signatureOf(op: string, inputs: readonly Native[], given: OpAttrs = {}): Signature {
  const attrs = attrsOf(definitionOf(op), inputs, given);
  const sources = inputs.map((input, index) => sourceNode(`in${index}`, input));
  const node = { name: "op", op, input: sources.map(({ name }) => name), attr: attrs };
  const bytes = encode("Graph", { node: [...sources, node], versions: { producer: GRAPH_VERSION } });
  const buffer = c.TF_NewBufferFromString(bytes, bytes.length);
  const graph = c.TF_NewGraph();
  try {
    check(
      c.TF_GraphImportGraphDef(graph, buffer, (importOptions ||= c.TF_NewImportGraphDefOptions()), status()),
    );
    const oper = c.TF_GraphOperationByName(graph, node.name);
    const outputs = Array.from({ length: c.TF_OperationNumOutputs(oper) }, (_, index) => ({
      dtype: typeNamed(c.TF_OperationOutputType({ oper, index })),
      shape: inferredShape(graph, { oper, index }),
    }));
    return { attrs, outputs };
  } finally {
    c.TF_DeleteGraph(graph);
    c.TF_DeleteBuffer(buffer);
  }
}

export function constantNode(name: string, { shape, dtype, buffer }: Native, op = "Const"): NodeProto {
  const values = buffer.literal as ArrayBufferView;
  const content = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
  const type = codeOf(dtype);
  return {
    name,
    op,
    attr: { dtype: { type }, value: { tensor: { dtype: type, shape: shapeProto(shape), content } } },
  };
}

function sourceNode(name: string, input: Native): NodeProto {
  if (input.buffer.fixed) return constantNode(name, input);
  const attr = { dtype: { type: codeOf(input.dtype) }, shape: { shape: shapeProto(input.shape) } };
  return { name, op: "Placeholder", attr };
}

function inferredShape(graph: Pointer, output: object): number[] | undefined {
  const rank = c.TF_GraphGetTensorNumDims(graph, output, status());
  if (rank < 0) return undefined;
  // Not `Words`, which gives floats. V8 would spread those to every shape, and optimise all code that reads one again.
  const sizes = new BigInt64Array(rank);
  c.TF_GraphGetTensorShape(graph, output, sizes, rank, status());
  const shape = Array.from(sizes, Number);
  return shape.includes(-1) ? undefined : shape;
}

type Typed = readonly Pick<Native, "dtype">[];

export function attrsOf(definition: OpProto, inputs: Typed, given: OpAttrs): Record<string, AttrProto> {
  const implied = impliedAttrs(definition, inputs);
  const attrs: Record<string, AttrProto> = {};
  for (const { name, type, allowed } of definition.attr ?? []) {
    const value = implied[name] ?? given[name];
    if (value === undefined || value === null) continue;
    attrs[name] = attrProto(type, value);
    if (type === "type" && allowed?.list?.type?.includes(attrs[name].type!) === false) {
      throw new NoKernelError(`TensorFlow's ${definition.name} does not take ${value}`);
    }
  }
  return attrs;
}

function impliedAttrs(definition: OpProto, inputs: Typed): OpAttrs {
  const attrs: OpAttrs = {};
  let next = 0;
  for (const { type, typeAttr, numberAttr } of definition.input) {
    const count = numberAttr ? inputs.length - definition.input.length + 1 : 1;
    if (numberAttr) attrs[numberAttr] = count;
    for (const { dtype } of inputs.slice(next, (next += count))) {
      const expected = typeAttr ? (attrs[typeAttr] ??= dtype) : typeNamed(type!);
      if (dtype !== expected) {
        throw new NoKernelError(
          `TensorFlow's ${definition.name} takes ${expected} where it was given ${dtype}`,
        );
      }
    }
  }
  return attrs;
}

function attrProto(type: string, value: unknown): AttrProto {
  if (type === "type") return { type: codeOf(value as NativeType) };
  if (type === "int") return { i: Number(value) };
  if (type === "float") return { f: Number(value) };
  if (type === "bool") return { b: Boolean(value) };
  if (type === "string") return { s: String(value) };
  if (type === "list(int)") return { list: { i: value as number[] } };
  if (type === "list(float)") return { list: { f: value as number[] } };
  if (type === "list(string)") return { list: { s: value as string[] } };
  if (type === "list(type)") return { list: { type: (value as NativeType[]).map(codeOf) } };
  throw new NoKernelError(`attributes of type ${type} are not supported`);
}
