// `!command` through cmd, `%npm`, and files with Windows' names and line ends.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/cli";
import { scratchFolder, writeFiles } from "../support/folders";
import { shareKernel } from "../support/shared-kernel";

const kernel = shareKernel();
const textOf = async (code: string) => (await kernel.run(code)).text.replaceAll("\r\n", "\n");

test("a command's output is in order, and its failure is a note", async () => {
  const text = await textOf("console.log(1)\n!echo 2\nconsole.log(3)\n!exit 4");
  expect(text).toBe("1\n2\n3\nNote: the command ended with status 4.\n");
});

test("a program prints and reads accents", async () => {
  expect(await textOf(`!node -p "'é€' + process.argv[1]" ü`)).toBe("é€ü\n");
});

test.each(["données", "a  b & echo c | d", 'say "hi" > x', "C:\\my folder\\", ""])(
  "the variable %j reaches a program as one word",
  async (value) => {
    writeFiles(kernel.cwd, { "show.js": "console.log(JSON.stringify(process.argv.slice(2)))" });
    const text = await textOf(`const word = ${JSON.stringify(value)};\n!node show.js {word} "<{word}"`);
    expect(JSON.parse(text)).toEqual([value, `<${value}`]);
  },
);

test("%npm installs beside the notebook, for the same cell to import", async () => {
  writeFiles(join(kernel.cwd, "..", "mon paquet"), {
    "package.json": JSON.stringify({ name: "tiny", version: "1.0.0" }),
    "index.js": "exports.n = 9",
  });
  const { value, stderr, text } = await kernel.run(
    '%npm install --offline --install-links "../mon paquet"\nimport { n } from "tiny"; n',
  );
  expect([value, stderr], text).toEqual(["9", ""]);
  expect(existsSync(join(kernel.cwd, "node_modules/tiny"))).toBe(true);
  expect((await kernel.run("%npm install --offline ./absent.tgz")).error.evalue).toMatch(/ended with status/);
});

test("a cell and an imported file may have CRLF, and an error names their lines", async () => {
  writeFiles(kernel.cwd, {
    "aidé moi.ts": 'export function fail(): never {\r\n  throw new Error("no");\r\n}\r\n',
  });
  const cell = ["%%time", "!echo one", 'import { fail } from "./aidé moi";', "fail();", ""].join("\r\n");
  expect(await textOf(cell)).toMatch(/^one\n[^]*aidé moi\.ts\D+2[^]*line 4\n/);
});

test("completion finds tfjs's types, which under Wine are on another drive than the notebook", async () => {
  await kernel.run('import * as tf from "@tensorflow/tfjs";');
  const { matches } = await kernel.request("complete_request", { code: "tf.matM", cursor_pos: 7 });
  expect(matches).toContain("matMul");
});

test("install writes a kernelspec under APPDATA, and uninstall removes it", async () => {
  const env = { APPDATA: scratchFolder(), JUPYTER_DATA_DIR: undefined };
  const spec = join(env.APPDATA, "jupyter/kernels/devicelab/kernel.json");
  expect(await cli(["install"], { env })).toMatchObject({ status: 0 });
  const { argv, env: settings } = JSON.parse(readFileSync(spec, "utf8"));
  expect([argv[0], argv[1], settings.DEVICELAB_INSTALLED_TENSORFLOW].map(existsSync)).toEqual([
    true,
    true,
    true,
  ]);
  await cli(["uninstall"], { env });
  expect(existsSync(spec)).toBe(false);
});
