// A table as plain data, and its two static forms.

import { escapeHtml } from "./escape";
import { textTable } from "./text-table";

export interface Column<Row> {
  title: string;
  /** Text is aligned left, and figures right. */
  kind?: "text" | "code";
  /** Its text is a phrase, which may take several lines. */
  wraps?: boolean;
  /** Raw text; empty where there is no figure. */
  text(row: Row): string;
  /** What to sort by, where that is not the text. */
  value?(row: Row): number | undefined;
  /** The length of a bar behind the text, from 0 to 1. */
  share?(row: Row): number;
}

export interface Table<Row> {
  columns: Column<Row>[];
  rows: Row[];
}

/** Leaves out the columns that have nothing in them. */
export function tableOf<Row>(columns: Column<Row>[], rows: Row[]): Table<Row> {
  return { columns: columns.filter((column) => rows.some((row) => column.text(row) !== "")), rows };
}

export function tableText<Row>({ columns, rows }: Table<Row>): string {
  if (rows.length === 0) return "";
  return textTable(
    [columns.map(({ title }) => title), ...rows.map((row) => columns.map((column) => column.text(row)))],
    columns.map(({ kind }) => (kind ? "l" : "r")),
  );
}

export function tableHtml<Row>({ columns, rows }: Table<Row>): string {
  if (rows.length === 0) return "";
  const style = ({ kind }: Column<Row>): string =>
    `padding:2px 6px;max-width:none;text-align:${kind ? "left" : "right"}`;
  const wrapping = ({ kind, wraps }: Column<Row>): string =>
    kind === "code" ? "pre-wrap;min-width:36ch" : wraps ? "normal;min-width:13ch" : "nowrap";
  const cell = (column: Column<Row>, row: Row): string => {
    const percent = Math.round(100 * (column.share?.(row) ?? 0));
    const bar = percent > 0 ? `;background:linear-gradient(90deg,#0f82c459 ${percent}%,transparent 0)` : "";
    const font = column.kind === "code" ? ";font-family:monospace" : "";
    return `<td style="${style(column)};vertical-align:top;white-space:${wrapping(column)}${font}${bar}">${escapeHtml(column.text(row))}</td>`;
  };
  const head = columns.map(
    (column) =>
      `<th style="${style(column)};vertical-align:bottom;white-space:${column.title.includes(" ") ? "normal" : "nowrap"}">${escapeHtml(column.title)}</th>`,
  );
  const body = rows.map((row) => `<tr>${columns.map((column) => cell(column, row)).join("")}</tr>`);
  return (
    `<div style="overflow-x:auto;margin:10px 0"><table style="border-collapse:collapse;table-layout:auto;margin:0;font-size:inherit;color:inherit">` +
    `<thead><tr style="border-bottom:1px solid #8888">${head.join("")}</tr></thead>` +
    `<tbody>${body.join("")}</tbody></table></div>`
  );
}
