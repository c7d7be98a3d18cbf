// TensorFlow's eager contexts. The cards have one of their own, made on first use, because making it
// takes memory on every card, and a student who stays on `cpu` should take none.
import { loadPermanently } from "../../session/ffi";
import { c, loadCApi, type Pointer } from "./c-api";
import type { FoundTensorFlow } from "../../hardware/tensorflow/locate";
import type { FunctionProto } from "../../core/protos";
import { encode, type Threads } from "./proto";
import { check, status } from "./status";

export const HOST = "/device:CPU:0";
export const SIMULATED_DEVICES = 2;

/** A copy that TensorFlow made unasked would be a wait that no profile shows. */
const NEVER_COPY = 0;

/** Where an op runs. */
export interface Target {
  context: Context;
  device: string;
  executor: Pointer;
}

export class Context {
  readonly pointer: Pointer;
  /** Runs each op on the calling thread. */
  readonly direct: Pointer = c.TFE_NewExecutor(false, false, 0);
  private executor: Pointer = 0;

  constructor(config: Uint8Array) {
    const options = c.TFE_NewContextOptions();
    check(c.TFE_ContextOptionsSetConfig(options, config, config.length, status()));
    c.TFE_ContextOptionsSetDevicePlacementPolicy(options, NEVER_COPY);
    this.pointer = c.TFE_NewContext(options, status());
    c.TFE_DeleteContextOptions(options);
    check(this.pointer);
  }

  use(executor: Pointer): void {
    if (executor === this.executor) return;
    c.TFE_ContextSetExecutorForThread(this.pointer, executor);
    this.executor = executor;
  }

  /** Runs ops on a device from the calling thread, with no queue. */
  directly(device: string): Target {
    return { context: this, device, executor: this.direct };
  }

  /** Never queued: TensorFlow leaves the result of a queued copy that fails pending for ever. */
  copy(handle: Pointer, device: string): Pointer {
    this.use(this.direct);
    return check(c.TFE_TensorHandleCopyToDevice(handle, this.pointer, device, status()));
  }

  /** Defining the same function again changes nothing. */
  define(definition: FunctionProto): void {
    const bytes = encode("Function", definition);
    check(c.TFE_ContextAddFunctionDef(this.pointer, bytes, bytes.length, status()));
  }

  /** The bytes that TensorFlow may use on each card. */
  cardCapacities(): number[] {
    const list = check(c.TFE_ContextListDevices(this.pointer, status()));
    const indices = Array.from({ length: c.TF_DeviceListCount(list) }, (_, index) => index);
    const capacities = indices
      .filter((index) => c.TF_DeviceListType(list, index, status()) === "GPU")
      .map((index) => c.TF_DeviceListMemoryBytes(list, index, status()));
    c.TF_DeleteDeviceList(list);
    return capacities;
  }
}

let host: Context | undefined;
let cards: Context | undefined;
/** By how many ops run at once. */
const oneThread = new Map<number, Target>();

/** It leaves the cards alone. The counts of threads are TensorFlow's defaults unless given. */
export function hostConfig(devices: number, threads: Threads = {}): Uint8Array {
  return encode("Config", { deviceCount: { CPU: devices, GPU: 0 }, ...threads });
}

/** Memory grows on demand, so that a class can share a card, and running out fails with no 10 s of retries. */
export function cardConfig(): Uint8Array {
  return encode("Config", {
    deviceCount: {},
    gpuOptions: { allowGrowth: true, experimental: { disallowRetryOnAllocationFailure: true } },
  });
}

export function hostContext(found: FoundTensorFlow): Context {
  loadCApi(found);
  // A function's ops run one at a time. Each large one uses every core, so two at once only take cores from each other.
  return (host ??= new Context(hostConfig(1 + SIMULATED_DEVICES, { interOpThreads: 1 })));
}

/**
 * Runs each op of `target` on one thread, if it is `cpu` and the build allows it. oneDNN and XLA take all the threads
 * of a context's pool, so this is a context of its own. A handle in host memory suits either. A single op stays on the
 * calling thread, and a function runs `atOnce` of its ops together.
 */
export function withOneThread(target: Target, atOnce = 1): Target {
  if (target.context !== host || target.device !== HOST || !c.sharePool) return target;
  if (oneThread.has(atOnce)) return oneThread.get(atOnce)!;
  c.sharePool(false);
  try {
    const made = new Context(hostConfig(1, { intraOpThreads: 1, interOpThreads: atOnce })).directly(HOST);
    oneThread.set(atOnce, made);
    return made;
  } finally {
    c.sharePool(true);
  }
}

export function cardContext(found: FoundTensorFlow): Context {
  if (cards) return cards;
  // TensorFlow opens these by bare name, which finds a library that is loaded already.
  for (const path of found.cudaLibraries) {
    try {
      loadPermanently(path);
    } catch {
      // If it is needed, TensorFlow lists no card, and the device's diagnosis names the library.
    }
  }
  loadCApi(found);
  return (cards = new Context(cardConfig()));
}
