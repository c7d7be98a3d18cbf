// The lanes as a plotly drawing.

import type { Annotations, Data, Shape } from "plotly.js";
import { colourOf } from "../../kernel/shared/figure";
import { BAR_COLOURS, kindsIn, type Lanes, wordsOn } from "../../kernel/shared/lanes";
import type { Drawing } from "../charts/chart";
import { type Heading, headingOf } from "../charts/heading";
import type { Theme } from "../charts/theme";
import { axisOf } from "./drawing-parts";

/** In units of the font size. */
const [FOOT, RIGHT, PITCH, CHARACTER] = [3.4, 1.5, 3.2, 0.55];
/** The share of a lane's height that its bars fill. */
const THICKNESS = 0.72;

function leftOf({ lanes }: Lanes): number {
  return 1 + CHARACTER * Math.max(10, ...lanes.map(({ name }) => name.length));
}

function headOf(chart: Lanes, theme: Theme, width: number): Heading {
  return headingOf(chart.title, kindsIn(chart), theme, width / theme.fontSize - leftOf(chart) - RIGHT);
}

export function heightOfLanes(chart: Lanes, theme: Theme, width: number): number {
  return headOf(chart, theme, width).height + chart.lanes.length * PITCH + FOOT;
}

export function drawLanes(chart: Lanes, theme: Theme, width: number): Drawing {
  const { x, lanes } = chart;
  const em = theme.fontSize;
  const left = leftOf(chart);
  const heading = headOf(chart, theme, width);
  const msPerEm = (x.range[1] - x.range[0]) / (width / em - left - RIGHT);
  const data = kindsIn(chart).map((kind) => {
    const bars = lanes.flatMap((lane, row) =>
      lane.bars.filter((bar) => bar.kind === kind).map((bar) => ({ ...bar, row })),
    );
    // Times are drawn in seconds, as in the other charts.
    return {
      type: "bar",
      orientation: "h",
      name: kind,
      y: bars.map(({ row }) => row),
      base: bars.map(({ from }) => from / 1000),
      x: bars.map(({ from, to }) => (to - from) / 1000),
      width: THICKNESS,
      marker: { color: colourOf(BAR_COLOURS[kind]) },
      hoverinfo: "text",
      hovertext: bars.map(({ hint }) => hint),
    } as Data;
  });
  const grounds = lanes.map((_, row): Partial<Shape> => ({
    ...{ type: "rect", layer: "below", xref: "paper", x0: 0, x1: 1 },
    ...{ y0: row - THICKNESS / 2, y1: row + THICKNESS / 2 },
    ...{ fillcolor: theme.text, opacity: 0.07, line: { width: 0 } },
  }));
  const words = lanes.flatMap((lane, row) =>
    wordsOn(lane, (text, ms) => ms / msPerEm > text.length * CHARACTER).map(
      ({ text, at, onBar }): Partial<Annotations> => ({
        ...{ text, x: at / 1000, y: row, showarrow: false },
        font: { color: onBar ? "#000" : theme.quiet, size: 0.9 * em },
      }),
    ),
  );
  return {
    data,
    layout: {
      margin: { l: left * em, r: RIGHT * em, t: heading.height * em, b: FOOT * em },
      barmode: "overlay",
      hovermode: "closest",
      showlegend: true,
      // Hiding a kind of bar would leave gaps that read as idle time.
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
      xaxis: { ...axisOf(x, undefined), showgrid: false, zeroline: false, showline: true, ticks: "outside" },
      yaxis: {
        range: [lanes.length - 0.5, -0.5],
        tickvals: lanes.map((_, row) => row),
        ticktext: lanes.map(({ name, detail }) => `${name}\n${detail}`),
        ...{ fixedrange: true, showgrid: false, zeroline: false },
      },
      shapes: grounds,
      annotations: [heading.annotation(1), ...words],
    },
  };
}
