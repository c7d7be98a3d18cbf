import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { probe, probeSync } from "../../kernel/hardware/probe";
import { scratchFolder } from "../support/folders";

afterEach(() => vi.unstubAllEnvs());

/** Runs this script in each child, before its bundle. */
function preload(script: string) {
  vi.stubEnv(
    "NODE_OPTIONS",
    `--require ${JSON.stringify(join(scratchFolder({ "first.cjs": script }), "first.cjs"))}`,
  );
}

describe.each([probe, probeSync])("$name", (ask) => {
  test("gives the answer, whatever else the child prints", async () => {
    preload('console.log("noise"); require("fs").writeFileSync(2, "noise".repeat(1000));');
    expect(await ask("diagnostics", ["targets", "cpu"], 100)).toMatchObject({ answer: [{ name: "cpu" }] });
  });

  test("gives an error that the child throws", async () => {
    expect(await ask("diagnostics", ["targets", "cudda"], 100)).toMatchObject({
      failure: expect.stringMatching(/^failed: .*no device "cudda"/),
      thrown: expect.stringContaining("Did you mean cuda?"),
    });
  });

  test("takes a crash in the middle of an answer for a crash", async () => {
    preload('require("fs").writeSync(3, "{"); console.error("first\\nlast\\n"); process.exit(7);');
    expect(await ask("diagnostics", [], 100)).toEqual({
      failure: "crashed with exit status 7: last",
      log: "first\nlast",
    });
  });

  test("quotes the fatal message of an abort, not the stack trace after it", async () => {
    const log =
      "F0000 00:00:17.91 88 gpu.cc:219] no kernel image\n*** stack trace: ***\n  @ 0x7f07 (unknown)\n";
    preload(`require("fs").writeSync(2, ${JSON.stringify(log)}); process.exit(134);`);
    expect(await ask("diagnostics", [], 100)).toMatchObject({
      failure: "crashed with exit status 134: no kernel image",
    });
  });

  test("gives up on a child that hangs", async () => {
    preload("Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);");
    expect(await ask("diagnostics", [], 0.2)).toEqual({ failure: "gave no answer in 0.2 s" });
  });
});
