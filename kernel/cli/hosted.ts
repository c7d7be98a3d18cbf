// A lab as a Python notebook, for services such as Colab and Kaggle, which cannot change their kernel.
import { UsageError } from "../session/errors";
import { type Cell, type Notebook, sourceOf } from "./notebook/format";

const PYTHON = { display_name: "Python 3", language: "python", name: "python3" };

/** IPython or the shell would read these, also inside double quotes. */
const UNSAFE = /["`$\\{}\p{Cc}]/u;

/** `source` is where pip finds devicelab. `files` are the course's other files, which a lab may read. */
export function toHosted(notebook: Notebook, source: string, files: string[]): Notebook {
  const code = notebook.cells.flatMap((cell) => (cell.cell_type === "code" ? sourceOf(cell) : [])).join("\n");
  const needed = files.filter((file) => code.includes(file));
  const install = [
    "# Run this first. Each cell that starts with %%devicelab is TypeScript: keep that line.",
    "# Badges, the device picker and the live panel are only in devicelab's own kernel.",
    `%pip install --quiet "${requirementOf(source, /onnx/i.test(code) ? "[onnx]" : "")}"`,
    "%load_ext devicelab",
    ...(needed.length > 0 ? [`%devicelab copy ${needed.join(" ")}`] : []),
  ];
  const first = {
    cell_type: "code",
    execution_count: null,
    id: "install-devicelab",
    metadata: {},
    outputs: [],
  };
  return {
    ...notebook,
    cells: [{ ...first, source: linesOf(install.join("\n")) }, ...notebook.cells.map(convertCell)],
    metadata: { ...notebook.metadata, kernelspec: PYTHON, language_info: { name: "python" } },
  };
}

/** Never a bare name, which pip would look up on PyPI, where it is not ours. */
export function requirementOf(source: string, extras = ""): string {
  const isUrl = /^(git\+\w+|https?|file):\/\//.test(source) && URL.canParse(source);
  const url = isUrl ? new URL(source) : undefined;
  if (!source.startsWith("git+") && !(url?.pathname ?? source).endsWith(".whl")) {
    throw new UsageError(
      `--hosted takes the URL or path of devicelab's wheel (.whl), or a git URL that starts with git+, not "${source}".`,
    );
  }
  if (url?.password || (url?.username && /https?:/.test(url.protocol))) {
    throw new UsageError(
      "Every notebook would show that URL's password or token. Give a URL that needs none.",
    );
  }
  const unsafe = UNSAFE.exec(url?.href ?? source)?.[0];
  if (unsafe)
    throw new UsageError(
      `%pip would misread ${JSON.stringify(unsafe)} in ${source}. Rename the file or folder.`,
    );
  if (url) return `devicelab${extras} @ ${url.href}`;
  if (source.startsWith("git+"))
    throw new UsageError(`Write the git URL in full, such as git+https://HOST/PATH, not "${source}".`);
  return `${source.startsWith("-") ? "./" : ""}${source}${extras}`;
}

function convertCell(cell: Cell): Cell {
  if (cell.cell_type === "code") return { ...cell, source: linesOf(`%%devicelab\n${sourceOf(cell)}`) };
  // Colab shows no attachments, but does show a picture in its address.
  const { attachments = {}, ...rest } = cell;
  const source = sourceOf(cell).replace(/attachment:([^\s)"]+)/g, (link, name: string) => {
    const [picture] = Object.entries(attachments[name] ?? {});
    return picture ? `data:${picture[0]};base64,${[picture[1]].flat().join("").replace(/\s/g, "")}` : link;
  });
  return { ...rest, source: linesOf(source) };
}

function linesOf(text: string): string[] {
  return text.split(/(?<=\n)/);
}
