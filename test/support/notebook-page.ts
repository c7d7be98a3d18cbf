// Drives a notebook in the page, through the application object that the test server exposes.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { NotebookPanel } from "@jupyterlab/notebook";
import type { Locator, Page } from "playwright-core";
import type { Lab } from "./lab";

declare global {
  const jupyterapp: JupyterFrontEnd & { shell: { currentWidget: NotebookPanel } };
}

export type Bundle = Record<string, unknown>;
export type CellSpec =
  string | { source: string; shows: Bundle } | { markdown: string; attachments?: Record<string, Bundle> };

function cellOf(cell: CellSpec): object {
  const code = { cell_type: "code", execution_count: null };
  if (typeof cell === "string") return { ...code, source: cell, outputs: [] };
  if ("markdown" in cell)
    return { cell_type: "markdown", source: cell.markdown, attachments: cell.attachments };
  return {
    ...code,
    source: cell.source,
    outputs: [{ output_type: "display_data", metadata: {}, data: cell.shows }],
  };
}

export function writeNotebook(lab: Lab, name: string, cells: CellSpec[], kernel = "devicelab"): void {
  const notebook = {
    nbformat: 4,
    nbformat_minor: 5,
    metadata: { kernelspec: { name: kernel, display_name: kernel } },
    cells: cells.map((cell, index) => ({ id: `cell-${index}`, metadata: {}, ...cellOf(cell) })),
  };
  writeFileSync(join(lab.root, name), JSON.stringify(notebook));
}

export class NotebookPage {
  constructor(readonly page: Page) {}

  async load(url: string): Promise<void> {
    await this.page.goto(url);
    await this.page.waitForFunction(() => "jupyterapp" in window);
    await this.page.evaluate(() => jupyterapp.restored.then(() => {}));
    await this.page.locator("#jupyterlab-splash").waitFor({ state: "detached" });
  }

  async command(id: string, args: Record<string, unknown> = {}): Promise<void> {
    await this.page.evaluate(([id, args]) => jupyterapp.commands.execute(id, args as never).then(() => {}), [
      id,
      args,
    ] as const);
  }

  async open(path: string, { kernel = true } = {}): Promise<void> {
    await this.command("docmanager:open", {
      path,
      kernelPreference: { shouldStart: kernel, canStart: kernel },
    });
    await this.ready(path, { kernel });
  }

  async ready(path: string, { kernel = true } = {}): Promise<void> {
    await this.page.waitForFunction(
      ([path, kernel]) => {
        const { context, sessionContext, isRevealed } = jupyterapp.shell.currentWidget ?? {};
        const connected = sessionContext?.session?.kernel?.connectionStatus === "connected";
        return context?.path === path && isRevealed && (!kernel || connected);
      },
      [path, kernel] as const,
    );
  }

  /** Adds a cell at the end and starts it. */
  async start(source: string): Promise<Locator> {
    const index = await this.page.evaluate((source) => {
      const { content } = jupyterapp.shell.currentWidget;
      content.model!.sharedModel.addCell({ cell_type: "code", source, metadata: { trusted: true } });
      content.deselectAll();
      content.activeCellIndex = content.widgets.length - 1;
      void jupyterapp.commands.execute("notebook:run-cell");
      return content.activeCellIndex;
    }, source);
    return this.reveal(index);
  }

  /** Waits for the last cell to end, and throws what it threw. */
  async finish({ mayFail = false } = {}): Promise<void> {
    await this.page.waitForFunction(
      () => jupyterapp.shell.currentWidget.model!.sharedModel.cells.at(-1)!.toJSON().execution_count,
    );
    const error = (await this.outputs()).find((output) => output.output_type === "error");
    if (error && !mayFail) throw new Error(`The cell failed with ${error.ename}: ${error.evalue}`);
  }

  async run(source: string): Promise<Locator> {
    const cell = await this.start(source);
    await this.finish();
    return cell;
  }

  /** Of the last cell, as they would be saved. */
  outputs(): Promise<
    { output_type: string; data?: Bundle; text?: string; ename?: string; evalue?: string }[]
  > {
    return this.page.evaluate(
      () => jupyterapp.shell.currentWidget.model!.sharedModel.cells.at(-1)!.toJSON().outputs as never,
    );
  }

  async reveal(index: number): Promise<Locator> {
    await this.page.evaluate(
      (index) => jupyterapp.shell.currentWidget.content.scrollToItem(index, "start").catch(() => {}),
      index,
    );
    return (await this.panel()).locator(`.jp-Cell[data-windowed-list-index="${index}"]`);
  }

  /** The active notebook. Those in other tabs keep their layout, and so count as visible too. */
  async panel(): Promise<Locator> {
    return this.page.locator(`[id="${await this.page.evaluate(() => jupyterapp.shell.currentWidget.id)}"]`);
  }

  async setTheme(theme: "Light" | "Dark"): Promise<void> {
    await this.command("apputils:change-theme", { theme: `JupyterLab ${theme}` });
    await this.page.locator(`body[data-jp-theme-name="JupyterLab ${theme}"]`).waitFor({ state: "attached" });
    await this.page.locator("#jupyterlab-splash").waitFor({ state: "detached" });
  }
}

export interface DrawnTrace {
  name?: string;
  type: string;
  x: number[];
  y: number[];
  z: number[][];
  xaxis?: string;
}

/** What plotly holds for a chart, once it is drawn. */
export async function drawnTraces(chart: Locator): Promise<DrawnTrace[]> {
  // Cells above it may still be growing, and pushing it out of view.
  await chart.page().waitForFunction(
    (node) => {
      node!.scrollIntoView({ block: "nearest" });
      return node!.hasAttribute("data-drawn");
    },
    await chart.elementHandle(),
    { polling: 100 },
  );
  return chart.evaluate((node) => (node as unknown as { data: DrawnTrace[] }).data);
}
