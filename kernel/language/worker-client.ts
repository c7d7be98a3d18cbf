// The supervisor's end of the language worker. The worker starts with the first call. One that
// hangs or runs out of memory is replaced by another, which takes over what it knew.
import { Worker } from "node:worker_threads";
import { bundlePath } from "../paths";
import { trimNativeHeap } from "../session/garbage";
import { interruptWorkers, watchWorkers } from "./interrupt-workers";
import type { NotebookState, LanguageRequest, LanguageResponse, Service, WorkerData } from "./messages";
import { PAUSE_FUNCTION, PauseFlags } from "./pause";
import { TimeLimit } from "./time-limit";

/** The worker cannot stop while V8 reads the compiler's source, or collects garbage. */
const MAX_PAUSE_WAIT_MS = 1000;
/** Long enough for a trivial cell to end first, so that the interrupt does not slow it. */
const IDLE_PAUSE_DELAY_MS = 50;

export interface WorkerLimits {
  heapMb: number;
  /** For one call, without the time that it is paused. */
  seconds: number;
}

export class WorkerClient {
  private worker?: Worker;
  private flags?: PauseFlags;
  private state?: NotebookState;
  private timeLimit?: TimeLimit;
  private paused = false;
  private onResume?: () => void;
  private queue: Promise<unknown> = Promise.resolve();
  private interrupts: Promise<unknown> = Promise.resolve();
  private closed = false;

  constructor(private readonly limits: WorkerLimits) {}

  /** Calls are answered in order. */
  call<Method extends keyof Service>(
    method: Method,
    ...parameters: Parameters<Service[Method]>
  ): ReturnType<Service[Method]> {
    const result = this.queue.then(async () => {
      while (this.paused && !this.closed) await new Promise<void>((resolve) => (this.onResume = resolve));
      return this.send({ method, parameters });
    });
    this.queue = result.catch(() => {});
    return result as ReturnType<Service[Method]>;
  }

  /** Starts no worker. */
  async releaseGarbage(): Promise<void> {
    // If this fails, the next call gets a new worker.
    if (this.worker && (await this.call("releaseGarbage").catch(() => false))) trimNativeHeap();
  }

  /** Holds every call until `resume`. If the worker is busy, the promise tells when it has stopped. */
  pause(): Promise<unknown> | undefined {
    if (this.paused) return undefined;
    this.paused = true;
    this.timeLimit?.stop();
    if (!this.flags) return undefined;
    this.flags.setPaused(true);
    const stopping = this.flags.whenStopped(MAX_PAUSE_WAIT_MS);
    if (stopping) this.interrupt();
    // An idle worker must sleep too, or V8 would choose its own time to collect the worker's garbage.
    else setTimeout(() => this.interrupt(), IDLE_PAUSE_DELAY_MS).unref();
    return stopping;
  }

  resume(): void {
    this.paused = false;
    this.timeLimit?.start();
    this.flags?.setPaused(false);
    this.onResume?.();
  }

  close(): void {
    this.closed = true;
    this.onResume?.();
    this.stopWorker();
  }

  private interrupt(): void {
    const returned = interruptWorkers(PAUSE_FUNCTION);
    this.interrupts = this.interrupts.then(() => returned);
  }

  private send(request: LanguageRequest): Promise<unknown> {
    if (this.closed) throw new Error("the type checker was closed");
    const worker = (this.worker ??= this.startWorker());
    return new Promise((resolve, reject) => {
      const settle = (response: LanguageResponse): void => {
        this.timeLimit?.stop();
        this.timeLimit = undefined;
        worker.off("message", settle).off("error", onError).off("exit", onExit);
        if ("failure" in response) return reject(new Error(response.failure));
        this.state = response.state ?? this.state;
        resolve(response.result);
      };
      const stopAndFail = (failure: string): void => {
        this.stopWorker();
        settle({ failure });
      };
      const onError = (error: NodeJS.ErrnoException): void =>
        stopAndFail(
          error.code === "ERR_WORKER_OUT_OF_MEMORY"
            ? `the type checker needed more than ${this.limits.heapMb} MB`
            : error.message,
        );
      const onExit = (): void => stopAndFail("the type checker stopped");
      this.timeLimit = new TimeLimit(this.limits.seconds * 1000, () =>
        stopAndFail(`the type checker needed more than ${this.limits.seconds} s`),
      );
      this.timeLimit.start();
      worker.on("message", settle).on("error", onError).on("exit", onExit).postMessage(request);
    });
  }

  private startWorker(): Worker {
    watchWorkers();
    this.flags = new PauseFlags();
    this.flags.setBusy(true);
    const worker = new Worker(bundlePath("language"), {
      workerData: { state: this.state, pauseBuffer: this.flags.buffer } satisfies WorkerData,
      execArgv: [],
      resourceLimits: { maxOldGenerationSizeMb: this.limits.heapMb, maxYoungGenerationSizeMb: 12 },
    });
    // Between calls there is no other listener, and an unhandled error would end the supervisor.
    worker.on("error", () => {
      if (this.worker === worker) this.stopWorker();
    });
    worker.unref();
    return worker;
  }

  private stopWorker(): void {
    this.flags?.setPaused(false);
    // A cell may be waiting for this worker to stop.
    this.flags?.setBusy(false);
    // Node can abort the whole process if a worker is terminated during an interrupt.
    const { worker } = this;
    void this.interrupts.then(() => worker?.terminate());
    this.worker = this.flags = undefined;
  }
}
