import { expect, test } from "vitest";
import { findLine } from "../../extension/profile/find-line";

const known = (...lines: string[]) => new Map(lines.map((text, at) => [at + 1, text]));

test("of two equal lines, the one with the same neighbours is found", () => {
  const before = known("a();", "read();", "b();", "read();");
  const now = ["// one", "// two", "a();", "read();", "b();", "read();"];
  expect([2, 4].map((line) => findLine(now, before, line))).toEqual([4, 6]);
});

test("a line is found when it was indented, or cut in the profile", () => {
  expect(findLine(["{", "\tconst long = 12345;", "}"], known("const long = 12…"), 1)).toBe(2);
});

test("a changed line is not found, and one whose text is unknown keeps its number", () => {
  expect(findLine(["b();"], known("a();"), 1)).toBeUndefined();
  expect([2, 3].map((line) => findLine(["a", "b"], known(), line))).toEqual([2, undefined]);
});
