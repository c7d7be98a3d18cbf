// JupyterLab in Chromium, with its kernels behind a real Jupyter kernel gateway.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "playwright-core";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { copyCourse } from "../../kernel/cli/labs";
import { COURSE, labs } from "../course/course";
import { findChromium, type Lab, startLab } from "../support/lab";
import { notebookOf } from "../support/notebook";
import { drawnTraces, NotebookPage } from "../support/notebook-page";
import { classroomJupyter, freePorts, PROVIDING_MS, startServer } from "./tools";

describe.runIf(findChromium() || process.env.CI)("through a gateway", () => {
  let remote, gateway, lab: Lab, notebook: NotebookPage;
  const textOf = (locator: Locator) =>
    expect.poll(() => locator.allTextContents().then(String), { timeout: 60_000 });

  beforeAll(async () => void (remote = await classroomJupyter()), PROVIDING_MS);

  beforeAll(async () => {
    const [[port], token] = [await freePorts(1), randomUUID()];
    const settings = { CUDA_VISIBLE_DEVICES: "", VK_ICD_FILENAMES: "none", DEVICELAB_MEMORY_LIMIT: "777MB" };
    const passedOn = Object.keys(settings).map((name) => `env_process_whitelist=${name}`);
    const command = [
      "jupyter-kernelgateway",
      ...["ip=127.0.0.1", `port=${port}`, ...passedOn].map((option) => `--KernelGatewayApp.${option}`),
      "--JupyterWebsocketPersonality.list_kernels=True",
    ];
    const env = { ...remote.env, ...settings, KG_AUTH_TOKEN: token };
    gateway = await startServer(command, /is available at/, { env, cwd: remote.prefix });
    lab = await startLab({
      env: { JUPYTER_GATEWAY_URL: `http://127.0.0.1:${port}`, JUPYTER_GATEWAY_AUTH_TOKEN: token },
    });
    copyCourse(COURSE, lab.root);
    notebook = new NotebookPage(lab.page);
    await notebook.load(`${lab.url}/lab`);
  });

  beforeEach(({ onTestFailed }) => onTestFailed(() => console.error(gateway.log())));

  // With any kernel, JupyterLab first offers a subprotocol that a gateway lacks, and then connects again.
  afterEach(() =>
    expect(lab.problems.splice(0).filter((text) => !text.includes("Sec-WebSocket-Protocol"))).toEqual([]),
  );

  afterAll(async () => {
    await lab?.stop();
    await gateway?.stop();
    remote?.remove();
  });

  /** Gives the code cells as they would be saved. */
  async function runAll(name: string) {
    await notebook.open(name);
    await notebook.command("notebook:run-all-cells");
    const cells = () =>
      lab.page.evaluate(() =>
        jupyterapp.shell.currentWidget
          .model!.sharedModel.toJSON()
          .cells.filter((cell) => cell.cell_type === "code"),
      );
    await expect.poll(async () => (await cells()).at(-1)!.execution_count, { timeout: 100_000 }).toBeTruthy();
    return cells();
  }

  test("Run All goes on past the cells that fail on purpose", async () => {
    const failed = (await runAll(labs[4].name)).filter(({ outputs }) => outputs.some(({ ename }) => ename));
    expect(failed.map(({ id }) => id)).toEqual(
      labs[4].cells.filter(({ fails }) => fails).map(({ id }) => id),
    );
  });

  test("after an error in Run All, the skipped cells have empty prompts", async () => {
    writeFileSync(join(lab.root, "stops.ipynb"), JSON.stringify(notebookOf("1", "throw 2", "3")));
    await notebook.open("stops.ipynb");
    await notebook.command("notebook:run-all-cells");
    const prompts = lab.page.locator(".jp-Notebook:visible .jp-InputPrompt");
    await textOf(prompts).toBe("[1]:,[2]:,[ ]:");
  });

  test("lab 1 runs on the gateway's side, and its charts are drawn", async () => {
    await runAll(labs[0].name);
    const cell = await notebook.reveal(
      labs[0].notebook.cells.findIndex(({ source }) => source[0] === "%%profile\n"),
    );
    const traces = await drawnTraces(cell.locator('.dl-chart[data-figures="transfers memory"]'));
    const last = (name: string) => traces.find((trace) => trace.name === name)!.y.at(-1)!;
    expect(Math.round(last("to device") / 1e6)).toBe(8);
    expect(Math.max(...traces.find(({ name }) => name === "weights")!.y)).toBeGreaterThan(0);
    await notebook.run("console.log(process.env.DEVICELAB_MEMORY_LIMIT)");
    expect((await notebook.outputs())[0].text).toBe("777MB\n");
  });

  test("the picker chooses the remote kernel's device", async () => {
    await lab.page.locator(".dl-picker-button:visible").click();
    await lab.page.locator('.dl-menu-item[data-key="sim:1"]').click();
    await textOf(lab.page.locator(".dl-picker-button:visible .dl-device")).toBe("sim:1 simulated");
    await notebook.run("console.log(currentDevice())");
    expect((await notebook.outputs())[0].text).toBe("sim:1\n");
  });

  test("the live panel moves while a cell is busy, and the cell can be interrupted", async () => {
    await notebook.start("const held = tf.ones([3_000_000]);\nwhile (true);");
    await notebook.command("devicelab:show-panel");
    const meter = lab.page.locator('.dl-meter[data-kind="memory"]', { hasText: "sim:1" });
    await textOf(meter.locator(".dl-meter-value")).toMatch(/^12 MB/);
    await notebook.command("notebook:interrupt-kernel");
    await notebook.finish({ mayFail: true });
    expect((await notebook.outputs()).map(({ ename }) => ename)).toContain("Interrupted");
  });
});
