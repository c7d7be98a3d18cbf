// Each lab as a student with no NVIDIA card meets it.
import { expect, test } from "vitest";
import { hasWebGpu, webGpuEnv } from "../support/webgpu";
import { expectedOf, labs } from "./course";
import { answerExercises, repeatLab, startStudent, takeLab } from "./student";

const SLOW = { timeout: 300_000 };

test.for(labs)(
  "$name shows what it says, on a crowded machine and in any order, and marks answers fairly",
  SLOW,
  async (lab) => {
    const student = await startStudent(lab);
    const { results } = await takeLab(student, { crowded: true });
    await repeatLab(student, results);
    await answerExercises(student);
  },
);

test("lab 7's answers are marked fairly without native TensorFlow", SLOW, async () => {
  const lab = labs.find(({ number }) => number === 7)!;
  const student = await startStudent(lab, { env: { DEVICELAB_LIBTENSORFLOW: "none" } });
  await student.run(lab.cells[0]);
  await answerExercises(student);
});

test.runIf(hasWebGpu).for(labs)("$name works on WebGPU's software adapter", SLOW, async (lab, { skip }) => {
  const { onWebGpu } = await expectedOf(lab);
  if (!onWebGpu) return skip("too much work for a software adapter");
  // `gpu` passes over a software adapter.
  const edit = (code: string) => onWebGpu(code.replace(/gpu[,|]sim(:\w+)?/g, "webgpu"));
  const student = await startStudent(lab, { env: webGpuEnv(), device: "webgpu", edit });
  const { text } = await takeLab(student);
  expect(lab.cells.map(({ id }) => text(id)).join("")).toMatch(/Using webgpu.*software/);
  await answerExercises(student);
});
