// One axis, series or guide of a figure, in plotly's terms.

import type { Annotations, LayoutAxis, Shape } from "plotly.js";
import {
  type Axis,
  colourOf,
  curveOf,
  type Figure,
  formatValue,
  type Guide,
  type Series,
} from "../../kernel/shared/figure";
import type { PointLabels } from "./point-labels";

const SYMBOLS = ["circle", "diamond", "square", "triangle-up"];
const SUFFIXES = { ms: "s", bytes: "B", "flop/s": "FLOP/s", number: "" };
const MODES = { line: "lines", step: "lines", points: "markers", "line-points": "lines+markers" };

/** Times are drawn in seconds, so that plotly's SI prefixes (ms, µs) are right at any zoom. */
function plotted(axis: Axis, value: number): number {
  return axis.unit === "ms" ? value / 1000 : value;
}

/** Without `ticks`, plotly chooses them at each zoom. */
export function axisOf(axis: Axis, ticks: number[] | undefined): Partial<LayoutAxis> {
  const named = axis.categories?.map((_, index) => index) ?? ticks;
  return {
    title: { text: axis.label },
    type: axis.log ? "log" : "linear",
    zeroline: !axis.categories,
    ...(axis.range && !axis.log && { range: axis.range.map((value) => plotted(axis, value)) }),
    ...(named
      ? {
          tickvals: named.map((tick) => plotted(axis, tick)),
          ticktext: named.map((tick) => formatValue(axis, tick)),
        }
      : axis.unit !== "number" && { tickformat: "~s", ticksuffix: SUFFIXES[axis.unit] }),
  };
}

/** A curve through a series' points is a trace of its own, because its vertices are no measurements. */
export function tracesOf(figure: Figure, series: Series, labels: PointLabels | undefined): object[] {
  const curve = curveOf(figure, series);
  if (!curve) return [traceOf(figure, series, labels)];
  const legendgroup = series.name;
  const line = traceOf(figure, { ...series, ...curve, kind: "line" }, undefined);
  return [
    { ...traceOf(figure, { ...series, kind: "points" }, labels), legendgroup },
    { ...line, legendgroup, showlegend: false, hoverinfo: "skip" },
  ];
}

function traceOf({ x, y }: Figure, series: Series, labels: PointLabels | undefined): object {
  const color = colourOf(series.colour);
  const trace = {
    name: series.name,
    x: series.x.map((value) => plotted(x, value)),
    y: series.y.map((value) => plotted(y, value)),
    hoverinfo: "text",
    hovertext: series.y.map((value, at) => {
      const where = `${x.unit === "number" && x.label ? `${x.label} ` : ""}${formatValue(x, series.x[at])}`;
      return `${series.labels?.[at] ?? series.name}: ${formatValue(y, value)}\n${where}`;
    }),
  };
  if (series.kind === "bars") return { ...trace, type: "bar", marker: { color } };
  return {
    ...trace,
    type: "scatter",
    mode: MODES[series.kind] + (labels ? "+text" : ""),
    line: {
      color,
      width: 2,
      dash: series.dashed ? "dash" : "solid",
      shape: series.kind === "step" ? "hv" : "linear",
    },
    marker: { color, size: 9, symbol: SYMBOLS[series.colour % SYMBOLS.length] },
    ...(labels && { ...labels, cliponaxis: false }),
  };
}

/** `yName` is plotly's name for the figure's y axis, such as "y2". */
export function guideOf(
  figure: Figure,
  { axis, value, label }: Guide,
  yName: string,
  color: string,
): { shape: Partial<Shape>; annotation: Partial<Annotations> } {
  const place = plotted(figure[axis], value);
  // On a log axis, plotly places a shape by its value and an annotation by its exponent.
  const spot = figure[axis].log ? Math.log10(place) : place;
  const [refs, ends, corner] =
    axis === "x"
      ? [
          { xref: "x", yref: `${yName} domain` },
          { x0: place, x1: place, y0: 0, y1: 1 },
          { x: spot, y: 1 },
        ]
      : [
          { xref: "x domain", yref: yName },
          { x0: 0, x1: 1, y0: place, y1: place },
          { x: 0, y: spot },
        ];
  return {
    shape: { type: "line", ...refs, ...ends, line: { color, width: 1.5, dash: "dot" } } as Shape,
    annotation: {
      text: label,
      ...refs,
      ...corner,
      showarrow: false,
      xanchor: "left",
      yanchor: "top",
      xshift: 4,
    } as Annotations,
  };
}
