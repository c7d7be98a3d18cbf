// The profile's figures as one plotly drawing. Figures given together are stacked on one x axis.

import type { Annotations, Data, Shape } from "plotly.js";
import type { Figure } from "../../kernel/shared/figure";
import { buildScale, type Scale } from "../../kernel/shared/svg-scale";
import type { Drawing } from "../charts/chart";
import { type Heading, headingOf, widthOf } from "../charts/heading";
import type { Theme } from "../charts/theme";
import { axisOf, guideOf, tracesOf } from "./drawing-parts";
import { placeLabels } from "./point-labels";

/** The margins around each plot, in units of the font size. */
const [FOOT, LEFT, RIGHT] = [3.4, 5.5, 1.5];
const PLOT_HEIGHTS: Record<string, number | undefined> = { roofline: 16, sweep: 14, comparison: 10 };

function plotHeight([{ id }]: readonly Figure[]): number {
  return PLOT_HEIGHTS[id] ?? 7.5;
}

function headingsOf(figures: readonly Figure[], theme: Theme, width: number): Heading[] {
  // plotly may widen the left margin for long labels.
  const room = width / theme.fontSize - LEFT - RIGHT - 3;
  return figures.map(({ title, series }) =>
    headingOf(
      title,
      series.map(({ name }) => name),
      theme,
      room,
    ),
  );
}

export function heightOf(figures: readonly Figure[], theme: Theme, width: number): number {
  return headingsOf(figures, theme, width).reduce(
    (sum, { height }) => sum + height + plotHeight(figures),
    FOOT,
  );
}

export function drawFigures(figures: readonly Figure[], theme: Theme, width: number): Drawing {
  const em = theme.fontSize;
  const [first] = figures;
  const [across, down] = [width / em - LEFT - RIGHT - 2, plotHeight(figures)];
  const headings = headingsOf(figures, theme, width);
  const paper = heightOf(figures, theme, width) - headings[0].height - FOOT;
  const xScale = scaleOf(first, "x", across, Math.max(3, Math.floor(across / 8)));
  const yName = (index: number): string => (index === 0 ? "y" : `y${index + 1}`);
  const data: Data[] = [];
  const shapes: Partial<Shape>[] = [];
  const annotations: Partial<Annotations>[] = [];
  const layout: Record<string, unknown> = {
    margin: { l: LEFT * em, r: RIGHT * em, t: headings[0].height * em, b: FOOT * em },
    showlegend: true,
    hovermode: first.id === "roofline" ? "closest" : "x",
    xaxis: {
      ...axisOf(first.x, first.x.ticks || first.x.log ? xScale.ticks : undefined),
      anchor: yName(figures.length - 1),
      showgrid: !first.x.categories,
    },
  };
  figures.forEach((figure, index) => {
    const suffix = yName(index).slice(1);
    const top = 1 - headings.slice(1, index + 1).reduce((sum, { height }) => sum + height + down, 0) / paper;
    const yScale = scaleOf(figure, "y", down, 4);
    layout[`yaxis${suffix}`] = {
      ...axisOf(figure.y, figure.y.log ? yScale.ticks : undefined),
      domain: [Math.max(0, top - down / paper), top],
      // Dragging across a timeline zooms in time alone.
      fixedrange: figure.x.unit === "ms",
      rangemode: "tozero",
      nticks: 5,
    };
    layout[`legend${suffix}`] = {
      orientation: "h",
      traceorder: "normal",
      x: 0,
      y: top,
      yanchor: "bottom",
      bgcolor: "#00000000",
    };
    annotations.push(headings[index].annotation(top));

    // plotly fits its axes more tightly than these scales do.
    const labels = placeLabels(figure.series, xScale, yScale, across - 2);
    figure.series.forEach((series, at) => {
      for (const trace of tracesOf(figure, series, labels[at]))
        data.push({ ...trace, yaxis: yName(index), legend: `legend${suffix}` } as Data);
    });
    figure.guides?.forEach((guide, at) => {
      const { shape, annotation } = guideOf(figure, guide, yName(index), theme.quiet);
      shapes.push(shape);
      const [from, length] = [xScale.place(guide.value), widthOf(guide.label, theme) + 2];
      // Times rise to the right, so the top left is where a label is clear of the curves.
      const side =
        guide.axis === "x" &&
        from > Math.min(length, across / 2) &&
        ({ xanchor: "right", xshift: -4 } as const);
      annotations.push({ ...annotation, ...side, yshift: -1.3 * em * at });
    });
  });
  return { data, layout: { ...layout, shapes, annotations } };
}

function scaleOf(figure: Figure, along: "x" | "y", length: number, ticks: number): Scale {
  const values = figure.series.flatMap((series) => series[along]);
  return buildScale(figure[along], values, [0, length], ticks);
}
