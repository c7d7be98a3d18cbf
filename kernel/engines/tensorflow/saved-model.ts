// TensorFlow's SavedModel, run by a session on the processor, for `tf.node.loadSavedModel`.
import { handleIn } from "./buffer";
import { c, readBytes, Words, type Pointer } from "./c-api";
import { hostConfig } from "./context";
import type { NativeType } from "../../core/formats";
import { newHostTensor, readHandle, shapeOfHandle, typeNamed } from "./host-tensor";
import { literal, type Native } from "../../core/ops";
import { check, status } from "./status";

const UNREADABLE = new Set<NativeType>(["bfloat16", "float16", "resource", "uint64"]);
const CAST_IT = "which tfjs cannot hold. Export the model with that output as float32 or as a string.";

export class SavedModel {
  private readonly graph: Pointer = c.TF_NewGraph();
  private readonly session: Pointer;

  constructor(folder: string, tags: string[]) {
    const options = c.TF_NewSessionOptions();
    const config = hostConfig(1);
    c.TF_SetConfig(options, config, config.length, status());
    this.session = c.TF_LoadSessionFromSavedModel(
      options,
      0,
      folder,
      tags,
      tags.length,
      this.graph,
      0,
      status(),
    );
    c.TF_DeleteSessionOptions(options);
    if (!this.session) c.TF_DeleteGraph(this.graph);
    check(this.session);
  }

  /** Gives literals. Names are as in the signature, "node:0", and there is one for each input. */
  run(inputs: Native[], inputNames: string[], outputNames: string[]): Native[] {
    const [feeds, fetches] = [inputNames, outputNames].map((names) => names.map((name) => this.port(name)));
    const given: Pointer[] = [];
    const results = new Words(fetches.length);
    try {
      for (const input of inputs) given.push(tensorOf(input));
      c.TF_SessionRun(
        this.session,
        0,
        feeds,
        Words.of(given).raw,
        given.length,
        fetches,
        results.raw,
        fetches.length,
        0,
        0,
        0,
        status(),
      );
      check(undefined);
      return outputNames.map((name, index) => readOutput(results.at(index), name));
    } finally {
      for (const tensor of [...given, ...fetches.map((_, index) => results.at(index))])
        if (tensor) c.TF_DeleteTensor(tensor);
    }
  }

  dispose(): void {
    c.TF_CloseSession(this.session, status());
    c.TF_DeleteSession(this.session, status());
    c.TF_DeleteGraph(this.graph);
  }

  private port(name: string): { oper: Pointer; index: number } {
    const [node, index = "0"] = name.split(":");
    const oper = c.TF_GraphOperationByName(this.graph, node);
    if (!oper || !/^\d+$/.test(index) || Number(index) >= c.TF_OperationNumOutputs(oper))
      throw new Error(
        `The SavedModel's signature names "${name}", which its graph lacks. Export the model again.`,
      );
    return { oper, index: Number(index) };
  }
}

function tensorOf(value: Native): Pointer {
  const { buffer, shape, dtype } = value;
  if (buffer.literal) return newHostTensor(buffer.literal, shape, dtype);
  return check(c.TFE_TensorHandleResolve(handleIn(value), status()));
}

function readOutput(tensor: Pointer, name: string): Native {
  const handle = check(c.TFE_NewTensorHandle(tensor, status()));
  try {
    const dtype = typeNamed(c.TFE_TensorHandleDataType(handle));
    if (UNREADABLE.has(dtype)) throw new Error(`The SavedModel's output "${name}" is ${dtype}, ${CAST_IT}`);
    if (dtype === "int64") checkFitsInt32(tensor, name);
    return literal(readHandle(handle, dtype), shapeOfHandle(handle), dtype);
  } finally {
    c.TFE_DeleteTensorHandle(handle);
  }
}

function checkFitsInt32(tensor: Pointer, name: string): void {
  const { buffer } = readBytes(c.TF_TensorData(tensor), c.TF_TensorByteSize(tensor));
  const large = new BigInt64Array(buffer).find((value) => BigInt.asIntN(32, value) !== value);
  if (large !== undefined)
    throw new Error(`The SavedModel's output "${name}" has the integer ${large}, ${CAST_IT}`);
}
