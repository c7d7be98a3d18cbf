import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../kernel/paths";

const pages = ["docs", "notebooks", "examples"]
  .flatMap((folder) =>
    readdirSync(join(packageRoot, folder), { recursive: true }).map((name) => join(folder, String(name))),
  )
  .filter((page) => /\.(md|ipynb)$/.test(page) && !page.includes(".ipynb_checkpoints"))
  .concat("README.md", "CONTRIBUTING.md");

/** A page's Markdown, or that of a notebook's text cells, without blocks of code. */
function readProse(page: string) {
  const text = readFileSync(join(packageRoot, page), "utf8");
  const markdown = page.endsWith(".md")
    ? text
    : JSON.parse(text)
        .cells.filter((cell) => cell.cell_type === "markdown")
        .map((cell) => [cell.source].flat().join(""))
        .join("\n\n");
  return markdown.replace(/^ *```[^]*?^ *```/gm, "");
}

function findLinks(page: string) {
  const prose = readProse(page).replace(/`[^`\n]*`/g, "");
  return [...prose.matchAll(/(?:\]\(|<img src=")([^)"\s]+)[)"]/g)]
    .map(([, link]) => link)
    .filter((link) => !/^\w+:/.test(link));
}

/** As GitHub names them. */
function findAnchors(page: string) {
  return [...readProse(page).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );
}

function resolves(page: string, link: string) {
  const [path, anchor] = link.split("#");
  const target = path ? join(dirname(page), path) : page;
  return existsSync(join(packageRoot, target)) && (!anchor || findAnchors(target).includes(anchor));
}

test("every relative link leads to a file, and every anchor to a heading", () => {
  const broken = pages.flatMap((page) =>
    findLinks(page)
      .filter((link) => !resolves(page, link))
      .map((link) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("the README links to every page of the manual", () => {
  const manual = readdirSync(join(packageRoot, "docs")).filter((name) => name.endsWith(".md"));
  expect(findLinks("README.md")).toEqual(expect.arrayContaining(manual.map((name) => `docs/${name}`)));
});
