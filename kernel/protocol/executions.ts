// The queue of `execute_request`s, and the messages that each one causes.

import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../session/errors";
import type { MimeBundle } from "../session/output";
import type { Language } from "../language";
import type { CellError, CellResult, OutputEvent } from "../runner/messages";
import { History } from "./history";
import { OutputBatcher } from "./outputs";
import type { Runners } from "./runners";
import type { Sockets } from "./sockets";
import type { Content, Message } from "./wire";

/** After a failure, the rest of a Run All may still be on its way, and must not run either. */
const LATE_REQUESTS_MS = 30;

const failure = (ename: string, evalue: string): CellError => ({
  ename,
  evalue,
  traceback: [`${ename}: ${evalue}`],
});

/** The reply to `drain_request`, which is devicelab's own: `devicelab run` sends it after the last cell. */
export type DrainReply = {
  unfinished: boolean;
  /** Why the runner ended meanwhile. */
  failure?: string;
  /** The execution counts of the cells that show an error that nothing caught. */
  uncaught: number[];
};

export class Executions {
  readonly history = new History();
  /** The request that is running. */
  current: Message | undefined;
  private readonly queue: Message[] = [];
  private readonly uncaught = new Set<number>();
  private count = 0;
  /** The last cell's, which also gets what timers print after it has ended. */
  private outputs: OutputBatcher | undefined;
  private stopWaiting: (() => void) | undefined;

  constructor(
    private readonly sockets: Sockets,
    private readonly runners: Runners,
    private readonly language: Language,
  ) {}

  enqueue(request: Message): void {
    this.queue.push(request);
    if (!this.current) void this.runQueue();
  }

  interrupt(): void {
    this.stopWaiting?.();
    this.runners.interrupt();
  }

  /** Waits until the runner has no work left, or for `seconds`. */
  async drain(seconds: number): Promise<DrainReply> {
    if (this.current) throw new Error("a cell is running");
    const result = await Promise.race([
      this.runners.drain(),
      sleep(seconds * 1000, undefined, { ref: false }),
    ]);
    this.outputs?.flush();
    return { unfinished: !result, failure: result?.error?.evalue, uncaught: [...this.uncaught] };
  }

  output(event: OutputEvent): void {
    if (event.type === "stream" && event.uncaught) this.uncaught.add(this.count);
    if (this.current?.content.silent) return;
    if (event.type === "result" && this.current && isCounted(this.current))
      this.history.setOutput(event.data["text/plain"]);
    this.outputs?.add(event);
  }

  prompt(prompt: string, password: boolean): void {
    this.outputs?.flush();
    if (this.current) this.sockets.send("stdin", "input_request", { prompt, password }, this.current);
  }

  private async runQueue(): Promise<void> {
    while ((this.current = this.queue.shift())) {
      const request = this.current;
      const started = new Date().toISOString();
      this.sockets.publish("status", { execution_state: "busy" }, request);
      const { error, expressions = {} } = await this.run(request).catch((thrown: unknown): CellResult => ({
        error: failure("KernelError", messageOf(thrown)),
      }));
      this.outputs?.flush();
      const visible = !request.content.silent;
      if (error && visible) this.sockets.publish("error", { ...error }, request);
      const stops = error && visible && request.content.stop_on_error !== false;
      if (stops) await sleep(LATE_REQUESTS_MS);
      this.finish(
        request,
        { status: error ? "error" : "ok", ...error, user_expressions: expressions, payload: [] },
        started,
      );
      for (const dropped of stops ? this.queue.splice(0) : []) {
        this.sockets.publish("status", { execution_state: "busy" }, dropped);
        const skipped = failure("ExecutionAborted", "this cell was not run, because an earlier one failed");
        this.finish(dropped, { status: "error", ...skipped }, started);
      }
    }
  }

  private finish(request: Message, reply: Content, started: string): void {
    const metadata = { started, status: reply.status };
    this.sockets.send("shell", "execute_reply", { execution_count: this.count, ...reply }, request, metadata);
    this.sockets.publish("status", { execution_state: "idle" }, request);
  }

  private async run(request: Message): Promise<CellResult> {
    const { code, silent, allow_stdin, user_expressions } = request.content;
    if (typeof code !== "string") return { error: failure("ProtocolError", "the request has no code") };
    const publish = (type: string, content: Content): void => {
      if (!silent) this.sockets.publish(type, content, request);
    };
    const show = (data: MimeBundle): void => publish("display_data", { data, metadata: {}, transient: {} });
    this.outputs?.flush();
    // `%%devicelab` gives the number that its cell has in the Python notebook.
    const { cellId, cellNumber } = request.metadata;
    if (isCounted(request)) {
      this.count = Number.isSafeInteger(cellNumber) ? Number(cellNumber) : this.count + 1;
      this.history.add(this.count, code);
    }
    if (!silent) this.outputs = new OutputBatcher(publish, this.count);
    publish("execute_input", { code, execution_count: this.count });

    const help = this.language.help(code);
    if (help) return (await this.untilInterrupted(help.then(show))) ?? {};
    const check = this.language.beginCell({ code, mode: this.runners.settings.typecheck, show });
    const refused =
      check.refusal && (await this.untilInterrupted(check.refusal.then((error) => error && { error })));
    const pausing = refused ? undefined : check.start();
    const stopped = refused ?? (pausing && (await this.untilInterrupted(pausing.then(() => undefined))));
    if (stopped) {
      check.end("not-run");
      return stopped;
    }
    const result = await this.runners.execute({
      code,
      cell: isCounted(request) ? this.count : 0,
      cellId: typeof cellId === "string" ? cellId : undefined,
      allowStdin: allow_stdin === true,
      expressions: Object.fromEntries(
        Object.entries(user_expressions ?? {}).map(([name, text]) => [name, String(text)]),
      ),
    });
    this.outputs?.flush();
    check.end(result.error ? "error" : "ok");
    return result;
  }

  private untilInterrupted<T>(work: Promise<T>): Promise<T | CellResult> {
    return new Promise((resolve, reject) => {
      this.stopWaiting = () => resolve({ error: failure("Interrupted", "the cell was interrupted") });
      work.then(resolve, reject);
    });
  }
}

function isCounted({ content }: Message): boolean {
  return !content.silent && content.store_history !== false;
}
