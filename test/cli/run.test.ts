import { execFileSync } from "node:child_process";
import { linkSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { cli, startCli } from "../support/cli";
import { scratchFolder } from "../support/folders";
import { notebookOf } from "../support/notebook";
import { testPython } from "../support/python";
import { posixTest } from "../support/posix";

function place(notebook: object, others = {}) {
  const cwd = scratchFolder({ "course/in.ipynb": JSON.stringify(notebook), ...others });
  const read = (file: string) => JSON.parse(readFileSync(join(cwd, file), "utf8"));
  return { cwd, read, run: (...args: string[]) => cli(["run", "course/in.ipynb", ...args], { cwd }) };
}

const outputTypes = (notebook) =>
  notebook.cells.map((cell) => cell.outputs.map((output) => output.output_type));

test("prints each cell's text in the notebook's folder, and leaves the input alone", async () => {
  const notebook = notebookOf(
    'console.log(require("node:fs").readFileSync("data.txt", "utf8")); console.error("careful");',
    "",
    ['console.log("skipped")', "skip-execution"],
    ['throw new Error("on purpose")', "raises-exception"],
    "await Promise.resolve(6 * 7)",
  );
  const { run, read } = place(notebook, { "course/data.txt": "beside" });
  const { status, stdout, stderr } = await run();
  expect(stdout).toBe("beside\n42\n");
  expect(stderr).toMatch(/careful[^]*on purpose/);
  expect(status).toBe(0);
  expect(read("course/in.ipynb")).toEqual(notebook);
});

test("a failed cell stops the run with status 1, and the output has no stale results", async () => {
  const notebook = notebookOf("1", "missing()", "3");
  notebook.cells[2].outputs = [{ output_type: "stream", name: "stdout", text: "stale" }];
  const { run, read } = place(notebook);
  const { status, stdout, stderr } = await run("--output", "new/out.ipynb");
  expect([status, stdout]).toEqual([1, "1\n"]);
  expect(stderr).toMatch(/missing is not defined[^]*cell 2 failed/);
  expect(outputTypes(read("new/out.ipynb"))).toEqual([["execute_result"], ["error"], []]);
});

test.each([2, 5])(
  "sets parameters, and writes valid nbformat 4.%i for a notebook of another kernel",
  async (minor) => {
    const notebook = notebookOf(
      ['const rate = 1, name = "a", kept = 5;', "parameters"],
      "console.log(rate * 2, name + 1, kept)",
    );
    notebook.nbformat_minor = minor;
    notebook.metadata = {
      kernelspec: { name: "python3", display_name: "Python", language: "python" },
      mine: [1],
    };
    if (minor < 5) for (const cell of notebook.cells) delete cell.id;
    const { run, read, cwd } = place(notebook);
    const { stdout, stderr } = await run("-p", "rate=0.25", "-r", "name=007", "-o", "out.ipynb");
    expect(stdout).toBe("0.5 0071 5\n");
    expect(stderr).toContain("saved with a python kernel");
    expect(read("out.ipynb").metadata).toMatchObject({ kernelspec: { name: "devicelab" }, mine: [1] });
    const validate =
      "import json, nbformat, pathlib; nbformat.validate(json.loads(pathlib.Path('out.ipynb').read_text()))";
    execFileSync(testPython(), ["-W", "error", "-c", validate], { cwd });
  },
);

test("--device selects before the first cell, and one that is missing runs nothing", async () => {
  const { run, read } = place(
    notebookOf('import { currentDevice } from "devicelab"; console.log("on", currentDevice())'),
  );
  expect((await run("--device", "sim:1", "-o", "out.ipynb")).stdout).toContain("on sim:1");
  expect(read("out.ipynb").cells[0].execution_count).toBe(1);
  const { status, stdout, stderr } = await run("--device", "cuda:99");
  expect([status, stdout]).toEqual([1, ""]);
  expect(stderr).toMatch(/^devicelab: cuda:99 is not available/);
  expect(stderr).not.toContain("cell 0");
});

test("--timeout fails a cell, and --keep-going runs the rest", async () => {
  const { run, read } = place(notebookOf(["while (true) {}", "raises-exception"], "'after'"));
  const { status, stderr } = await run("--timeout", "2", "--keep-going", "-o", "out.ipynb");
  expect(stderr).toContain("cell 1 took longer than 2 s");
  expect([status, read("out.ipynb").cells[1].execution_count]).toEqual([1, 2]);
});

test("a cell that ends its process fails", async () => {
  const { status, stdout } = await place(notebookOf('process.kill(process.pid, "SIGKILL")', "2")).run();
  expect([status, stdout]).toEqual([1, ""]);
});

posixTest.each([
  ["SIGINT", 130],
  ["SIGTERM", 143],
  ["SIGHUP", 129],
] as const)("%s interrupts the cell, and the output is still written", async (signal, status) => {
  const { cwd, read } = place(notebookOf('console.log("started"); await new Promise(() => {})', "2"));
  const { child, printed, finished } = startCli(["run", "course/in.ipynb", "-o", "out.ipynb"], { cwd });
  await vi.waitFor(() => expect(printed.stdout).toContain("started"), { timeout: 100_000 });
  child.kill(signal);
  expect((await finished).status).toBe(status);
  expect(outputTypes(read("out.ipynb"))).toEqual([["stream", "error"], []]);
});

posixTest("the output is written even if the notebook removes the working folder", async () => {
  const { cwd, read } = place(notebookOf('require("fs").rmSync("../out", { recursive: true }); 1'), {
    "out/old": "",
  });
  const { status } = await cli(["run", "../course/in.ipynb", "-o", "done.ipynb"], { cwd: join(cwd, "out") });
  expect([status, outputTypes(read("out/done.ipynb"))]).toEqual([0, [["execute_result"]]]);
});

test("an output that can no longer be written is saved in another place, which is named", async () => {
  const { cwd } = place(notebookOf('require("fs").mkdirSync("../out.ipynb"); 1'));
  const { status, stderr } = await cli(["run", "course/in.ipynb", "-o", "out.ipynb"], {
    cwd,
    env: { TMPDIR: cwd, TEMP: cwd },
  });
  const copy = /could not be written .* The results are in (.*)/.exec(stderr)![1];
  expect([status, outputTypes(JSON.parse(readFileSync(copy, "utf8")))]).toEqual([1, [["execute_result"]]]);
});

const PAUSE = "await new Promise((done) => setTimeout(done, 300));";

test.each([
  ['async function main() { throw new Error("lost") }\nmain();', /Error: lost[^]*nothing caught the error/],
  [
    `async function main() { ${PAUSE} throw new Error("lost") }\nvoid main();`,
    /Error: lost[^]*nothing caught/,
  ],
  ['setTimeout(() => { throw new Error("lost") }, 300);', /Error: lost[^]*nothing caught/],
  [
    `async function main() { ${PAUSE} process.exit(3) }\nmain();`,
    /after the last cell, .*status 3|process.exit\(3\)/,
  ],
])("work that nothing awaits fails the run: %j", async (code, message) => {
  const { status, stderr } = await place(notebookOf(code)).run();
  expect([status, stderr]).toEqual([1, expect.stringMatching(message)]);
});

test("work that nothing awaits gets to end, and its output is saved", async () => {
  const { run, read } = place(
    notebookOf(
      ['void Promise.reject(new Error("on purpose"))', "raises-exception"],
      'import * as tf from "@tensorflow/tfjs";\nimport { late } from "./late";\n%device sim',
      `async function main() { ${PAUSE} console.log(late, await tf.ones([99]).sum().array()) }\nvoid main();`,
    ),
    { "course/late.ts": 'export const late = await Promise.resolve("sum");' },
  );
  const { status, stderr } = await run("-o", "out.ipynb");
  expect([status, stderr]).toEqual([0, expect.not.stringContaining("still running")]);
  expect(read("out.ipynb").cells[2].outputs).toMatchObject([{ text: "sum 99\n" }]);
});

test("a timer that never ends gets a warning, and does not fail the run", async () => {
  const { status, stderr } = await place(notebookOf("void setInterval(() => {}, 50)")).run();
  expect([status, stderr]).toEqual([0, expect.stringContaining("still running 10 s after the last cell")]);
});

posixTest("the input is never the output, under any name", async () => {
  const { run, cwd } = place(notebookOf("1"));
  symlinkSync("course/in.ipynb", join(cwd, "soft"));
  linkSync(join(cwd, "course/in.ipynb"), join(cwd, "hard"));
  for (const name of ["./course/../course/in.ipynb", "new/../course/in.ipynb", "soft", "hard"]) {
    expect(await run("--output", name)).toEqual({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining("notebook itself"),
    });
  }
});

test.each([
  [["--output", "course"], /needs the name of a file/],
  [["--output", "course/in.ipynb/x"], /ENOTDIR|EEXIST/],
  [["--timeout", "soon"], /number of seconds/],
  [["--device", ""], /takes a name/],
  [["-p", "rate", "3"], /name=value/],
])("refuses %j before any cell runs", async (args, message) => {
  expect(await place(notebookOf("1")).run(...args)).toEqual({
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});
