// The checker sleeps during cells. A sleep in these tests only gives a fault the time to show.
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { MAX_CELL_CHARACTERS } from "../../kernel/language/backlog";
import { IdleScheduler } from "../../kernel/language/idle";
import { TimeLimit } from "../../kernel/language/time-limit";
import { WorkerClient } from "../../kernel/language/worker-client";
import { startKernel } from "../support/kernel";
import { useLanguage } from "./support";

const WAIT = { timeout: 100_000 };
const WRONG = "const wrong: number = 'a';";

afterEach(() => void vi.useRealTimers());

describe("the worker", () => {
  /** A worker that has just been sent its first check, which loads the compiler. */
  async function startChecking() {
    const worker = new WorkerClient({ heapMb: 400, seconds: 60 });
    onTestFinished(() => worker.close());
    await worker.call("check", "", false);
    const answer = worker.call("check", WRONG, false);
    const answered = vi.fn();
    void answer.then(answered, () => {});
    return { worker, answer, answered };
  }

  /** Pauses again and again, until a pause finds the worker in the middle of its work. */
  async function pauseMidway(worker: WorkerClient): Promise<void> {
    for (;;) {
      await sleep(1);
      const stopping = worker.pause();
      if (stopping && (await stopping) === "ok") return;
      worker.resume();
    }
  }

  test("stops in the middle of a check, as often as asked, and then finishes it", async () => {
    const { worker, answer, answered } = await startChecking();
    for (let count = 0; count < 10; count++) {
      await pauseMidway(worker);
      worker.resume();
    }
    await pauseMidway(worker);
    await sleep(3000);
    expect(answered).not.toHaveBeenCalled();
    worker.resume();
    expect(await answer).toMatchObject([{ code: 2322 }]);
    expect(worker.pause(), "an idle worker is not waited for").toBeUndefined();
  });

  test("does not use up its time limit while paused", async () => {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
    const { worker, answer } = await startChecking();
    await pauseMidway(worker);
    vi.advanceTimersByTime(3_600_000);
    worker.resume();
    vi.advanceTimersByTime(59_000);
    expect(await answer).toHaveLength(1);
  });

  test("can be closed while paused, which ends every call", async () => {
    const { worker, answer } = await startChecking();
    await pauseMidway(worker);
    const queued = worker.call("check", "1", false);
    worker.close();
    await expect(answer).rejects.toThrow("stopped");
    await expect(queued).rejects.toThrow("closed");
  });

  test("does not abort the process when it is closed, paused, while it loads the compiler", async () => {
    // Only some pauses fall where it did.
    for (let count = 0; count < 40; count++) {
      const { worker, answer } = await startChecking();
      await pauseMidway(worker);
      worker.close();
      await expect(answer).rejects.toThrow("stopped");
    }
  });
});

test("a time limit adds up the stretches in which it runs", () => {
  vi.useFakeTimers();
  const passed = vi.fn();
  const limit = new TimeLimit(100, passed);
  limit.start();
  vi.advanceTimersByTime(60);
  limit.stop();
  vi.advanceTimersByTime(1000);
  limit.start();
  vi.advanceTimersByTime(39);
  expect(passed).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(passed).toHaveBeenCalledOnce();
});

test("during a cell, the worker runs only for as long as a request is open", async () => {
  vi.useFakeTimers();
  let paused = false;
  const step = vi.fn(async () => false);
  const idle = new IdleScheduler({ step, pause: () => void (paused = true), resume: () => (paused = false) });
  void idle.cellStarted();
  const request = idle.during(Promise.resolve());
  expect(paused).toBe(false);
  await request;
  await vi.advanceTimersByTimeAsync(60_000);
  expect([paused, step.mock.calls.length]).toEqual([true, 0]);
  idle.cellEnded();
  expect(paused, "the next cell of Run All finds it still asleep").toBe(true);
  await vi.advanceTimersByTimeAsync(60_000);
  expect([paused, step.mock.calls.length]).toEqual([false, 1]);
});

describe("around a cell", () => {
  const { language, errors, run, matches, inspect } = useLanguage();
  const begin = (code: string) => language.beginCell({ code, show() {} });

  test("completion and help answer during it, and warnings come after it", async () => {
    const shown = run(WRONG);
    const cell = begin("await train();");
    await cell.start();
    expect(await matches("wrong.toFi")).toEqual(["toFixed"]);
    expect(await inspect("wrong")).toContain("number");
    await sleep(1000);
    expect(shown).toEqual([]);
    cell.end("ok");
    await expect.poll(() => shown, WAIT).toHaveLength(1);
  });

  test("a request from before it is answered after it", async () => {
    const found = matches("wrong.toFi");
    const cell = begin("1");
    await cell.start();
    cell.end("ok");
    expect(await found).toEqual(["toFixed"]);
  });

  test("strict checks and name? wake the worker, and a full backlog keeps its types", async () => {
    const comment = `// ${"x".repeat(MAX_CELL_CHARACTERS - 100)}`;
    for (let index = 0; index < 12; index++) run(`const part${index} = [1];\n${comment}`);
    expect(await errors("part0.trim()")).toContain("'trim' does not exist on type 'number[]'");
    run("1");
    expect((await language.help("part11?"))["text/plain"]).toContain("number[]");
  });
});

test("in a kernel, a warning outlasts an interrupted cell, and a sleeping checker stops no shutdown", async () => {
  const kernel = await startKernel();
  onTestFinished(kernel.stop);
  const warnings = () =>
    kernel.messages.filter(({ content }) => /^Type w/.test(content.data?.["text/plain"]));
  await kernel.run(WRONG);
  await sleep(500);
  const endless = "console.log('started'); await new Promise(() => {});";
  expect((await kernel.run(endless, { interruptAfter: /started/ })).error.ename).toBe("Interrupted");
  await expect.poll(warnings, WAIT).toHaveLength(1);

  await kernel.run("process.exit(1)");
  expect((await kernel.run("Math.max?")).text).toContain("larger");
  await kernel.run("1");
  expect(await kernel.request("shutdown_request", { restart: false })).toMatchObject({ status: "ok" });
  await kernel.exited;
});
