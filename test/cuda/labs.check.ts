// Each lab as a student with two NVIDIA cards meets it.
import { expect, test } from "vitest";
import { labs } from "../course/course";
import { answerExercises, startStudent, takeLab } from "../course/student";

// The others use only modelled cards.
const onGpu = labs.filter(({ cells }) => cells.some(({ code }) => /\bgpu[,|]/.test(code)));

test.for(onGpu)("$name runs on cuda:0 with the counts that it states, and can be solved", async (lab) => {
  const student = await startStudent(lab, { env: { CUDA_VISIBLE_DEVICES: "0,1" }, device: "cuda:0" });
  const { text } = await takeLab(student);
  expect(lab.cells.map(({ id }) => text(id)).join("")).toContain("Using cuda:0: Stand-in A100");
  await answerExercises(student);
});
