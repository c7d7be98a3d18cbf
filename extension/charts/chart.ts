// One plotly chart. Charts are drawn one at a time, and only when they are near the screen, so a notebook
// with hundreds of them opens quickly.

import { Signal } from "@lumino/signaling";
import type { Config, Data, Layout, PlotlyHTMLElement, PlotRelayoutEvent } from "plotly.js";
import { el } from "../dom";
import { sanitize } from "./sanitize";
import { loadPlotly, type Plotly } from "./plotly";
import { readTheme, type Theme, themeChanged } from "./theme";

export interface Drawing {
  data: Partial<Data>[];
  layout: Partial<Layout>;
}

export interface ChartSource {
  /** For screen readers. */
  label: string;
  /** In units of the font size, so that the chart grows with the text. */
  height(theme: Theme, width: number): number;
  /** Labels are given as plain text. */
  draw(theme: Theme, width: number): Drawing;
  onError(error: unknown): void;
  /** The reader chose a range of x, or the whole axis again. */
  onZoom?(range: [number, number] | undefined): void;
}

const CONFIG: Partial<Config> = {
  displaylogo: false,
  typesetMath: false,
  showTips: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d"],
  toImageButtonOptions: { filename: "chart", scale: 2 },
};

/** plotly's own reset goes back to the range that it first drew, which may have been a zoomed one. */
const SHARED_ZOOM: Partial<Config> = {
  ...CONFIG,
  doubleClick: "autosize",
  modeBarButtonsToRemove: ["select2d", "lasso2d", "resetScale2d"],
};

const USUAL_WIDTH = 1000;

let drawQueue: Promise<void> = Promise.resolve();

export class Chart {
  readonly node = el("div", { class: "dl-chart", role: "figure" });
  private readonly nearby: IntersectionObserver;
  private readonly resized: ResizeObserver;
  private plotly: Plotly | undefined;
  private near = false;
  private stale = true;
  private queued = false;
  private disposed = false;

  constructor(private source: ChartSource) {
    // `rootMargin` does not apply to a scrolling element such as a notebook, but `scrollMargin` does.
    const margins = { rootMargin: "300px", scrollMargin: "300px" };
    this.nearby = new IntersectionObserver((entries) => {
      this.near = entries.at(-1)!.isIntersecting;
      this.schedule();
    }, margins);
    // A change of height inside the observer would be reported as a loop.
    this.resized = new ResizeObserver(() => requestAnimationFrame(() => this.invalidate()));
    this.nearby.observe(this.node);
    this.resized.observe(this.node);
    themeChanged.connect(this.invalidate, this);
    this.update(source);
  }

  update(source: ChartSource): void {
    this.source = source;
    this.node.setAttribute("aria-label", source.label);
    this.invalidate();
  }

  /** A PNG data URL, with the zoom that the reader chose. */
  async toImage(): Promise<string> {
    await this.draw();
    const { clientWidth: width, clientHeight: height } = this.node;
    return this.plotly!.toImage(this.node, { format: "png", width, height, scale: 2 });
  }

  dispose(): void {
    this.disposed = true;
    this.nearby.disconnect();
    this.resized.disconnect();
    Signal.clearData(this);
    // plotly throws if it is purged in the middle of a drawing.
    drawQueue = drawQueue.then(() => this.plotly?.purge(this.node));
  }

  /** Draws it again, once it is near the screen. */
  invalidate(): void {
    this.fit();
    this.stale = true;
    this.schedule();
  }

  /** A narrower chart may be taller, because its title and legend wrap. */
  private fit(): void {
    const width = this.node.clientWidth;
    // Until it is laid out, it keeps the room that it would need on a wide page.
    const theme = width > 0 ? readTheme(this.node) : readTheme(document.body);
    if (width > 0 || !this.node.style.height)
      this.node.style.height = `${this.source.height(theme, width || USUAL_WIDTH)}em`;
  }

  private schedule(): void {
    if (!this.near || !this.stale || this.queued) return;
    this.queued = true;
    drawQueue = drawQueue.then(async () => {
      await new Promise((resolve) => setTimeout(resolve));
      this.queued = false;
      if (this.near) await this.draw().catch((error) => this.disposed || this.source.onError(error));
    });
  }

  private async draw(): Promise<void> {
    this.fit();
    const { clientWidth: width, clientHeight: height } = this.node;
    if (this.disposed || width === 0) return;
    this.stale = false;
    const theme = readTheme(this.node);
    const { data, layout } = sanitize(this.source.draw(theme, width));
    this.plotly = await loadPlotly(data.map(({ type }) => type ?? "scatter"));
    // A constant `uirevision` keeps the reader's zoom through each update.
    const whole = { uirevision: 1, ...layout, width, height, template: theme.template };
    await this.plotly.react(this.node, data as Data[], whole, this.source.onZoom ? SHARED_ZOOM : CONFIG);
    if (!this.node.dataset.drawn)
      (this.node as unknown as PlotlyHTMLElement).on("plotly_relayout", (change) => this.onRelayout(change));
    this.node.dataset.drawn = "true";
  }

  private onRelayout(change: PlotRelayoutEvent): void {
    if (!Object.keys(change).some((key) => /^xaxis\.(auto)?range/.test(key))) return;
    // A drag changes the ends one by one, and a reset asks for the automatic range.
    const dragged = "xaxis.range[0]" in change || "xaxis.range[1]" in change;
    const { range } = (this.node as unknown as PlotlyHTMLElement).layout.xaxis;
    this.source.onZoom?.(dragged ? (range as [number, number]) : undefined);
  }
}
