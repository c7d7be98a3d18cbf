import { expect, test } from "vitest";
import { joinCards } from "../../kernel/shared/profile/labels";
import { joinRepeats } from "../../kernel/shared/profile/repeats";

const layer = (name: string, backwardFlops = 20) => ({
  ...{ name, calls: 1, parameters: 5, forwardFlops: 10, backwardFlops },
  ...{ forwardMs: 2, activationBytes: 8 },
});
const namesOf = (rows: { name: string }[]) => rows.map(({ name }) => name);

test("the copies of a layer share a row, which adds them up", () => {
  const blocks = [0, 1, 2].flatMap((at) => [layer(`blocks.${at}.attention`), layer(`blocks.${at}.mlp`)]);
  const rows = joinRepeats([layer("tokens"), ...blocks, layer("head")]);
  expect(namesOf(rows)).toEqual(["tokens", "blocks.0-2.attention", "blocks.0-2.mlp", "head"]);
  expect(rows[2]).toEqual({
    ...{ name: "blocks.0-2.mlp", calls: 3, parameters: 15, forwardFlops: 30, backwardFlops: 60 },
    ...{ forwardMs: 6, activationBytes: 24 },
  });
});

test("a layer that does other work, or is not the next in number, keeps its row", () => {
  const frozen = [0, 1, 2, 3, 4].map((at) => layer(`blocks.${at}`, at === 2 ? 10 : 20));
  expect(namesOf(joinRepeats(frozen))).toEqual(["blocks.0-1", "blocks.2", "blocks.3-4"]);
  const names = ["Dense1", "Dense2", "net.0", "net.2", "other.3", "drop.05", "drop.06"];
  expect(namesOf(joinRepeats(names.map((name) => layer(name))))).toEqual(names);
});

test("consecutive cards share a name, also with the groups that they are in", () => {
  const join = (...names: string[]) => namesOf(joinCards(names.map((name) => ({ name }))));
  const many = Array.from({ length: 64 }, (_, at) => [`meta:t4:${at}`, `meta:a100:${at}`]).flat();
  expect(join("cpu", ...many)).toEqual(["cpu", "meta:t4:0-63", "meta:a100:0-63"]);
  expect(join("meta:t4:0", "meta:t4:0-7", "meta:t4:0-15", "meta:t4:20")).toEqual([
    "meta:t4:0-15",
    "meta:t4:20",
  ]);
  expect(join("sim:1", "cpu", "sim:0", "sim:t4:0-1")).toEqual(["sim:1", "cpu", "sim:0", "sim:t4:0-1"]);
});
