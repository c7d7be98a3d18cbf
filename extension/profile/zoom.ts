// The charts over time share one zoom.

import type { Axis } from "../../kernel/shared/figure";
import type { Chart, ChartSource, Drawing } from "../charts/chart";
import type { Theme } from "../charts/theme";

type Range = [number, number];

export class TimeZoom {
  readonly charts: Chart[] = [];
  /** In milliseconds from the start of the run. */
  private range: Range | undefined;
  private revision = 0;

  /** For a chart whose `axis` counts from `start`. It stays whole if the zoom is outside it. */
  follow(
    axis: Axis,
    start: number,
    draw: (range: Range, theme: Theme, width: number) => Drawing,
  ): Pick<ChartSource, "draw" | "onZoom"> {
    const whole = axis.range!;
    return {
      draw: (theme, width) => {
        const [from, to] = this.range?.map((ms) => ms - start) ?? whole;
        const part: Range = [Math.max(from, whole[0]), Math.min(to, whole[1])];
        const { data, layout } = draw(part[0] < part[1] ? part : whole, theme, width);
        // A new revision makes plotly take this range, and not the one that the reader last chose there.
        return { data, layout: { ...layout, xaxis: { ...layout.xaxis, uirevision: ++this.revision } } };
      },
      onZoom: (seconds) => {
        this.range = seconds?.map((value) => start + 1000 * value) as Range | undefined;
        for (const chart of this.charts) chart.invalidate();
      },
    };
  }
}
