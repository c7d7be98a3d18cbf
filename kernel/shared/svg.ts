// Draws a figure as script-free SVG. Text takes the page's colour, so it suits light and dark themes.

import { clip, escapeHtml } from "./escape";
import { colourOf, curveOf, type Figure, formatValue, type Guide, type Series } from "./figure";
import { createLabelPlacer } from "./label-room";
import { buildScale, fits, type Scale } from "./svg-scale";
import { wrap } from "./wrap";

/** A high estimate for 12px sans-serif, because the kernel cannot measure text. */
export const CHARACTER_WIDTH = 6.6;
const [TITLE_CHARACTER_WIDTH, TITLE_LINE] = [7.6, 16];
/** In characters. A title is wrapped, so each of its lines is a label. */
const [MAX_TITLE, MAX_LABEL] = [200, 128];

interface PlotArea {
  figure: Figure;
  x: Scale;
  y: Scale;
  left: number;
  right: number;
  top: number;
  bottom: number;
}

export const round = (value: number): number => Math.round(value * 10) / 10;

export function label(text: string, x: number, y: number, attributes = ""): string {
  return `<text x="${round(x)}" y="${round(y)}" ${attributes}>${escapeHtml(clip(text, MAX_LABEL))}</text>`;
}

export function rule(x1: number, y1: number, x2: number, y2: number, attributes: string): string {
  return `<path d="M${round(x1)} ${round(y1)}L${round(x2)} ${round(y2)}" ${attributes}/>`;
}

/** `extra` is the height of the lines after the first. */
export function drawTitle(title: string, width: number): { markup: string; extra: number } {
  const lines = wrap(clip(title, MAX_TITLE), (line) => line.length * TITLE_CHARACTER_WIDTH <= width);
  const markup = lines.map((line, at) =>
    label(line, 0, 14 + at * TITLE_LINE, 'font-size="13" font-weight="600"'),
  );
  return { markup: markup.join(""), extra: (lines.length - 1) * TITLE_LINE };
}

/** The opening tag and the title. */
export function openSvg(title: string, description: string, width: number, height: number): string {
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" role="img"`,
    ` aria-label="${escapeHtml(`${title}. ${description}`)}" style="max-width:100%;height:auto"`,
    ` font-family="system-ui,sans-serif" font-size="12" fill="currentColor">`,
    drawTitle(title, width).markup,
  ].join("");
}

export function figureSvg(figure: Figure, width = 460, height = 240): string {
  const legend = drawLegend(figure.series, width, drawTitle(figure.title, width).extra);
  const [top, bottom, right] = [legend.bottom + 14, height - (figure.x.label ? 40 : 26), width - 24];
  const values = (axis: "x" | "y"): number[] => [
    ...figure.series.flatMap((series) => series[axis]),
    ...(figure.guides ?? []).filter((guide) => guide.axis === axis).map((guide) => guide.value),
  ];
  const y = buildScale(figure.y, [0, ...values("y")], [bottom, top], 4);
  const tickWidth = Math.max(0, ...y.ticks.map((tick) => formatValue(figure.y, tick).length));
  const left = 28 + Math.min(tickWidth, 16) * CHARACTER_WIDTH;
  const area = {
    figure,
    x: buildScale(figure.x, values("x"), [left, right], 4),
    y,
    left,
    right,
    top,
    bottom,
  };
  return [
    openSvg(figure.title, figure.description, width, height),
    legend.markup,
    drawAxes(area),
    ...figure.series.map((series) => drawSeries(area, series)),
    drawPointLabels(area),
    ...(figure.guides ?? []).map((guide, index) => drawGuide(area, guide, index)),
    "</svg>",
  ].join("");
}

function stroke({ colour, dashed }: Series, width: number): string {
  return `fill="none" stroke="${colourOf(colour)}" stroke-width="${width}"${dashed ? ' stroke-dasharray="5 3"' : ""}`;
}

function drawLegend(all: Series[], width: number, drop: number): { markup: string; bottom: number } {
  let [x, y, markup] = [0, 32 + drop, ""];
  for (const series of all.slice(0, 12).filter(({ name }) => name)) {
    const name = clip(series.name, 32);
    const length = 34 + name.length * CHARACTER_WIDTH;
    if (x > 0 && x + length > width) [x, y] = [0, y + 16];
    markup +=
      series.kind === "points" || series.kind === "bars"
        ? `<circle cx="${round(x + 10)}" cy="${y - 4}" r="4.5" fill="${colourOf(series.colour)}"/>`
        : rule(x, y - 4, x + 14, y - 4, stroke(series, 3));
    markup += label(name, x + 19, y);
    x += length;
  }
  return { markup, bottom: markup ? y : 16 + drop };
}

function drawAxes({ figure, x, y, left, right, top, bottom }: PlotArea): string {
  const faint = (opacity: number): string => `stroke="currentColor" stroke-opacity="${opacity}"`;
  const room = Math.max(3, Math.floor((right - left) / x.ticks.length / CHARACTER_WIDTH));
  return [
    ...y.ticks.flatMap((tick) => [
      rule(left, y.place(tick), right, y.place(tick), faint(0.12)),
      label(clip(formatValue(figure.y, tick), 16), left - 6, y.place(tick) + 4, 'text-anchor="end"'),
    ]),
    ...x.ticks.flatMap((tick) => {
      const text = formatValue(figure.x, tick);
      return [
        rule(x.place(tick), bottom, x.place(tick), bottom + 4, faint(0.5)),
        label(
          figure.x.categories ? clip(text, room) : text,
          x.place(tick),
          bottom + 17,
          'text-anchor="middle"',
        ),
      ];
    }),
    rule(left, bottom, right, bottom, faint(0.5)),
    label(figure.x.label, (left + right) / 2, bottom + 35, 'text-anchor="middle" opacity=".75"'),
    label(
      figure.y.label,
      -(top + bottom) / 2,
      11,
      'text-anchor="middle" opacity=".75" transform="rotate(-90)"',
    ),
  ].join("");
}

function placePoints({ figure, x, y }: PlotArea, series: Series): { x: number; y: number; label?: string }[] {
  return series.x.flatMap((value, at) =>
    fits(figure.x, value) && fits(figure.y, series.y[at])
      ? { x: round(x.place(value)), y: round(y.place(series.y[at])), label: series.labels?.[at] }
      : [],
  );
}

function drawSeries(area: PlotArea, series: Series): string {
  const points = placePoints(area, series);
  const fill = `fill="${colourOf(series.colour)}"`;
  if (series.kind === "bars") return `<g ${fill}>${drawBars(area, series, points)}</g>`;
  const dots = series.kind.endsWith("points")
    ? points.map(({ x, y, label }) => {
        const hint = label === undefined ? "" : `<title>${escapeHtml(clip(label, 64))}</title>`;
        return `<circle cx="${x}" cy="${y}" r="3.5" ${fill}>${hint}</circle>`;
      })
    : [];
  if (series.kind === "points") return dots.join("");
  const moves = placePoints(area, { ...series, ...curveOf(area.figure, series) }).map(({ x, y }, at) =>
    at === 0 ? `M${x} ${y}` : series.kind === "step" ? `H${x}V${y}` : `L${x} ${y}`,
  );
  return `<path d="${moves.join("")}" stroke-linejoin="round" ${stroke(series, 1.8)}/>${dots.join("")}`;
}

function drawBars(area: PlotArea, series: Series, points: { x: number; y: number }[]): string {
  const group = area.figure.series.filter(({ kind }) => kind === "bars");
  const centres = [...new Set(group.flatMap((each) => placePoints(area, each).map(({ x }) => x)))].sort(
    (a, b) => a - b,
  );
  const gap = centres.reduce((min, x, at) => (at > 0 ? Math.min(min, x - centres[at - 1]) : min), 110);
  const width = (0.8 * gap) / group.length;
  const offset = (group.indexOf(series) - group.length / 2) * width;
  const base = area.figure.y.log ? area.bottom : Math.min(area.bottom, area.y.place(0));
  const bar = ({ x, y }: { x: number; y: number }): string =>
    `<path d="M${round(x + offset)} ${round(base)}V${y}h${round(width)}V${round(base)}z"/>`;
  return points.map(bar).join("");
}

/** Labels that would collide are left to the point's tooltip. */
function drawPointLabels(area: PlotArea): string {
  const points = area.figure.series.flatMap((series) => (series.labels ? placePoints(area, series) : []));
  const take = createLabelPlacer(points, 4, 11);
  let markup = "";
  for (const { x, y, label: text = "" } of points.slice(0, 40)) {
    const width = text.length * CHARACTER_WIDTH * 0.92;
    const spot = take(
      [0, 13]
        .flatMap((drop) => [x + 7, x - 7 - width].map((from) => ({ from, to: from + width, y: y + drop })))
        .filter((box) => box.from > area.left && box.to < area.right + 10 && box.y < area.bottom - 3),
    );
    if (!spot) continue;
    const before = spot.from < x;
    markup += label(
      text,
      before ? spot.to : spot.from,
      spot.y + 4,
      `font-size="11"${before ? ' text-anchor="end"' : ""}`,
    );
  }
  return markup;
}

function drawGuide({ x, y, left, right, top, bottom }: PlotArea, guide: Guide, index: number): string {
  const dotted = 'stroke="currentColor" stroke-opacity=".7" stroke-dasharray="2 3"';
  if (guide.axis === "y") {
    const at = y.place(guide.value);
    return rule(left, at, right, at, dotted) + label(guide.label, right, at - 4, 'text-anchor="end"');
  }
  const at = x.place(guide.value);
  // Times rise to the right, so the top left is where a label is clear of the curves.
  const onLeft = at - left > Math.min(guide.label.length * CHARACTER_WIDTH + 5, (right - left) / 2);
  const [shift, anchor] = onLeft ? [-5, "end"] : [5, "start"];
  const text = label(guide.label, at + shift, top + 8 + 14 * (index % 6), `text-anchor="${anchor}"`);
  return rule(at, top, at, bottom, dotted) + text;
}
