// A simulated device's queue is one of TensorFlow's asynchronous executors.
import { MAX_BACKLOG_MS } from "../../core/queue";
import { c, type Pointer } from "./c-api";
import { HOST, type Context, type Target } from "./context";
import type { NativeQueue } from "./launcher";
import { NativeOp } from "./native-op";
import { failed, lastError, status } from "./status";
import { now } from "../../session/clock";

const seconds = new Float64Array(1);

export class ExecutorQueue implements NativeQueue {
  readonly hasDeviceStream = false;
  backlogMs = 0;
  epoch = 0;
  broken = false;
  readonly target: Target;
  private readonly executor: Pointer = c.TFE_NewExecutor(true, true, 0);
  private readonly timestamp: NativeOp;
  private readonly clock: NativeOp;
  private readonly syncDevice: NativeOp;
  private clockOffset: number | undefined;

  constructor(context: Context, device: string) {
    this.target = { context, device, executor: this.executor };
    this.timestamp = new NativeOp({ ...this.target, device: HOST }, "Timestamp", {}, 1, true);
    this.clock = new NativeOp(context.directly(HOST), "Timestamp", {}, 1);
    this.syncDevice = new NativeOp(this.target, "SyncDevice", {}, 0);
  }

  get isFull(): boolean {
    return this.backlogMs > MAX_BACKLOG_MS;
  }

  fence(): Pointer {
    if (this.broken || this.timestamp.execute([])) return 0;
    return this.timestamp.outputs.at(0);
  }

  reach(fence: Pointer): number | undefined {
    const time = fence ? takeTime(fence) : undefined;
    if (time === undefined) return undefined;
    // TensorFlow reads the wall clock, which drifts against ours.
    this.clockOffset ??= -takeTime(this.clock.executeNow())! + now();
    return time + this.clockOffset;
  }

  forget(fence: Pointer): void {
    if (fence) c.TFE_DeleteTensorHandle(fence);
  }

  confirm(): boolean {
    c.TFE_ExecutorWaitForAllPendingNodes(this.executor, status());
    this.broken = failed();
    return !this.broken;
  }

  drain(): Error | undefined {
    const refused = this.syncDevice.execute([]);
    this.backlogMs = 0;
    this.clockOffset = undefined;
    if (this.confirm()) return refused;
    const error = lastError();
    c.TFE_ExecutorClearError(this.executor);
    this.broken = false;
    this.epoch++;
    return error;
  }

  async idle(): Promise<void> {
    if (this.broken || this.syncDevice.execute([])) return;
    const report = c.TF_NewStatus();
    await new Promise((done) => c.TFE_ExecutorWaitForAllPendingNodes.async(this.executor, report, done));
    c.TF_DeleteStatus(report);
  }
}

function takeTime(fence: Pointer): number | undefined {
  const tensor = c.TFE_TensorHandleResolve(fence, status());
  c.TFE_DeleteTensorHandle(fence);
  if (failed()) return undefined;
  c.memmove(seconds, c.TF_TensorData(tensor), seconds.byteLength);
  c.TF_DeleteTensor(tensor);
  return seconds[0] * 1000;
}
