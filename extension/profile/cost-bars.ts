// The cost of each layer or mark as a plotly drawing.

import type { Annotations, Data } from "plotly.js";
import { type CostChart, formatBar, lengthOf, PART_COLOURS, partsIn } from "../../kernel/shared/cost-tables";
import { clip } from "../../kernel/shared/escape";
import { colourOf } from "../../kernel/shared/figure";
import type { Drawing } from "../charts/chart";
import type { Theme } from "../charts/theme";

/** In units of the font size. */
const [HEAD, FOOT, RIGHT, PITCH, CHARACTER] = [4.4, 0.5, 7, 1.5, 0.55];

export function heightOfBars({ bars }: CostChart): number {
  return HEAD + bars.length * PITCH + FOOT;
}

export function drawBars(chart: CostChart, theme: Theme, width: number): Drawing {
  const { title, x, bars } = chart;
  const em = theme.fontSize;
  // Names take at most two fifths of the width.
  const names = bars.map(({ name }) => clip(name, Math.max(8, Math.floor((0.4 * width) / em / CHARACTER))));
  const left = 1 + CHARACTER * Math.max(...names.map(({ length }) => length));
  const rows = bars.map((_, row) => row);
  const data = partsIn(chart).map(
    (part) =>
      ({
        ...{ type: "bar", orientation: "h", name: part, y: rows, x: bars.map((bar) => bar[part]) },
        marker: { color: colourOf(PART_COLOURS[part]) },
        hoverinfo: "text",
        hovertext: bars.map((bar) => `${bar.name}\n${part}: ${formatBar(chart, bar[part])}`),
      }) as Data,
  );
  const totals = bars.map((bar, row): Partial<Annotations> => ({
    ...{ text: formatBar(chart, lengthOf(bar)), x: lengthOf(bar), y: row },
    ...{ xanchor: "left", xshift: 3, showarrow: false, font: { color: theme.quiet } },
  }));
  const heading: Partial<Annotations> = {
    ...{ text: title, xref: "paper", x: 0, xanchor: "left", yref: "paper", y: 1, yanchor: "bottom" },
    ...{ yshift: 1.9 * em, showarrow: false, font: { weight: 600 } },
  };
  const fixed = { fixedrange: true, showgrid: false, zeroline: false };
  return {
    data,
    layout: {
      margin: { l: left * em, r: RIGHT * em, t: HEAD * em, b: FOOT * em },
      barmode: "stack",
      hovermode: "closest",
      showlegend: true,
      // Hiding a part would leave each total beside a shorter bar.
      legend: {
        ...{ orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
        ...{ itemclick: false, itemdoubleclick: false },
      },
      xaxis: { ...fixed, range: [0, 1.001 * x.range![1]], visible: false },
      yaxis: { ...fixed, range: [bars.length - 0.5, -0.5], tickvals: rows, ticktext: names },
      annotations: [heading, ...totals],
    },
  };
}
