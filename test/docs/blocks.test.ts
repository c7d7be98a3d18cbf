import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../kernel/paths";
import { type Block, findBlocks, isCell, isProgram, PAGES, readBlocks, readPage } from "./blocks";

function isAccountedFor(page: string, block: Block) {
  if (isCell(block) || isProgram(block) || block.mark === "no-run") return true;
  const [, file] = /^run-by=(test\/.*\.(?:test|check)\.ts)$/.exec(block.mark) ?? [];
  if (!file || !existsSync(join(packageRoot, file))) return false;
  const source = readPage(file);
  return source.includes("readBlocks") && source.includes(`"${page}"`);
}

const unaccounted = (page: string, blocks: Block[]) =>
  blocks.filter((block) => !isAccountedFor(page, block)).map(({ place }) => place);

test("every code block is run by a test, or marked no-run", () => {
  const places = PAGES.flatMap((page) => unaccounted(page, readBlocks(page)));
  expect(places, "CONTRIBUTING.md lists the marks").toEqual([]);
});

test.each([
  "```sh\nls\n```",
  "```\nls\n```",
  "~~~yaml\na: 1\n~~~",
  "    ls",
  "- Run:\n\n  ```sh\n  ls\n  ```",
  "> ```sh\n> ls\n> ```",
  "```ts norun\n1\n```",
  "```sh throws\nls\n```",
  "```sh run-by=test/missing.test.ts\nls\n```",
  "```sh run-by=test/docs/magics.test.ts\nls\n```",
])("a block that nothing runs is reported: %j", (block) => {
  expect(unaccounted("page.md", findBlocks("page.md", `# Title\n\n${block}\n`))).toEqual(["page.md:3"]);
});
