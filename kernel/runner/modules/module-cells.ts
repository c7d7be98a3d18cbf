// tslab's module cells: one that starts with a `@module name` doc comment is not run, but can be
// imported as "./name".

import { join } from "node:path";
import { note } from "../../session/output";
import { transform } from "../compile/esbuild";
import { skipTrivia } from "../syntax";
import { defineVirtualFile } from "./local";

/** Returns whether the cell was one. */
export async function defineModuleCell(source: string, cell: number): Promise<boolean> {
  const tags =
    source
      .slice(0, skipTrivia(source))
      .match(/\/\*\*[^]*?\*\//g)
      ?.join(" ") ?? "";
  if (/@browser\b/.test(tags)) {
    note("a @browser cell is not run. To run code in the browser, pass it to display.javascript().");
    return true;
  }
  const name = /@module[ \t]+(\w+)\s*(\*|$)/m.exec(tags)?.[1];
  if (!name) return false;
  const loader = /@jsx\b/.test(tags) ? "tsx" : "ts";
  // For its syntax errors, which belong under this cell.
  await transform(source, { loader });
  defineVirtualFile(join(process.cwd(), `${name}.${loader}`), { source, label: `In[${cell}]`, cell });
  return true;
}
