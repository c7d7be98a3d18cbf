// A hosted notebook's machine: an older ipykernel, a card, and a TensorFlow of its own with CUDA's libraries.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Notebook, sourceOf } from "../../kernel/cli/notebook/format";
import { labs } from "../course/course";
import { provideStandIn } from "../cuda/stand-in";
import { readBlocks } from "../docs/blocks";
import { cli } from "../support/cli";
import { notebookOf } from "../support/notebook";
import { type Environment, makeEnvironment, packWheel } from "./environment";

const JUPYTER = ["ipykernel==6.17.1", "ipython==7.34.0", "jupyter-client==7.4.9", "nbclient"];
const TENSORFLOW = "2.20.0";
const [command, ...cells] = readBlocks("docs/hosted.md").map(({ code }) => code);

let root: string;
let environment: Environment;
let env: NodeJS.ProcessEnv;

async function runNotebook(name: string, notebook: string) {
  writeFileSync(join(environment.cwd, name), notebook);
  await environment.asOwner(["jupyter", "execute", "--inplace", "--kernel_name=python3", name], { env });
  const { cells } = JSON.parse(readFileSync(join(environment.cwd, name), "utf8")) as Notebook;
  const textOf = ({ outputs = [] }: Notebook["cells"][number]) =>
    outputs.flatMap(({ text, data }) => text ?? data?.["text/plain"]).join("");
  return { cells, text: cells.map(textOf).join("\n") };
}

beforeAll(async () => {
  root = mkdtempSync(join(tmpdir(), "devicelab-hosted-"));
  environment = makeEnvironment(root);
  const { DEVICELAB_HOME: _, DEVICELAB_LIBTENSORFLOW: packages, ...card } = await provideStandIn(TENSORFLOW);
  env = { ...card, HOME: environment.HOME, DEVICELAB_OFFLINE: "1" };
  // In a second folder of packages, so that only Python can tell where it is.
  const { stdout: site } = await environment.asOwner([
    "python",
    "-c",
    "import site; print(site.getsitepackages()[0])",
  ]);
  writeFileSync(join(site.trim(), "service.pth"), packages);
  await environment.asOwner(["pip", "install", ...JUPYTER]);
  const args = command.replace(/https:\S+/, pathToFileURL(packWheel(root)).href).split(" ");
  expect((await cli(args.slice(1), { cwd: root })).status).toBe(0);
});

afterAll(() => rmSync(root, { recursive: true, force: true }));

test("lab 1, uploaded alone, installs devicelab and runs on the service's card and TensorFlow", async () => {
  const { name } = labs[0];
  const { cells, text } = await runNotebook(name, readFileSync(join(root, "course", name), "utf8"));
  expect(sourceOf(cells[0])).toContain("%pip install");
  expect(text).toContain(`with TensorFlow ${TENSORFLOW}`);
  expect(text).toContain("Using cuda:0: Stand-in");
});

test("the documented cells time ops on the card, and show a profile with no extension", async () => {
  const notebook = notebookOf(...cells);
  const [, { outputs }] = (await runNotebook("own.ipynb", JSON.stringify(notebook))).cells;
  expect(outputs!.flatMap(({ data }) => data?.["text/html"]).join("")).toMatch(/cuda:0[^]*Square/);
});

test("%%devicelab passes its checks there", async () => {
  const { stderr } = await environment.asOwner(["python", join(import.meta.dirname, "magic_checks.py")], {
    env,
  });
  expect(stderr).toMatch(/Ran [1-9]\d* tests.*\s+OK\n/);
});
