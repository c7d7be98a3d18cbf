import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { codePointOfOffset, offsetOfCodePoint } from "../../kernel/language/code-points";
import { useLanguage } from "./support";

const { language, run, complete, matches, inspect } = useLanguage();

beforeAll(() => {
  run("/** Doubles a number. */\nfunction twice(n: number) { return n * 2; }");
  run("const settings = { epochs: 3, epsilon: 0.1, 𝑥axis: 'loss' };");
});

describe("code completes", () => {
  test("by the types of earlier cells, with each match's kind", async () => {
    expect(await complete("settings.epo")).toEqual({
      status: "ok",
      matches: ["epochs"],
      cursor_start: 9,
      cursor_end: 12,
      metadata: { _jupyter_types_experimental: [{ text: "epochs", type: "property", start: 9, end: 12 }] },
    });
  });

  test.each([
    ["twi", ["twice"]],
    ["twice(1).toFi", ["toFixed"]],
    ["settings.EPO", ["epochs"]],
    ["console.log(settings.eps‸, 1)", ["epsilon"]],
    ["const here = { fresh: 1 };\nhere.", ["fresh"]],
    ["`${settings.epo‸}`", ["epochs"]],
    ["%%time\nsettings.epo", ["epochs"]],
    ["%timeit -n 2 twice(1)\n%timeit -n 2 settings.epo", ["epochs"]],
    ["%time twi", ["twice"]],
    ['import {} from "devicel‸"', ["devicelab"]],
    ['import * as tf from "@tensorflow/tfjs-n', ["@tensorflow/tfjs-node"]],
    ['import fs from "node:fs/p', ["node:fs/promises"]],
    ['x.to("we', ["webgpu"]],
    ["useDevice('gpu,we‸')", ["webgpu"]],
    ["// settings.epo", []],
    ["'settings.epo‸'", []],
    ["!ls twi", []],
  ])("%j", async (marked, expected) => expect(await matches(marked)).toEqual(expected));

  test("at a cursor that counts code points", async () => {
    expect(await complete("'😀😀'; settings.𝑥a‸; 1")).toMatchObject({
      matches: ["𝑥axis"],
      cursor_start: 15,
      cursor_end: 17,
    });
  });

  test("at the end, when the cursor is missing or beyond it", async () => {
    for (const cursor of [undefined, 99])
      expect((await language.complete("twi", cursor)).matches).toEqual(["twice"]);
  });

  test("code points and offsets convert both ways", () => {
    const property = fc.property(
      fc.string({ unit: "binary" }),
      fc.string({ unit: "binary" }),
      (head, tail) => {
        const position = Array.from(head).length;
        expect(offsetOfCodePoint(head + tail, position)).toBe(head.length);
        expect(codePointOfOffset(head + tail, head.length)).toBe(position);
      },
    );
    fc.assert(property, { seed: 1 });
  });
});

describe("magics complete", () => {
  test.each([
    ["%typ", ["%typecheck"]],
    ["const a = 1;\n  %%prof", ["%%profile"]],
    ["%typecheck ", ["warn", "strict", "off"]],
    ["%device WEB", ["webgpu"]],
    ["%device gpu,web", ["webgpu"]],
    ["%device gpu, web", ["webgpu"]],
    ["%%device sy", []],
    ["%device sync o", ["on", "off"]],
    ["%%device sim --sy", ["--sync"]],
    ["%%profile --comp", ["--compare"]],
    ["%%profile --compare cpu,web‸\n1", ["webgpu"]],
    ["%%profile --compare=web", ["webgpu"]],
    ["%estimate --optimizer mom", ["momentum"]],
    ["%%profile --trace ", []],
    ["%timeit -", ["-n", "-r", "-o", "-q"]],
    ["%estimate sett", ["settings"]],
    ["%nosuch ", []],
  ])("%j", async (marked, expected) => expect(await matches(marked)).toEqual(expected));

  test("a name replaces its percent signs too, and a list only its last item", async () => {
    expect(await complete("%%prof")).toMatchObject({ cursor_start: 0, cursor_end: 6 });
    expect(await complete("%device gpu,si")).toMatchObject({ cursor_start: 12, cursor_end: 14 });
  });

  test("a magic that takes code offers its own words first", async () => {
    expect((await matches("%profile o")).slice(0, 2)).toEqual(["on", "off"]);
  });

  test("not inside a template", async () => {
    expect(await matches("`a\n%typ‸`")).toEqual([]);
  });
});

describe("inspection", () => {
  const TWICE = "function twice(n: number): number\n\nDoubles a number.";

  test.each([
    "twice",
    "'😀'; tw‸ice(1)",
    "twice(",
    "twice(‸)",
    "twice(1 + ‸2)",
    "twice(1)",
    "%time twice‸(1)",
  ])("%j describes the function", async (marked) => expect(await inspect(marked)).toBe(TWICE));

  test("a magic's line gives its help", async () => {
    expect(await inspect("%typecheck str")).toContain("%typecheck strict");
  });

  test("an interface lists its members", async () => {
    run("interface Point { x: number; y: number }");
    expect(await inspect("Point")).toBe("interface Point\n\nMembers: x, y");
  });

  test("an unknown name is not found", async () => {
    expect(await language.inspect("nothing", 3)).toEqual({
      status: "ok",
      found: false,
      data: {},
      metadata: {},
    });
  });

  test.each(["twice?", "?twice", " twice ?? // what?\n", "// help\r\ntwice?"])("%j is help", async (code) => {
    expect(await language.help(code)).toEqual({ "text/plain": TWICE });
  });

  test("help on a misspelt name suggests the nearest", async () => {
    expect((await language.help("settings.epocs?"))["text/plain"]).toContain("Did you mean settings.epochs?");
  });

  test.each(["twice ? 1 : 2", "twice?\n1 : 2", "twice?.name", "%time?", "// twice?", "'twice?'"])(
    "%j is not help",
    (code) => expect(language.help(code)).toBeUndefined(),
  );
});
