import { expect, test } from "vitest";
import { labs } from "../course/course";
import { useLanguage } from "./support";

const { errors } = useLanguage();

test.for(labs)("$name has no type errors, solved or not", async ({ cells, solutions }) => {
  const sources = cells.flatMap(({ id, code }) => [code, solutions.get(id) ?? []].flat());
  expect(sources.length).toBeGreaterThan(0);
  expect(await errors(...sources)).toBe("");
});
