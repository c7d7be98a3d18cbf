// The fields of TensorFlow's protocol buffers that we use, under shorter names.
import protobuf from "protobufjs";
import type { AttrProto, FunctionProto, NodeProto, OpProto, ShapeProto } from "../../core/protos";

const SCHEMA = `syntax = "proto3";
message Config { map<string, int32> deviceCount = 1; int32 intraOpThreads = 2; int32 interOpThreads = 5; GpuOptions gpuOptions = 6; }
message GpuOptions { bool allowGrowth = 4; GpuExperimental experimental = 9; }
message GpuExperimental { bool disallowRetryOnAllocationFailure = 12; }
message Dim { int64 size = 1; }
message Shape { repeated Dim dim = 2; bool unknownRank = 3; }
message Tensor { int32 dtype = 1; Shape shape = 2; bytes content = 4; }
message List { repeated string s = 2; repeated int64 i = 3; repeated float f = 4; repeated int32 type = 6; }
message Attr {
  oneof value {
    List list = 1; string s = 2; int64 i = 3; float f = 4; bool b = 5; int32 type = 6; Shape shape = 7; Tensor tensor = 8;
  }
}
message Node { string name = 1; string op = 2; repeated string input = 3; string device = 4; map<string, Attr> attr = 5; }
message Versions { int32 producer = 1; }
message Graph { repeated Node node = 1; Versions versions = 4; }
message Arg { string name = 1; int32 type = 3; string typeAttr = 4; string numberAttr = 5; string typeListAttr = 6; }
message AttrDef { string name = 1; string type = 2; Attr allowed = 7; }
message Op { string name = 1; repeated Arg input = 2; repeated Arg output = 3; repeated AttrDef attr = 4;
  bool isStateful = 17; repeated string controlOutput = 20; }
message Constraint { string name = 1; Attr allowed = 2; }
message Kernel { string device = 2; repeated Constraint constraints = 3; repeated string hostMemory = 4; string label = 5; }
message Kernels { repeated Kernel kernels = 1; }
message Function { Op signature = 1; repeated Node node = 3; map<string, string> ret = 4; map<string, Attr> attr = 5;
  map<string, string> controlRet = 6; }
`;

export interface KernelProto {
  device?: string;
  constraints: { name: string; allowed: AttrProto }[];
  /** The names of the arguments that it keeps in host memory. */
  hostMemory: string[];
  label?: string;
}

export interface Threads {
  /** That share the work of one op. */
  intraOpThreads?: number;
  /** That run different ops of a function. */
  interOpThreads?: number;
}

interface Messages {
  Config: { deviceCount: Record<string, number>; gpuOptions?: object } & Threads;
  Attr: AttrProto;
  Graph: { node: NodeProto[]; versions: { producer: number } };
  Op: OpProto;
  Function: FunctionProto;
  Kernels: { kernels: KernelProto[] };
}

let root: protobuf.Root | undefined;

function typeOf(name: keyof Messages): protobuf.Type {
  root ??= protobuf.parse(SCHEMA, { keepCase: true }).root;
  return root.lookupType(name);
}

export function encode<Name extends keyof Messages>(name: Name, message: Messages[Name]): Uint8Array {
  return typeOf(name).encode(message).finish();
}

export function decode<Name extends keyof Messages>(name: Name, bytes: Uint8Array): Messages[Name] {
  return typeOf(name).decode(bytes) as unknown as Messages[Name];
}

export function shapeProto(shape: readonly number[]): ShapeProto {
  return { dim: shape.map((size) => ({ size })) };
}
