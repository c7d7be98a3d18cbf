import { UsageError } from "../../session/errors";
import { note } from "../../session/output";
import { scopeEntries } from "../../session/scope";
import { platform } from "../../session/platform";
import { runProgram } from "./program";

interface Shell {
  /** Finds quotations, comments and `{name}`, and passes over what the shell takes literally. */
  parts: RegExp;
  /** The text that stands for the variable `key`, and what to set it to. */
  refer(key: string, value: string, quoted: boolean): [text: string, value: string];
}

const SH: Shell = {
  parts: /\\.|'[^']*'|"(?:\\.|[^"\\])*"|[“”][^“”]*[“”]|\s\/\/\s.*|\$?\{[\p{ID_Continue}$]+\}/gu,
  refer: (key, value, quoted) => [quoted ? `\${${key}}` : `"\${${key}}"`, value],
};

/** cmd expands a variable before it reads the line, so a value is safe only inside quotes that it cannot close. */
const CMD: Shell = {
  parts: /\^.|"[^"]*"|[“”][^“”]*[“”]|\s\/\/\s.*|\$?\{[\p{ID_Continue}$]+\}/gu,
  refer(key, value, quoted) {
    if (/[\r\n]/.test(value)) {
      throw new UsageError(
        "cmd cannot take a value with a line break. Write it to a file, and pass the name.",
      );
    }
    // `echo` would print the quotes, so a plain word gets none.
    const quote = quoted || /^[\p{L}\p{N}_.:\\/-]*[\p{L}\p{N}]$/u.test(value) ? "" : '"';
    // Programs read "" as one quote, and halve the backslashes before a quote.
    const escaped = value.replace(/\\+(?="|$)/g, "$&$&").replaceAll('"', '""');
    return [`${quote}${value && `%${key}%`}${quote}`, escaped];
  },
};

/** `!command`. As in IPython, a command that fails does not fail the cell. */
export async function runShell(line: string): Promise<void> {
  const { command, env } = expandCommand(line, new Map(scopeEntries()));
  const failure = await runProgram(command, [], { shell: true, env: { ...process.env, ...env } });
  if (failure) note(`the command ${failure}.`);
}

/**
 * Drops a trailing comment, and makes `{name}` stand for a variable. Its value travels in the
 * environment, so that the shell never reads it as syntax.
 */
function expandCommand(
  line: string,
  variables: Map<string, unknown>,
): { command: string; env: Record<string, string> } {
  const env: Record<string, string> = {};
  const shell = { sh: SH, cmd: CMD }[platform.shell];
  const expand = (text: string, quoted: boolean): string =>
    text.replace(/(?<!\$)\{([\p{ID_Continue}$]+)\}/gu, (whole, name: string) => {
      if (!variables.has(name)) return whole;
      // Numbered, because a shell allows fewer characters in a name than JavaScript does.
      const key = `DEVICELAB_VALUE_${Object.keys(env).length}`;
      const [reference, value] = shell.refer(key, String(variables.get(name)), quoted);
      env[key] = value;
      return reference;
    });
  const command = line.replaceAll("\u00a0", " ").replace(shell.parts, (part) => {
    if (/^\s/.test(part)) return "";
    if (/^["“”]/.test(part)) return `"${expand(part.slice(1, -1), true)}"`;
    return part.startsWith("{") ? expand(part, false) : part;
  });
  return { command, env };
}
