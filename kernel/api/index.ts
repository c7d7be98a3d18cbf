// The "devicelab" module.
import "../tfjs";

export {
  currentDevice,
  listDevices as devices,
  memoryAllocated,
  synchronize,
  useDevice,
  withDevice,
  DeviceError,
  DeviceMismatchError,
  DeviceUnavailableError,
  OutOfMemoryError,
  type DeviceInfo,
} from "../devices";
export * as datasets from "./datasets";
export { display, type Display } from "./display";
export { plot, type Plot, type PlotLayout, type PlotTrace } from "./plot";
export { fromOnnx, toOnnx } from "./onnx";
export { lastProfile, mark, profile, type ProfileOptions } from "./profile";
export type { Profile } from "../shared/profile";
export { batches, type Batch, type Batches, type BatchOptions, type Column, type Columns } from "./batches";
export { check, type Goals } from "./check";
export { checkpoint, compile, type CompileOptions } from "./compile";
export { adamW, type AdamWOptions } from "../tfjs/blocks/adam-w";
export { attention, type AttentionOptions } from "../tfjs/blocks/attention";
export { gelu, type GeluOptions } from "../tfjs/blocks/gelu";
export { layerNorm } from "../tfjs/blocks/layer-norm";
export { seed } from "../tfjs/seed";
