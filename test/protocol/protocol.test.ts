import ts from "typescript";
import { expect, test } from "vitest";
import { Dealer, Request } from "zeromq";
import { addressOf } from "../../kernel/protocol/connection";
import { Wire } from "../../kernel/protocol/wire";
import { shareKernel } from "../support/shared-kernel";

const kernel = shareKernel();

test("a cell is busy, echoed, shown and idle, in that order", async () => {
  const seen = [];
  const reply = await kernel.request(
    "execute_request",
    { code: "6 * 7" },
    { onMessage: (message) => seen.push(message) },
  );
  expect(seen.map(({ header }) => header.msg_type)).toEqual([
    "status",
    "execute_input",
    "execute_result",
    "status",
  ]);
  expect(seen[2].content).toEqual({
    execution_count: reply.execution_count,
    data: { "text/plain": "42" },
    metadata: {},
  });
});

test("a silent cell runs, shows nothing and is not counted", async () => {
  const { reply } = await kernel.run("1");
  const silent = await kernel.run("const hush = 3; console.log(1); hush", { content: { silent: true } });
  expect([silent.outputs, silent.reply.execution_count]).toEqual([[], reply.execution_count]);
  expect((await kernel.run("hush")).value).toBe("3");
});

test("user expressions are evaluated after the cell, each by itself", async () => {
  const { reply } = await kernel.run("const n = 2", {
    content: { user_expressions: { good: "{ n }", bad: "nope" } },
  });
  expect(reply.user_expressions).toMatchObject({
    good: { status: "ok", data: { "text/plain": "{ n: 2 }" } },
    bad: { status: "error", ename: "ReferenceError" },
  });
});

test("an error drops the cells queued behind it, only with stop_on_error", async () => {
  const statuses = async (stop_on_error: boolean) => {
    const results = await Promise.all(
      ["throw 1", "2", "3"].map((code) => kernel.run(code, { content: { stop_on_error } })),
    );
    return results.map(({ status, reply }) => reply.ename ?? status);
  };
  expect(await statuses(true)).toEqual(["Uncaught", "ExecutionAborted", "ExecutionAborted"]);
  expect(await statuses(false)).toEqual(["Uncaught", "ok", "ok"]);
});

test("a dropped cell has the status error, and leaves the counter as it was", async () => {
  const [failed, dropped] = await Promise.all(
    ["throw 1", "2"].map((code) => kernel.run(code, { content: { stop_on_error: true } })),
  );
  const count = failed.reply.execution_count;
  expect([dropped.status, dropped.reply.execution_count, dropped.outputs]).toEqual(["error", count, []]);
  expect((await kernel.run("3")).reply.execution_count).toBe(count + 1);
});

test("the kernel declares the protocol version that has iopub_welcome", async () => {
  expect(await kernel.request("kernel_info_request")).toMatchObject({
    protocol_version: "5.5",
    supported_features: [],
  });
});

test("prompts are asked one at a time, and refused where nobody can answer", async () => {
  const onInput = ({ prompt, password }) => `${prompt}:${password}`;
  const code = 'await Promise.all([prompt("name"), prompt("key", { password: true })])';
  expect((await kernel.run(code, { onInput })).value).toBe("[ 'name:false', 'key:true' ]");
  expect((await kernel.run(code)).error.evalue).toContain("takes no input");
});

test("history is found by tail, range and pattern", async () => {
  const lines = [];
  for (const code of ["'h' + 1", "'h' + 2", "'h' + 1"])
    lines.push((await kernel.run(code)).reply.execution_count);
  const find = async (request) => (await kernel.request("history_request", request)).history;
  expect(await find({ hist_access_type: "tail", n: 1, output: true })).toEqual([
    [1, lines[2], ["'h' + 1", "'h1'"]],
  ]);
  expect(await find({ hist_access_type: "range", session: 0, start: lines[1], stop: lines[2] })).toEqual([
    [1, lines[1], "'h' + 2"],
  ]);
  expect(await find({ hist_access_type: "search", pattern: "'h' + ?" })).toHaveLength(3);
  expect(await find({ hist_access_type: "search", pattern: "'h*", unique: true })).toHaveLength(2);
});

test("a comm to an unknown target is closed", async () => {
  const seen = [];
  await kernel.request(
    "comm_open",
    { comm_id: "c1", target_name: "nobody", data: {} },
    { onMessage: (message) => seen.push(message) },
  );
  expect(seen.find(({ header }) => header.msg_type === "comm_close").content.comm_id).toBe("c1");
  expect((await kernel.request("comm_info_request")).comms).toEqual({});
});

test("heartbeat, control and shell answer while a cell is busy, and it still looks busy", async () => {
  const heart = new Request({ linger: 0 });
  heart.connect(addressOf(kernel.connection, "hb"));
  let running;
  await new Promise((started) => {
    const onMessage = ({ header }) => header.msg_type === "stream" && started(true);
    running = kernel.request("execute_request", { code: "console.log(1); for (;;);" }, { onMessage });
  });
  await heart.send("ping");
  expect(String(await heart.receive())).toBe("ping");
  heart.close();
  expect((await kernel.request("usage_request")).kernel_memory).toBeGreaterThan(50e6);
  expect((await kernel.request("is_complete_request", { code: "if (a) {" })).indent).toBe("  ");
  expect((await kernel.request("kernel_info_request")).language_info).toMatchObject({
    name: "typescript",
    version: ts.version,
  });
  await expect.poll(() => kernel.messages.at(-1).content.execution_state).toBe("busy");
  await kernel.interrupt();
  expect((await running).ename).toBe("Interrupted");
});

test("badly signed and malformed messages are dropped, and the kernel goes on", async () => {
  const shell = new Dealer({ linger: 0 });
  shell.connect(addressOf(kernel.connection, "shell"));
  const [wire, forger] = [new Wire(kernel.connection.key), new Wire("wrong")];
  const execute = wire.create("execute_request", { code: "globalThis.forged = true" });
  const bad = [
    forger.encode(execute),
    new Wire("").encode(execute),
    wire.encode(execute).slice(0, -1),
    wire.encode({ ...execute, content: null }),
    wire.encode({ ...execute, header: {} }),
    ["no delimiter"],
  ];
  for (const frames of bad) await shell.send(frames);
  await shell.send(wire.encode(wire.create("kernel_info_request", {})));
  expect(wire.decode(await shell.receive()).header.msg_type).toBe("kernel_info_reply");
  shell.close();
  expect((await kernel.run("globalThis.forged")).value).toBeUndefined();
});

test.each([["execute_request"], ["complete_request"], ["toString_request"]])(
  "an empty %s gets an error reply",
  async (type) => {
    expect((await kernel.request(type, {})).status).toBe("error");
  },
);

test("output from JavaScript, descriptors and children is in order", async () => {
  const { outputs } =
    await kernel.run(`console.log("a"); console.error("b"); require("fs").writeSync(1, "c\\n");
    display.text("d"); require("child_process").execSync("echo e", { stdio: "inherit" }); process.stdout.write("f\\ud800")`);
  const merged = outputs.map((output) => output.text ?? `<${output.data["text/plain"]}>`).join("");
  expect(merged.replace("e\r", "e")).toBe("a\nb\nc\n<d>e\nf\ufffd<true>");
});

test("native stderr arrives before idle, without TensorFlow's logs", async () => {
  const log = "I0000 00:00:1766.123456   77 port.cc:153] oneDNN custom operations are on.";
  expect((await kernel.run(`void require("fs").writeSync(2, "${log}\\nmine\\n")`)).stderr).toBe("mine\n");
});

test("what a timer prints after its cell has ended goes under that cell", async () => {
  const code = "void setTimeout(() => console.log('later'), 50)";
  await kernel.run(code);
  const parent = kernel.messages.findLast(({ content }) => content.code === code).parent_header.msg_id;
  const late = () => kernel.messages.find(({ content }) => content.text === "later\n")?.parent_header.msg_id;
  await expect.poll(late, { timeout: 60_000 }).toBe(parent);
});

test("200,000 lines all arrive before idle, in few messages", async () => {
  const { text, outputs } = await kernel.run("for (let i = 0; i < 200_000; i++) console.log('row ' + i)");
  expect(text === Array.from({ length: 200_000 }, (_, i) => `row ${i}\n`).join("")).toBe(true);
  // At one batch every 25 ms, no more fit in the time that a test may take.
  expect(outputs.length).toBeLessThan(5000);
});

test("a flood is cut with a notice, and its cell still gives its value", async () => {
  const { text } = await kernel.run(
    "const line = 'x'.repeat(999_999); for (let i = 0; i < 30; i++) console.log(line); 'end'",
  );
  expect(text.slice(20_000_000)).toMatch(/^Note: .*cut at 20,000,000 characters.*\n'end'\n$/);
  expect((await kernel.run("display.text(line.repeat(70))")).error.evalue).toMatch(/the limit is 64/);
});
