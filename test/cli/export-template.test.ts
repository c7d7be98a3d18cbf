// What the template keeps in an export is tested in the browser: test/extension/export.suite.ts.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { installTemplate } from "../../kernel/cli/export-template";
import { cli } from "../support/cli";
import { scratchFolder } from "../support/folders";
import { testPython } from "../support/python";

const PLACE = "nbconvert/templates/lab/display_priority.j2";
const INSTALLED = `share/jupyter/${PLACE}`;
const OWN = "{%- extends 'base/display_priority.j2' -%}";

test("a user's own template is neither replaced nor removed", async () => {
  const prefix = scratchFolder({ [INSTALLED]: OWN });
  const { status, stderr } = await cli(["install", "--prefix", prefix]);
  expect([status, stderr]).toEqual([
    0,
    expect.stringMatching(/display_priority.j2 is not devicelab's.*untick/),
  ]);
  await cli(["uninstall", "--prefix", prefix]);
  expect(readFileSync(join(prefix, INSTALLED), "utf8")).toBe(OWN);
});

test("a user's own template in another data folder is not hidden", async () => {
  const prefix = scratchFolder();
  installTemplate(join(prefix, "share/jupyter"));
  const env = { JUPYTER_PATH: scratchFolder({ [PLACE]: OWN }), PATH: dirname(testPython()) };
  expect((await cli(["install", "--prefix", prefix], { env })).stderr).toContain(env.JUPYTER_PATH);
  expect(existsSync(join(prefix, INSTALLED))).toBe(false);
});

test("an earlier version is replaced, and its neighbours outlive it", async () => {
  const beside = "share/jupyter/nbconvert/templates/lab/conf.json";
  const prefix = scratchFolder({ [beside]: "{}" });
  const [data, file] = [join(prefix, "share/jupyter"), join(prefix, INSTALLED)];
  installTemplate(data);
  const current = readFileSync(file, "utf8");
  writeFileSync(file, current.split("\n")[0]);
  installTemplate(data);
  expect(readFileSync(file, "utf8")).toBe(current);
  await cli(["uninstall", "--prefix", prefix]);
  expect([file, join(prefix, beside)].map(existsSync)).toEqual([false, true]);
});

const CHANGED = `
import json, os, sys, nbconvert
from nbformat import v4
cells = [v4.new_markdown_cell("# Title\\n\\ntext"), v4.new_raw_cell("raw"), v4.new_code_cell("1", outputs=[
    v4.new_output("display_data", {"text/html": "<p>html</p>"}), v4.new_output("execute_result", {"text/plain": "1"})])]
def export(folders, kernel, sanitize, template):
    os.environ["JUPYTER_PATH"] = os.pathsep.join(folders)
    notebook = v4.new_notebook(cells=cells, metadata={"kernelspec": {"name": kernel, "display_name": kernel}} if kernel else {})
    return nbconvert.HTMLExporter(sanitize_html=sanitize, template_name=template).from_notebook_node(notebook)[0]
ours, theirs, cases = sys.argv[1:]
print(json.dumps([case for case in json.loads(cases) if export([ours, theirs], *case) != export([theirs], *case)]))`;

test("it changes no export but the sanitised one of a devicelab notebook", () => {
  const ours = scratchFolder();
  installTemplate(ours);
  const theirs = scratchFolder({
    "nbconvert/templates/own/conf.json": '{ "base_template": "lab" }',
    "nbconvert/templates/own/index.html.j2":
      "{% extends 'lab/index.html.j2' %}{% block any_cell %}cell {{ super() }}{% endblock %}",
  });
  const cases = [
    ["devicelab", true, "lab"],
    ["devicelab", false, "lab"],
    ["python3", true, "own"],
    ["", true, "lab"],
  ];
  const changed = execFileSync(testPython(), ["-c", CHANGED, ours, theirs, JSON.stringify(cases)]);
  expect(JSON.parse(String(changed))).toEqual([cases[0]]);
});
