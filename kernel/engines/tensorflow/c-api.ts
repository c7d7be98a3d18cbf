// TensorFlow's C API through koffi. Pointers cross as plain numbers, which is faster than BigInt.
import type { KoffiFunc, LibraryHandle } from "koffi";
import { ffi } from "../../session/ffi";
import { loadTensorFlow } from "../../hardware/tensorflow/load";
import type { FoundTensorFlow } from "../../hardware/tensorflow/locate";
import { signalShield, type Call } from "./signals";

export type Pointer = number;

/** `ptr` is a pointer held as a number, and `void *` a typed array. */
const PROTOTYPES = {
  memcpy: "ptr(ptr, void *, size_t)",
  memmove: "ptr(void *, ptr, size_t)",
  TF_Version: "str()",
  TF_NewStatus: "ptr()",
  TF_DeleteStatus: "void(ptr)",
  TF_SetStatus: "void(ptr, int, str)",
  TF_GetCode: "int(ptr)",
  TF_Message: "str(ptr)",
  TF_NewBuffer: "ptr()",
  TF_DeleteBuffer: "void(ptr)",
  TF_NewBufferFromString: "ptr(void *, size_t)",
  TF_AllocateTensor: "ptr(int, ptr, int, size_t)",
  TF_DeleteTensor: "void(ptr)",
  TF_TensorBitcastFrom: "void(ptr, int, ptr, ptr, int, ptr)",
  TF_TensorData: "ptr(ptr)",
  TF_TensorByteSize: "size_t(ptr)",
  TF_StringInit: "void(ptr)",
  TF_StringCopy: "void(ptr, void *, size_t)",
  TF_StringGetDataPointer: "ptr(ptr)",
  TF_StringGetSize: "size_t(ptr)",
  TF_GetRegisteredKernelsForOp: "ptr(str, ptr)",
  TF_NewGraph: "ptr()",
  TF_DeleteGraph: "void(ptr)",
  TF_GraphGetOpDef: "void(ptr, str, ptr, ptr)",
  TF_NewImportGraphDefOptions: "ptr()",
  TF_GraphImportGraphDef: "void(ptr, ptr, ptr, ptr)",
  TF_GraphOperationByName: "ptr(ptr, str)",
  TF_OperationNumOutputs: "int(ptr)",
  TF_OperationOutputType: "int(TF_Output)",
  TF_GraphGetTensorNumDims: "int(ptr, TF_Output, ptr)",
  TF_GraphGetTensorShape: "void(ptr, TF_Output, void *, int, ptr)",
  TF_NewSessionOptions: "ptr()",
  TF_DeleteSessionOptions: "void(ptr)",
  TF_SetConfig: "void(ptr, void *, size_t, ptr)",
  TF_LoadSessionFromSavedModel: "ptr(ptr, ptr, str, str *, int, ptr, ptr, ptr)",
  TF_SessionRun: "void(ptr, ptr, TF_Output *, void *, int, TF_Output *, void *, int, ptr, int, ptr, ptr)",
  TF_CloseSession: "void(ptr, ptr)",
  TF_DeleteSession: "void(ptr, ptr)",
  TF_DeviceListCount: "int(ptr)",
  TF_DeviceListType: "str(ptr, int, ptr)",
  TF_DeviceListMemoryBytes: "int64_t(ptr, int, ptr)",
  TF_DeleteDeviceList: "void(ptr)",
  TFE_NewContextOptions: "ptr()",
  TFE_DeleteContextOptions: "void(ptr)",
  TFE_ContextOptionsSetConfig: "void(ptr, void *, size_t, ptr)",
  TFE_ContextOptionsSetDevicePlacementPolicy: "void(ptr, int)",
  TFE_NewContext: "ptr(ptr, ptr)",
  TFE_ContextListDevices: "ptr(ptr, ptr)",
  TFE_ContextClearCaches: "void(ptr)",
  TFE_ContextSetExecutorForThread: "void(ptr, ptr)",
  TFE_ContextAddFunctionDef: "void(ptr, void *, size_t, ptr)",
  TFE_ContextRemoveFunction: "void(ptr, str, ptr)",
  TFE_NewExecutor: "ptr(bool, bool, int)",
  TFE_ExecutorWaitForAllPendingNodes: "void(ptr, ptr)",
  TFE_ExecutorClearError: "void(ptr)",
  TFE_NewOp: "ptr(ptr, str, ptr)",
  TFE_DeleteOp: "void(ptr)",
  TFE_OpSetDevice: "void(ptr, str, ptr)",
  TFE_OpSetAttrValueProto: "void(ptr, str, void *, size_t, ptr)",
  TFE_OpAddInput: "void(ptr, ptr, ptr)",
  TFE_OpGetFlatInputCount: "int(ptr, ptr)",
  TFE_Execute: "void(ptr, ptr, ptr, ptr)",
  TFE_NewTensorHandle: "ptr(ptr, ptr)",
  TFE_DeleteTensorHandle: "void(ptr)",
  TFE_TensorHandleDataType: "int(ptr)",
  TFE_TensorHandleNumDims: "int(ptr, ptr)",
  TFE_TensorHandleDim: "int64_t(ptr, int, ptr)",
  TFE_TensorHandleResolve: "ptr(ptr, ptr)",
  TFE_TensorHandleCopyToDevice: "ptr(ptr, ptr, str, ptr)",
} as const;

/** These compute, or start threads that do. */
const COMPUTING = new Set([
  "TFE_NewContext",
  "TFE_NewExecutor",
  "TFE_Execute",
  "TF_LoadSessionFromSavedModel",
  "TF_SessionRun",
]);

type Result<Prototype> = Prototype extends `str(${string}` ? string : number;

export type CApi = {
  [Name in keyof typeof PROTOTYPES]: KoffiFunc<(...args: unknown[]) => Result<(typeof PROTOTYPES)[Name]>>;
} & {
  /** `TFE_Execute` for an op that uses no matrix kernel and starts no thread. */
  executeUnshielded(...args: Pointer[]): void;
  /** These use C++ symbols with no stability promise, so they may be absent. */
  allowTf32?: (allowed: boolean) => void;
  /** Whether the devices of a new context use the process's one pool of threads, or make their own. */
  sharePool?: (shares: boolean) => void;
};

/** Filled by `loadCApi`. */
export let c = {} as CApi;

const TF32_SWITCH = "_ZN3tsl32enable_tensor_float_32_executionEb";
const POOL_SWITCH = "_ZN10tensorflow11LocalDevice22use_global_threadpool_E";

export function loadCApi(found: FoundTensorFlow): void {
  if ("TF_Version" in c) return;
  const koffi = ffi();
  const libraries = loadTensorFlow(found);
  const output = koffi.struct({ oper: "uintptr_t", index: "int" });
  const types: Record<string, unknown> = {
    ptr: "uintptr_t",
    TF_Output: output,
    "TF_Output *": koffi.pointer(output),
  };
  const typeOf = (name: string): string => (types[name] ?? name) as string;
  const shield = signalShield();
  const bound = Object.entries(PROTOTYPES).map(([name, prototype]) => {
    const [result, parameters] = prototype.slice(0, -1).split("(");
    const found = bind(libraries, name, typeOf(result), parameters ? parameters.split(", ").map(typeOf) : []);
    if (!found) throw new Error(`the library has no function ${name}`);
    return [name, found] as const;
  });
  const pool = findIn(libraries, (library): unknown => library.symbol(POOL_SWITCH));
  // Made in one piece, since an object that gains this many fields one by one is slow to read.
  c = {
    ...Object.fromEntries(bound.map(([name, call]) => [name, COMPUTING.has(name) ? shield(call) : call])),
    executeUnshielded: new Map(bound).get("TFE_Execute"),
    allowTf32: bind(libraries, TF32_SWITCH, "void", ["bool"]),
    sharePool: pool && ((shares: boolean) => koffi.encode(pool, "bool", shares)),
  } as CApi;
}

function bind(
  libraries: LibraryHandle[],
  name: string,
  result: string,
  parameters: string[],
): Call | undefined {
  return findIn(libraries, (library) => library.func(name, result, parameters));
}

function findIn<T>(libraries: LibraryHandle[], get: (library: LibraryHandle) => T): T | undefined {
  for (const library of libraries) {
    try {
      return get(library);
    } catch {
      // Builds differ in which of their libraries holds a symbol.
    }
  }
  return undefined;
}

/** An array that C fills with pointers or 64-bit integers. */
export class Words {
  readonly raw: Int32Array;
  private start: Pointer = 0;

  constructor(count: number) {
    this.raw = new Int32Array(new ArrayBuffer(count * 8));
  }

  static of(values: readonly number[]): Words {
    const words = new Words(values.length);
    values.forEach((value, index) => words.set(index, value));
    return words;
  }

  /** Faster to pass than `raw`, and valid while this object lives. */
  get address(): Pointer {
    return (this.start ||= c.memmove(this.raw, 0, 0));
  }

  set(index: number, value: number): void {
    this.raw[index * 2] = value;
    this.raw[index * 2 + 1] = Math.floor(value / 2 ** 32);
  }

  at(index: number): number {
    return (this.raw[index * 2] >>> 0) + this.raw[index * 2 + 1] * 2 ** 32;
  }
}

/** Gives the contents of a `TF_Buffer`, and deletes it. */
export function takeBuffer(buffer: Pointer): Uint8Array {
  const fields = new Words(2);
  c.memmove(fields.raw, buffer, fields.raw.byteLength);
  const bytes = readBytes(fields.at(0), fields.at(1));
  c.TF_DeleteBuffer(buffer);
  return bytes;
}

export function readBytes(from: Pointer, length: number): Uint8Array {
  const bytes = new Uint8Array(length);
  if (length > 0) c.memmove(bytes, from, length);
  return bytes;
}
