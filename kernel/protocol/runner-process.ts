// One runner process, from its start to its exit.

import { spawn, type ChildProcess } from "node:child_process";
import { closeSync, ftruncateSync, openSync, readSync, unlinkSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { withLoaderPath } from "../hardware/tensorflow/loader-path";
import { signalOf } from "../hardware/windows";
import { messageOf } from "../session/errors";
import { LAUNCH_PAGE_BYTES, readLaunch, type LastLaunch } from "../session/last-launch";
import { platform } from "../session/platform";
import { bundlePath } from "../paths";
import { createFrameReader, readJsonLines } from "../runner/frames";
import {
  REQUEST_FD,
  WATCHDOG_FD,
  type RunnerCommand,
  type RunnerEvent,
  type WatchdogReply,
  type WatchdogRequest,
} from "../runner/messages";
import type { RunnerExit } from "./crash";
import { NativeLog } from "./native-log";
import { RUNNER_FLAGS } from "./runner-flags";

/** How long a dead runner's pipes may be held open by a process that it started. */
const DRAIN_MS = 500;

export class RunnerProcess {
  private readonly child: ChildProcess;
  private readonly nativeLog = new NativeLog();
  private readonly launchFile: number | undefined;
  private readonly gaugeReaders: ((reading?: WatchdogReply) => void)[] = [];
  private readonly exit: Partial<RunnerExit> = {};
  /** A cell is done when its last event has arrived, and also the marker (fence) that ends its stderr. */
  private done: RunnerEvent | undefined;
  private fenced = false;
  private dead = false;

  constructor(
    private readonly onEvent: (event: RunnerEvent) => void,
    private readonly onExit: (exit: RunnerExit) => void,
  ) {
    const token = `devicelab${Math.random().toString(36).slice(2)}`;
    this.launchFile = platform.hasPosixCalls ? openLaunchFile(token) : undefined;
    this.child = spawn(process.execPath, [...RUNNER_FLAGS, bundlePath("runner"), token], {
      env: withLoaderPath(process.env),
      // Unless a pipe is overlapped, Windows holds a write back while a read is waiting.
      stdio: ["ignore", "pipe", "pipe", "overlapped", "overlapped", this.launchFile ?? "ignore"],
      // A process group of its own, so that its children can be interrupted and ended with it.
      detached: platform.hasSignals,
      // Likewise a console of its own, with no window. It gets none if it inherits a file.
      windowsHide: true,
    });
    this.child.on("error", (error) => this.close({ reason: `it could not start (${messageOf(error)}).` }));
    this.child.on("close", () => this.close());
    this.child.on("exit", () => {
      this.kill();
      setTimeout(() => this.close(), DRAIN_MS).unref();
    });
    if (this.child.pid !== undefined) this.listen(token);
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  send(request: RunnerCommand): void {
    this.write(REQUEST_FD, request);
  }

  interrupt(serial: number): void {
    this.write(WATCHDOG_FD, { type: "interrupt", serial });
  }

  readGauges(): Promise<WatchdogReply | undefined> {
    this.write(WATCHDOG_FD, { type: "gauges" });
    return new Promise((resolve) => this.gaugeReaders.push(resolve));
  }

  /** Ends it, and all that it started. */
  kill(reason?: string): void {
    this.exit.reason ??= reason;
    try {
      // Without process groups, the runner's job ends the others.
      if (!platform.hasSignals) this.child.kill("SIGKILL");
      else if (this.pid !== undefined) process.kill(-this.pid, "SIGKILL");
    } catch {
      // They have all ended already.
    }
  }

  private listen(token: string): void {
    const { stdio } = this.child;
    const print = (name: "stdout" | "stderr", text: string): void => {
      if (text) this.onEvent({ type: "stream", name, text });
    };
    const onFence = (): void => {
      this.fenced = true;
      this.finishCell();
    };
    stdio[1]!.on(
      "data",
      createFrameReader<RunnerEvent>(
        token,
        (text) => print("stdout", text),
        (event) => this.receive(event),
      ),
    );
    stdio[2]!.on(
      "data",
      createFrameReader(token, (text) => print("stderr", this.nativeLog.filter(text)), onFence),
    );
    readJsonLines<WatchdogReply>(stdio[WATCHDOG_FD] as Socket, (reading) =>
      this.gaugeReaders.shift()?.(reading),
    );
    // A broken pipe means that it has died, which is reported anyway.
    for (const stream of stdio) stream?.on("error", () => {});
  }

  private receive(event: RunnerEvent): void {
    if (event.type === "exiting") this.exit.exitSourceLine = event.sourceLine;
    else if (event.type !== "done") this.onEvent(event);
    else {
      this.done = event;
      this.finishCell();
    }
  }

  private finishCell(): void {
    const { done } = this;
    if (!done || !this.fenced) return;
    [this.done, this.fenced] = [undefined, false];
    this.nativeLog.reset();
    this.onEvent(done);
  }

  private write(fd: number, message: RunnerCommand | WatchdogRequest): void {
    (this.child.stdio?.[fd] as Socket | undefined)?.write(`${JSON.stringify(message)}\n`);
  }

  private close(details: Partial<RunnerExit> = {}): void {
    if (this.dead) return;
    this.dead = true;
    for (const stream of this.child.stdio ?? []) stream?.destroy();
    for (const reader of this.gaugeReaders.splice(0)) reader(undefined);
    const code = this.child.exitCode;
    const signal = signalOf(code, this.child.signalCode);
    const launch = this.launchFile === undefined ? undefined : takeLaunch(this.launchFile);
    this.onExit({ ...this.exit, ...details, code, signal, stderr: this.nativeLog.tail, launch });
  }
}

/** A file with no name, so that nothing is left behind. Without one, a crash report names no op. */
function openLaunchFile(name: string): number | undefined {
  try {
    const path = join(tmpdir(), name);
    const fd = openSync(path, "wx+", 0o600);
    unlinkSync(path);
    ftruncateSync(fd, LAUNCH_PAGE_BYTES);
    return fd;
  } catch {
    return undefined;
  }
}

function takeLaunch(fd: number): LastLaunch | undefined {
  const page = Buffer.alloc(LAUNCH_PAGE_BYTES);
  readSync(fd, page, 0, page.length, 0);
  closeSync(fd);
  return readLaunch(page);
}
