import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { shareKernel } from "../../support/shared-kernel";
import { posixTest } from "../../support/posix";

const kernel = shareKernel();
const textOf = async (code: string) => (await kernel.run(code)).text;

test.each([
  ["%devcie cpu", "Did you mean %device?"],
  ["%%profiel\n1", "Did you mean %%profile?"],
  ["%pip install x", "Did you mean %npm install?"],
  ["% lsmagic", "with no space"],
  ["%%lsmagic", "write %lsmagic"],
  ["%lsmagic --all", "no option --all"],
  ["1;\n%%time\n2", "first line"],
  ["%npm", "needs a command"],
])("%j is a UsageError", async (code, advice) => {
  expect((await kernel.run(code)).error).toMatchObject({
    ename: "UsageError",
    evalue: expect.stringContaining(advice),
  });
});

test("a mistaken magic stops its cell before any of it runs, and names its line", async () => {
  expect(await textOf("console.log('ran');\n%nonsense")).toMatch(/^UsageError.*\n.*line 2\n/);
});

test("%lsmagic lists and %name? explains", async () => {
  expect(await textOf("%lsmagic")).toMatch(/%device, %%device[^]*%npm +Install/);
  expect(await textOf("%npm?")).toContain("%npm install PACKAGE");
});

test("code under magics keeps its declarations, value, lines and await", async () => {
  await kernel.run("%time const a = await Promise.resolve(6) // six");
  expect((await kernel.run("// week 3\n\n%%time\n%%time\nconst b: number = 7;\n{ n: a * b }")).value).toBe(
    "{ n: 42 }",
  );
  expect(await textOf("%%time\n\nnull.x")).toMatch(/line 3\n {4}null.x/);
  expect(await textOf("const c = 1\n%time a +* b")).toMatch(/line 2\n {4}%time a \+\* b\n {13}\^/);
});

posixTest("a shell command's output is in order, and its failure is a note", async () => {
  const { status, text } = await kernel.run("console.log(1)\n!echo 2 // two\nconsole.log(3)\n!exit 4");
  expect([status, text]).toEqual(["ok", "1\n2\n3\nNote: the command ended with status 4.\n"]);
});

posixTest("a variable in a command stays text", async () => {
  await kernel.run("const file = 'a  b; $(echo c) \"d\"'");
  expect(await textOf("!printf '%s|' {file} \"<{file}>\" '{file}' {other}")).toBe(
    'a  b; $(echo c) "d"|<a  b; $(echo c) "d">|{file}|{other}|',
  );
});

test("! before a name in scope is TypeScript", async () => {
  await kernel.run("const date = 0");
  expect(await textOf("!date")).toBe("true\n");
});

posixTest("%npm installs beside the notebook, for the same cell to import", async () => {
  const source = join(kernel.cwd, "..", "tiny");
  mkdirSync(source);
  writeFileSync(
    join(source, "package.json"),
    JSON.stringify({ name: "tiny", version: "1.0.0", main: "t.js" }),
  );
  writeFileSync(join(source, "t.js"), "exports.n = 9");
  writeFileSync(join(kernel.cwd, "..", "package.json"), "{}");
  execFileSync("tar", ["-czf", "tiny.tgz", "tiny"], { cwd: join(source, "..") });
  const { value, stderr } = await kernel.run(
    '%npm install --offline ../tiny.tgz\nimport { n } from "tiny"; n',
  );
  expect([value, stderr, existsSync(join(kernel.cwd, "node_modules/tiny"))]).toEqual(["9", "", true]);
  expect((await kernel.run("%npm install --offline ./absent.tgz")).error.evalue).toMatch(
    /^npm install .* ended with status/,
  );
});

posixTest("a command takes any name that a variable can have", async () => {
  const { text } = await kernel.run(
    'const données = "abc", $dir = "def";\n!echo {données} "{$dir}" {données}',
  );
  expect(text).toBe("abc def abc\n");
});
