import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { requirementOf } from "../../kernel/cli/hosted";
import { copyCourse } from "../../kernel/cli/labs";
import { sourceOf } from "../../kernel/cli/notebook/format";
import { readNotebook } from "../../kernel/cli/notebook/read";
import { COURSE, labs } from "../course/course";
import { scratchFolder } from "../support/folders";

const WHEEL = "https://example.org/devicelab-1-py3-none-any.whl";

test("each lab installs devicelab and what it reads, then has its own cells", () => {
  const folder = scratchFolder();
  copyCourse(COURSE, folder, { hosted: WHEEL });
  for (const { name } of labs) {
    const { cells, metadata } = readNotebook(join(folder, name));
    const [first, ...rest] = cells.map(sourceOf);
    const own = readNotebook(join(COURSE, name)).cells;
    expect(metadata.kernelspec?.name).toBe("python3");
    expect(cells.slice(1).map(({ id, metadata }) => [id, metadata])).toEqual(
      own.map(({ id, metadata }) => [id, metadata]),
    );
    own.forEach((cell, index) => {
      if (cell.cell_type === "code") expect(rest[index]).toBe(`%%devicelab\n${sourceOf(cell)}`);
      // IPython refuses a cell magic with no body.
      expect(sourceOf(cell).trim()).not.toBe("");
      expect(rest[index].split("](data:image/").length).toBeGreaterThan(
        Object.keys(cell.attachments ?? {}).length,
      );
      expect(rest[index]).not.toContain("attachment:");
    });
    const models = rest.join().match(/models\/[\w-]+\.onnx/g) ?? [];
    expect(first).toContain(
      `%pip install --quiet "devicelab${models.length > 0 ? "[onnx]" : ""} @ ${WHEEL}"\n%load_ext devicelab`,
    );
    for (const model of models) expect(first.split("%devicelab copy ")[1]).toContain(model);
  }
  expect(copyCourse(COURSE, folder, { hosted: WHEEL })).toEqual({ copied: [], kept: [] });
});

test.each([
  [
    "https://example.org/my course/d.whl?a=1&b=2",
    "devicelab[onnx] @ https://example.org/my%20course/d.whl?a=1&b=2",
  ],
  ["git+https://example.org/lab.git@v1", "devicelab[onnx] @ git+https://example.org/lab.git@v1"],
  ["git+ssh://git@example.org/lab.git", "devicelab[onnx] @ git+ssh://git@example.org/lab.git"],
  ["/kaggle/input/my course/d.whl", "/kaggle/input/my course/d.whl[onnx]"],
  ["-d.whl", "./-d.whl[onnx]"],
])("%s is a source", (source, requirement) => {
  expect(requirementOf(source, "[onnx]")).toBe(requirement);
});

test.each([
  ["devicelab", /URL or path of devicelab's wheel/],
  ["", /URL or path/],
  ["https://example.org/lab.git", /starts with git\+/],
  ["git+git@example.org:lab.git", /in full/],
  ["https://token@example.org/d.whl", /password or token/],
  ["git+https://me:secret@example.org/lab.git", /password or token/],
  ["$HOME/d.whl", /misread "\$"/],
  ['a"b.whl', /misread/],
  ["a\nb.whl", /misread "\\n"/],
])("%j is refused before any file is written", (hosted, message) => {
  const folder = scratchFolder();
  expect(() => copyCourse(COURSE, folder, { hosted })).toThrow(message);
  expect(readdirSync(folder)).toEqual([]);
});
