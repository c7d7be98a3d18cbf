// docs/magics.md, from the same definitions that `%name?` shows.
import { magics } from "../kernel/magics";
import { spellOption } from "../kernel/magics/help";
import type { Magic } from "../kernel/magics/magic";

const INTRODUCTION = `<!-- Written by \`npm run docs\` from kernel/magics/. Edit the definitions there. -->

# Magics

A magic is a line that starts with \`%\`. A cell magic starts with \`%%\`, comes before the cell's code, and applies to all of it.
Cell magics stack, so \`%%profile\` may follow \`%%device cpu\`. \`%name?\` shows a magic's help, and Tab completes its options.
A wrong magic or option stops the cell before any of it runs.

In an argument, \`{expression}\` stands for its value, as in \`%device {name}\`. \`--\` ends the options. Only \`%time\` and \`%timeit\`
work inside a block or a function.

\`!command\` runs a shell command, unless its first word is a name in scope. In \`!ls {folder}\`, the variable's value is one argument.
A command that fails gets a note, and does not fail the cell.`;

export function composeMagicsPage(): string {
  return [INTRODUCTION, ...magics.map(describe)].join("\n\n");
}

function describe({ name, summary, forms, options = [] }: Magic): string {
  const formRows = forms.map(({ usage, help }) => [`\`${usage}\``, escapeText(help)]);
  const optionRows = options.map((option) => [
    `\`${[spellOption(option), option.value].join(" ").trim()}\``,
    escapeText(option.help),
  ]);
  const sections = [`## %${name}`, escapeText(summary), table(["Form", "Does"], formRows)];
  if (options.length > 0) sections.push(table(["Option", "Does"], optionRows));
  return sections.join("\n\n");
}

/** Help is plain text, in which only `code` means what it does in Markdown. */
function escapeText(text: string): string {
  return text.replace(/`[^`]*`|[*_<$\\[]/g, (match) => (match.length > 1 ? match : `\\${match}`));
}

function table(header: string[], rows: string[][]): string {
  return [header, header.map(() => "---"), ...rows]
    .map((row) => `| ${row.map((cell) => cell.replaceAll("|", "\\|").replace(/\s+/g, " ")).join(" | ")} |`)
    .join("\n");
}
