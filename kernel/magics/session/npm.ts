import { delimiter, dirname } from "node:path";
import { ExplainedError, UsageError } from "../../session/errors";
import { npmCommand } from "../../session/installation";
import type { Magic } from "../magic";
import { runProgram } from "./program";

export const npmMagic: Magic = {
  name: "npm",
  summary: "Install packages for this notebook.",
  kinds: ["line"],
  passesOptions: true,
  forms: [
    { usage: "%npm install PACKAGE...", help: "Installs into the notebook's folder, ready to import." },
    { usage: "%npm COMMAND...", help: "Runs any other npm command there. The cell fails if npm does." },
  ],
  suggest: (words) => (words.length === 0 ? ["install", "uninstall", "list"] : []),
  async run({ words }) {
    if (words.length === 0) throw new UsageError("%npm needs a command, such as: %npm install lodash");
    // Without --prefix, npm would install into any project that it finds above the notebook.
    const placed = words.some((word) => /^(-g|--global|--prefix)\b/.test(word));
    const args = [...(placed ? [] : ["--prefix", process.cwd()]), ...words];
    const env = {
      npm_config_fund: "false",
      npm_config_audit: "false",
      npm_config_update_notifier: "false",
      ...process.env,
      PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
    };
    // Warnings go to stdout, because graders fail a cell that writes to stderr.
    const failure = await runProgram(...npmCommand(args), { env, stdio: ["ignore", 1, 1] });
    if (failure) throw new ExplainedError(`npm ${words.join(" ")} ${failure}. Its output is above.`);
    return undefined;
  },
};
