import { readdirSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { jupyterArguments } from "../../kernel/cli/lab";
import { startCli } from "../support/cli";
import { scratchFolder } from "../support/folders";
import { testPython } from "../support/python";

const argumentsFor = (...args: string[]) => jupyterArguments(args).filter((arg) => arg !== "--allow-root");

test("opens the first lab, in the folder or under notebooks/", () => {
  const folder = scratchFolder({ "notebooks/02-b.ipynb": "", "notebooks/01-a b.ipynb": "" });
  expect(argumentsFor(folder, "--port", "1")).toEqual([
    `--ServerApp.root_dir=${folder}`,
    "--LabApp.default_url=/lab/tree/notebooks/01-a%20b.ipynb",
    "--port",
    "1",
  ]);
  expect(argumentsFor(join(folder, "notebooks/02-b.ipynb"))).toEqual([
    `--ServerApp.root_dir=${join(folder, "notebooks")}`,
    "--LabApp.default_url=/lab/tree/02-b.ipynb",
  ]);
});

test("the user's options replace ours", () => {
  const folder = scratchFolder({ "01-a.ipynb": "" });
  expect(argumentsFor(folder, "--notebook-dir=/x")).toEqual(["--notebook-dir=/x"]);
  expect(argumentsFor(folder, "--LabApp.default_url=/doc").join()).not.toContain("/lab/tree");
});

test("a folder that does not exist is an error with the remedy", () => {
  expect(() => jupyterArguments(["no-course"])).toThrow(/does not exist.*devicelab labs "no-course"/);
});

test("serves the kernel, the extension and the first lab, and stops with its parent", async () => {
  // A student's files, named like modules of Python's own.
  const course = scratchFolder({ "01-first.ipynb": "{}", "json.py": "1 / 0", "random.py": "1 / 0" });
  const home = scratchFolder();
  const env = {
    PATH: dirname(testPython()) + delimiter + process.env.PATH,
    DEVICELAB_HOME: home,
    JUPYTER_CONFIG_DIR: join(home, "config"),
    JUPYTER_DATA_DIR: join(home, "data"),
    JUPYTER_RUNTIME_DIR: join(home, "runtime"),
    JUPYTER_PATH: undefined,
  };
  const { child, printed, finished } = startCli(["lab", course, "--no-browser", "--ip", "127.0.0.1"], {
    env,
    cwd: course,
  });
  onTestFinished(() => void child.kill());
  await vi.waitFor(() => expect(printed.stderr).toContain("is running at"), { timeout: 100_000 });
  const serverFiles = () =>
    readdirSync(env.JUPYTER_RUNTIME_DIR).filter((name) => /^jpserver-\d+\.json$/.test(name));
  const { url, token } = JSON.parse(readFileSync(join(env.JUPYTER_RUNTIME_DIR, serverFiles()[0]), "utf8"));
  const get = (path: string) => fetch(url + path, { headers: { authorization: `token ${token}` } });

  const { kernelspecs } = await (await get("api/kernelspecs")).json();
  expect(kernelspecs.devicelab.spec.display_name).toBe("TypeScript (devicelab)");
  const page = await get("");
  expect(page.url).toContain("/lab/tree/01-first.ipynb");
  expect(await page.text()).toMatch(/"federated_extensions": \[.*"name": "devicelab"/);

  // Windows has no signal that a process can handle.
  if (process.platform === "win32") await fetch(`${url}api/shutdown?token=${token}`, { method: "POST" });
  else child.kill("SIGTERM");
  expect((await finished).status).toBe(0);
  expect(serverFiles()).toEqual([]);
});
