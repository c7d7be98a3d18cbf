// The code blocks of the manual. CONTRIBUTING.md explains their marks.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Lexer, walkTokens } from "marked";
import { packageRoot } from "../../kernel/paths";

export interface Block {
  /** Such as "docs/api.md:12". */
  place: string;
  /** Empty if the block names none. */
  language: string;
  /** What follows the language: "", "throws", "no-run" or "run-by=FILE". */
  mark: string;
  code: string;
}

export const PAGES = readdirSync(join(packageRoot, "docs"))
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`)
  .concat("README.md", "CONTRIBUTING.md");

export function readPage(page: string): string {
  return readFileSync(join(packageRoot, page), "utf8").replaceAll("\r\n", "\n");
}

export function readBlocks(page: string): Block[] {
  return findBlocks(page, readPage(page));
}

/** All that Markdown shows as a block of code: fenced or indented, also inside a list or a quote. */
export function findBlocks(page: string, text: string): Block[] {
  const blocks: Block[] = [];
  let line = 1;
  for (const top of Lexer.lex(text)) {
    void walkTokens([top], (token) => {
      if (token.type !== "code") return;
      const [language, ...mark] = (token.lang ?? "").split(/ +/);
      blocks.push({ place: `${page}:${line}`, language, mark: mark.join(" "), code: token.text });
    });
    line += top.raw.split("\n").length - 1;
  }
  return blocks;
}

export function isCell({ language, mark }: Block): boolean {
  return language === "ts" && (mark === "" || mark === "throws");
}

export function isProgram({ language, mark }: Block): boolean {
  return language === "js" && mark === "";
}
