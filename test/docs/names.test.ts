import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as devicelab from "../../kernel/api";
import { packageRoot } from "../../kernel/paths";
import { readPage } from "./blocks";

test("docs/api.md names every export", () => {
  const page = readPage("docs/api.md");
  const missing = Object.keys(devicelab).filter((name) => !new RegExp(`\`${name}[\`(]`).test(page));
  expect(missing).toEqual([]);
});

test("docs/profiling.md lists every finding, and no other", () => {
  const folder = "kernel/profile/findings";
  const rules = readdirSync(join(packageRoot, folder)).map((name) => readPage(`${folder}/${name}`));
  const ids = [...rules.join("").matchAll(/\bfinding\(\s*"([\w-]+)"/g)].map(([, id]) => id);
  const listed = [...readPage("docs/profiling.md").matchAll(/^\| `([\w-]+)`/gm)].map(([, id]) => id);
  expect(new Set(listed)).toEqual(new Set(ids));
});
