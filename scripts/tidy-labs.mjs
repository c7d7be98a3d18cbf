// Usage: node scripts/tidy-labs.mjs [--check]
// Takes out of the labs all that running them adds, so that a diff shows only what was edited.
// Where a cell has ![alt text](attachment:NAME.png), it draws notebooks/figures/NAME.svg into the cell.
// With --check it writes nothing, and fails if there is something to change.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { Resvg } from "@resvg/resvg-js";

const folder = new URL("../notebooks/", import.meta.url);
const { values } = parseArgs({ options: { check: { type: "boolean" } } });

const METADATA = {
  kernelspec: { display_name: "TypeScript (devicelab)", language: "typescript", name: "devicelab" },
  language_info: {
    codemirror_mode: "typescript",
    file_extension: ".ts",
    mimetype: "text/typescript",
    name: "typescript",
  },
};

/**
 * @typedef {import("../kernel/cli/notebook/format").Cell & {
 *   attachments?: Record<string, Record<string, string>>,
 *   metadata: { figures?: Record<string, string> },
 * }} Cell
 */

/**
 * As a PNG, because JupyterLab does not show an SVG attachment. On white, for the dark theme.
 * @param {string} svg
 */
function draw(svg) {
  const image = new Resvg(svg, { background: "white", fitTo: { mode: "zoom", value: 1.25 } }).render();
  return { "image/png": image.asPng().toString("base64") };
}

/**
 * Fonts differ between machines, so a figure is drawn again only when the checksum of its source changes.
 * @param {Cell} cell
 */
function figuresOf({ source, metadata, attachments }) {
  const text = [source].flat().join("");
  return [...text.matchAll(/\]\(attachment:([\w-]+)\.png\)/g)].map(([, stem]) => {
    const name = `${stem}.png`;
    const svg = readFileSync(new URL(`figures/${stem}.svg`, folder), "utf8").replaceAll("\r\n", "\n");
    const checksum = createHash("sha256").update(svg).digest("hex").slice(0, 16);
    const drawn = metadata.figures?.[name] === checksum ? attachments?.[name] : undefined;
    return { name, checksum, image: drawn ?? draw(svg) };
  });
}

/** @param {Cell} cell */
function tidyCell(cell) {
  const { cell_type, id, source } = cell;
  const { tags } = cell.metadata;
  // A check is folded, since its code may give the answer away.
  const folded = id?.startsWith("check-") ? { jupyter: { source_hidden: true } } : {};
  const metadata = { ...folded, ...(tags?.length ? { tags } : {}) };
  const lines = [source]
    .flat()
    .join("")
    .split(/(?<=\n)/);
  if (cell_type === "code")
    return { cell_type, execution_count: null, id, metadata, outputs: [], source: lines };
  const figures = figuresOf(cell);
  if (figures.length === 0) return { cell_type, id, metadata, source: lines };
  return {
    attachments: Object.fromEntries(figures.map(({ name, image }) => [name, image])),
    cell_type,
    id,
    metadata: {
      figures: Object.fromEntries(figures.map(({ name, checksum }) => [name, checksum])),
      ...metadata,
    },
    source: lines,
  };
}

for (const name of readdirSync(folder).filter((file) => file.endsWith(".ipynb"))) {
  const file = new URL(name, folder);
  const text = readFileSync(file, "utf8");
  const cells = JSON.parse(text).cells.map(tidyCell);
  const tidy = `${JSON.stringify({ cells, metadata: METADATA, nbformat: 4, nbformat_minor: 5 }, null, 1)}\n`;
  if (tidy === text) continue;
  if (!values.check) writeFileSync(file, tidy);
  else {
    console.error(
      `notebooks/${name} has outputs, stray metadata or an old figure. Run: node scripts/tidy-labs.mjs`,
    );
    process.exitCode = 1;
  }
}
