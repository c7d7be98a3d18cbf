// A student who takes a lab: offline, in a copy of the course, in one kernel.
import { expect, onTestFinished } from "vitest";
import { copyCourse } from "../../kernel/cli/labs";
import { scratchFolder } from "../support/folders";
import { startKernel } from "../support/kernel";
import { COURSE, expectedOf, type Lab } from "./course";
import { whileCrowded } from "./crowd";
import { figuresOf, type Result, toShown } from "./shown";

type Cell = Lab["cells"][number];
export type Student = Awaited<ReturnType<typeof startStudent>>;

interface Setup {
  env?: NodeJS.ProcessEnv;
  /** The device that the lab will get. */
  device?: string;
  edit?(code: string): string;
}

export async function startStudent(lab: Lab, setup: Setup = {}) {
  const { env, device = "sim:t4:0", edit = (code) => code } = setup;
  const cwd = scratchFolder();
  copyCourse(COURSE, cwd);
  // No card, adapter, full data set or ceilings from an earlier run, whatever this machine has.
  const bare = {
    CUDA_VISIBLE_DEVICES: "",
    VK_ICD_FILENAMES: "none",
    XDG_DATA_DIRS: cwd,
    XDG_CACHE_HOME: cwd,
  };
  const kernel = await startKernel({
    cwd,
    env: { DEVICELAB_OFFLINE: "1", DEVICELAB_MEMORY_LIMIT: "128MB", ...bare, ...env },
  });
  onTestFinished(kernel.stop);

  async function run({ id, code, fails }: Cell): Promise<Result> {
    const result = await kernel.run(edit(code), { metadata: { cellId: id } });
    expect(result.status, `${lab.name}, cell ${id}\n${result.text}`).toBe(fails ? "error" : "ok");
    expect(result.stderr, `${lab.name}, cell ${id}`).toBe("");
    return result;
  }
  return { lab, device, run };
}

/** Runs the cells in turn, and expects each exercise to be unsolved. */
async function runCells({ lab, run }: Student, cells = lab.cells): Promise<Map<string, Result>> {
  const results = new Map<string, Result>();
  for (const cell of cells) {
    const result = await run(cell);
    results.set(cell.id, result);
    if (!cell.id.startsWith("check-")) continue;
    expect(result.text).toContain(": not solved yet\n");
    // A mistake in the check itself would also read as unsolved.
    expect(result.text).not.toMatch(/stopped with (?!Device)/);
  }
  return results;
}

/** What a student's own cell may leave behind when it fails. */
const UNTIDY = `%device sync on --nan
%device strict on
%device waits error
%memory auto on
${["sim:t4", "sim:a100", "meta:t4", "meta:t4:1", "meta:a100", "meta:h100"]
  .map((card) => `%device ${card}\n%device precision fp16\n%device limit 1MB`)
  .join("\n")}
%device cpu
throw new Error("left untidy");`;

/** Run All, with the lab's claims. With `crowded`, other processes want every core meanwhile. */
export async function takeLab(student: Student, { crowded = false } = {}) {
  const { lab, device } = student;
  const { claims, asides = [] } = await expectedOf(lab);
  const results = await (crowded ? whileCrowded(() => runCells(student)) : runCells(student));
  const shown = toShown(results, device);
  claims(shown);
  for (const [id, { text }] of results) expect(text, id).not.toContain("Changed and not put back");
  for (const [code, shows] of asides) {
    const { text } = await student.run({ id: "aside", code, fails: code.includes("// Fails on purpose.") });
    expect(text, code).toMatch(shows);
  }
  return { ...shown, results };
}

/** Run All after a failed cell, and then from the last cell to the first. Both must show what `first` did. */
export async function repeatLab(student: Student, first: Map<string, Result>): Promise<void> {
  const { lab, device, run } = student;
  const { claims, varies = [] } = await expectedOf(lab);
  const lesson = lab.cells.filter(({ id }) => !/^(exercise|check)-/.test(id));
  // A comparison with `cpu` takes seconds, and puts back all that it changes.
  const backwards = lesson.filter(({ code }) => !code.includes("--compare cpu")).toReversed();
  expect((await run({ id: "untidy", code: UNTIDY, fails: true })).text).toContain("left untidy");
  for (const [order, cells] of Object.entries({ "second run": lab.cells, backwards })) {
    const again = new Map([...first, ...(await runCells(student, cells))]);
    for (const { id } of lesson.filter(({ id }) => !varies.includes(id))) {
      expect.soft(figuresOf(again.get(id)!), `${order}, cell ${id}`).toEqual(figuresOf(first.get(id)!));
    }
    claims(toShown(again, device));
  }
}

/** Tries each exercise's wrong answers, and then its right ones. */
export async function answerExercises({ lab, run }: Student): Promise<void> {
  const { answers } = await expectedOf(lab);
  for (const [id, solution] of lab.solutions) {
    const check = lab.cells.find((cell) => cell.id === id.replace("exercise", "check"))!;
    const attempt = async (code: string) => (await run({ id, code, fails: false }), (await run(check)).text);
    const { wrong, right } = answers[id.split("-").slice(1).join(".")];
    for (const [code, hint] of wrong) {
      const text = await attempt(code);
      const hints = text.match(/^ {2}Hint: .*/gm) ?? [];
      expect.soft(text, code).toContain(": not solved yet\n");
      expect.soft(hints.join("\n"), `${code}\n${text}`).toMatch(hint);
    }
    for (const code of [solution, ...right]) expect.soft(await attempt(code), code).toContain(": solved\n");
  }
}
