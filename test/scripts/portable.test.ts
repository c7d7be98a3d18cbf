// On Windows npm runs every script with cmd, from PowerShell too, and Git would change line ends.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scripts } from "../../package.json";
import { packageRoot } from "../../kernel/paths";
import { scratchFolder } from "../support/folders";

test.each(Object.entries(scripts))("the script %s means the same to cmd as to sh", (_, script) => {
  for (const command of script.split(" && ")) {
    expect(command).toMatch(/^(node|npm|vitest|eslint|prettier)( [\w./:-]+)+$/);
  }
});

test("a checkout keeps its bytes under Git for Windows' settings", () => {
  const files = { "run.sh": "a\nb\n", "model.onnx": "\0a\nb\r\n" };
  const cwd = scratchFolder({
    ...files,
    ".gitattributes": readFileSync(join(packageRoot, ".gitattributes")),
  });
  for (const args of [["init"], ["add", "."], ["checkout-index", "--all", "--prefix=copy/"]]) {
    execFileSync("git", ["-c", "core.autocrlf=true", ...args], { cwd, stdio: "pipe" });
  }
  for (const [name, text] of Object.entries(files))
    expect(readFileSync(join(cwd, "copy", name), "utf8")).toBe(text);
});
