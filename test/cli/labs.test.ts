import { chmodSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { copyCourse } from "../../kernel/cli/labs";
import { scratchFolder, writeFiles } from "../support/folders";

const COURSE = {
  "01-a.ipynb": "a",
  "02-b.ipynb": "b",
  "models/m.onnx": "m",
  "solutions/01-a.ipynb": "answers",
  ".ipynb_checkpoints/01-a.ipynb": "old",
};
const read = (folder: string, file: string) => readFileSync(join(folder, file), "utf8");

test("copies the course, and the solutions only on request", () => {
  const [course, folder] = [scratchFolder(COURSE), join(scratchFolder(), "new", "course")];
  expect(copyCourse(course, folder).copied).toEqual(["01-a.ipynb", "02-b.ipynb", "models/m.onnx"]);
  expect(copyCourse(course, folder)).toEqual({ copied: [], kept: [] });
  expect(copyCourse(course, folder, { solutions: true }).copied).toEqual(["solutions/01-a.ipynb"]);
});

test("a newer course replaces untouched files, restores deleted ones and keeps changed ones", () => {
  const [course, folder] = [scratchFolder(COURSE), scratchFolder()];
  copyCourse(course, folder);
  writeFiles(folder, { "01-a.ipynb": "my work" });
  rmSync(join(folder, "models"), { recursive: true });
  writeFiles(course, { "01-a.ipynb": "a2", "02-b.ipynb": "b2" });
  expect(copyCourse(course, folder)).toEqual({
    copied: ["02-b.ipynb", "models/m.onnx"],
    kept: ["01-a.ipynb"],
  });
  expect(copyCourse(course, folder).kept).toEqual(["01-a.ipynb"]);
  expect([read(folder, "01-a.ipynb"), read(folder, "02-b.ipynb")]).toEqual(["my work", "b2"]);
});

test("keeps a file that it did not put there, even with a damaged record", () => {
  const folder = scratchFolder({ "01-a.ipynb": "mine", ".devicelab-labs.json": "{" });
  expect(copyCourse(scratchFolder(COURSE), folder).kept).toEqual(["01-a.ipynb"]);
  expect(read(folder, "01-a.ipynb")).toBe("mine");
});

test("a copy that was cut short is made again", () => {
  const course = scratchFolder({ "01-a.ipynb": "whole", "02-b.ipynb": "whole" });
  const folder = scratchFolder({ "01-a.ipynb": "wh", "02-b.ipynb": "" });
  expect(copyCourse(course, folder)).toEqual({ copied: ["01-a.ipynb", "02-b.ipynb"], kept: [] });
  expect(read(folder, "01-a.ipynb")).toBe("whole");
});

test("files that were copied before a failure are not taken for the student's", () => {
  const [course, folder] = [scratchFolder(COURSE), scratchFolder({ models: "in the way" })];
  expect(() => copyCourse(course, folder)).toThrow(/EEXIST|ENOTDIR/);
  rmSync(join(folder, "models"));
  writeFiles(course, { "01-a.ipynb": "new" });
  expect(copyCourse(course, folder)).toEqual({ copied: ["01-a.ipynb", "models/m.onnx"], kept: [] });
});

test("copies from a read-only install can be saved", () => {
  const [course, folder] = [scratchFolder(COURSE), scratchFolder()];
  chmodSync(join(course, "01-a.ipynb"), 0o444);
  copyCourse(course, folder);
  expect(statSync(join(folder, "01-a.ipynb")).mode & 0o200).toBe(0o200);
});

test("refuses a file as the folder", () => {
  const course = scratchFolder(COURSE);
  expect(() => copyCourse(course, join(course, "01-a.ipynb"))).toThrow(/is a file/);
});
