// Starts a kernel and talks to it as Jupyter would, for running notebooks without Jupyter.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Dealer, Subscriber } from "zeromq";
import { bundlePath } from "../paths";
import { platform } from "../session/platform";
import { addressOf, createSender, type Connection } from "./connection";
import { Wire, type Content, type Message } from "./wire";

export interface ClientOptions {
  /** Added to this process's environment. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** Gets every iopub message, also those that come after their request has ended. */
  onMessage?(message: Message): void;
}

export interface RequestOptions {
  metadata?: Content;
  /** Gets the iopub messages that the request causes, until it has ended. */
  onMessage?(message: Message): void;
  /** Answers `prompt()`. */
  onInput?(request: Content): string | Promise<string>;
}

export interface KernelClient {
  pid: number;
  connection: Connection;
  /** Resolves to the reply's content once the kernel is idle. Rejects if the kernel dies. */
  request(type: string, content?: Content, options?: RequestOptions): Promise<Content>;
  /** Adds a listener like `ClientOptions.onMessage`. */
  subscribe(listener: (message: Message) => void): void;
  interrupt(): Promise<unknown>;
  stop(): Promise<void>;
  exited: Promise<void>;
}

interface PendingRequest extends RequestOptions {
  reply?: Content;
  idle?: boolean;
  resolve(reply: Content): void;
  reject(error: Error): void;
}

const CONTROL_REQUEST = /^(interrupt|shutdown|usage)_request$/;
const LOG_CHARACTERS = 4000;

export async function connectKernel({ env, cwd, onMessage }: ClientOptions = {}): Promise<KernelClient> {
  const folder = mkdtempSync(join(tmpdir(), "devicelab-"));
  const connection = await createConnection(folder);
  const file = join(folder, "connection.json");
  writeFileSync(file, JSON.stringify(connection));
  const child = spawn(process.execPath, [bundlePath("supervisor"), file], {
    cwd,
    env: { ...process.env, JPY_PARENT_PID: String(process.pid), ...env },
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  child.stderr.on("data", (chunk) => (log = (log + chunk).slice(-LOG_CHARACTERS)));

  const wire = new Wire(connection.key);
  const options = { linger: 0, reconnectInterval: 5, routingId: randomUUID() };
  const sockets = {
    shell: new Dealer(options),
    control: new Dealer(options),
    stdin: new Dealer(options),
    iopub: new Subscriber({ linger: 0, reconnectInterval: 5, receiveHighWaterMark: 0 }),
  };
  const [toShell, toControl, toStdin] = [sockets.shell, sockets.control, sockets.stdin].map(createSender);
  const pending = new Map<string | undefined, PendingRequest>();
  const listeners = onMessage ? [onMessage] : [];
  let exitError: Error | undefined;

  const receive = async (channel: keyof typeof sockets, message: Message): Promise<void> => {
    const { header, content, parent_header: parent } = message;
    const request = pending.get(header.msg_type === "iopub_welcome" ? "welcome" : parent.msg_id);
    if (channel === "iopub") for (const listener of listeners) listener(message);
    if (!request) return;
    if (channel === "stdin") {
      const value = (await request.onInput?.(content)) ?? "";
      return toStdin(wire.encode(wire.create("input_reply", { value }, message)));
    }
    if (channel === "iopub") request.onMessage?.(message);
    else request.reply = content;
    request.idle ||= content.execution_state === "idle";
    if (!request.idle || !request.reply) return;
    pending.delete(parent.msg_id ?? "welcome");
    request.resolve(request.reply);
  };
  const listen = async (channel: keyof typeof sockets): Promise<void> => {
    sockets[channel].connect(addressOf(connection, channel));
    for await (const frames of sockets[channel]) void receive(channel, wire.decode(frames));
  };
  const request: KernelClient["request"] = (type, content = {}, requestOptions = {}) =>
    new Promise((resolve, reject) => {
      if (exitError) throw exitError;
      const message = wire.create(type, content, undefined, requestOptions.metadata);
      const reply = type.endsWith("_request") ? undefined : {};
      pending.set(message.header.msg_id, { ...requestOptions, reply, resolve, reject });
      void (CONTROL_REQUEST.test(type) ? toControl : toShell)(wire.encode(message));
    });

  const exited = once(child, "exit")
    .catch((error: unknown) => (log += String(error)))
    .then(() => {
      exitError = new Error(
        `The kernel has ended (${child.signalCode ?? `status ${child.exitCode}`}).\n${log}`.trim(),
      );
      for (const { reject } of pending.values()) reject(exitError);
      for (const socket of Object.values(sockets)) socket.close();
      rmSync(folder, { recursive: true, force: true });
    });
  sockets.iopub.subscribe();
  await new Promise((resolve, reject) => {
    pending.set("welcome", { reply: {}, idle: true, resolve, reject });
    for (const channel of ["shell", "control", "stdin", "iopub"] as const) void listen(channel);
  });
  return {
    pid: child.pid!,
    connection,
    request,
    exited,
    subscribe: (listener) => void listeners.push(listener),
    interrupt: () => request("interrupt_request"),
    stop: () =>
      request("shutdown_request").then(
        () => exited,
        () => exited,
      ),
  };
}

/** Sockets in a private folder need no free ports, but their paths must be short. */
async function createConnection(folder: string): Promise<Connection> {
  const ipc = platform.hasUnixSockets && folder.length < 90;
  const [shell_port, control_port, stdin_port, iopub_port, hb_port] = ipc
    ? [1, 2, 3, 4, 5]
    : await findFreePorts(5);
  const ports = { shell_port, control_port, stdin_port, iopub_port, hb_port };
  return {
    transport: ipc ? "ipc" : "tcp",
    ip: ipc ? join(folder, "k") : "127.0.0.1",
    key: randomUUID(),
    ...ports,
  };
}

async function findFreePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}
