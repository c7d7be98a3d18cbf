// Usage: node scripts/tidy-labs.mjs [--check]
// Takes out of the labs all that running them adds, so that a diff shows only what was edited.
// With --check it writes nothing, and fails if there is something to take out.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";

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

/** @param {import("../kernel/cli/notebook/format").Cell} cell */
function tidyCell({ cell_type, id, metadata: { tags }, source }) {
  // A check is folded, since its code may give the answer away.
  const folded = id?.startsWith("check-") ? { jupyter: { source_hidden: true } } : {};
  const metadata = { ...folded, ...(tags?.length ? { tags } : {}) };
  const lines = [source]
    .flat()
    .join("")
    .split(/(?<=\n)/);
  return cell_type === "code"
    ? { cell_type, execution_count: null, id, metadata, outputs: [], source: lines }
    : { cell_type, id, metadata, source: lines };
}

for (const name of readdirSync(folder).filter((file) => file.endsWith(".ipynb"))) {
  const file = new URL(name, folder);
  const text = readFileSync(file, "utf8");
  const cells = JSON.parse(text).cells.map(tidyCell);
  const tidy = `${JSON.stringify({ cells, metadata: METADATA, nbformat: 4, nbformat_minor: 5 }, null, 1)}\n`;
  if (tidy === text) continue;
  if (!values.check) writeFileSync(file, tidy);
  else {
    console.error(`notebooks/${name} has outputs or stray metadata. Run: node scripts/tidy-labs.mjs`);
    process.exitCode = 1;
  }
}
