// Students keep their copies of the labs of version 0.1.0, so those must go on running.
import { join } from "node:path";
import { test } from "vitest";
import { packageRoot } from "../../kernel/paths";
import { readLabs } from "./course";
import { runCells, startStudent } from "./student";

const course = join(packageRoot, "test", "fixtures", "labs-0.1.0");

test.for(readLabs(course))("$name of version 0.1.0 passes Run All, unedited", async (lab) => {
  await runCells(await startStudent(lab, { course }));
});
