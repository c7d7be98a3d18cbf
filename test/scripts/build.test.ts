import { spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { packageRoot } from "../../kernel/paths";
import { runStep } from "../../scripts/build/step.mjs";
import { packagesAreInstalled } from "../../scripts/installed.mjs";
import { scratchFolder, writeFiles } from "../support/folders";

const read = (file: string) => readFileSync(join(packageRoot, file), "utf8");

test("a step runs again after a change, a lost output or a failure, and not otherwise", async () => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  const root = scratchFolder({ "src/a.ts": "1" });
  const run = vi.fn(async () => {
    writeFiles(root, { "dist/out": "" });
    return [
      "src/a.ts",
      "node_modules/@s/p/x.js",
      "node_modules/@s/p/y.js",
      "node_modules/a/node_modules/b/z.js",
    ];
  });
  const build = () => runStep(root, { name: "one", inputs: ["src"], outputs: ["dist/out"], run });
  await build();
  expect(await build()).toEqual(["node_modules/@s/p", "node_modules/a/node_modules/b"]);
  expect(run).toHaveBeenCalledTimes(1);

  rmSync(join(root, "dist/out"));
  await build();
  writeFiles(root, { "src/a.ts": "2" });
  run.mockRejectedValueOnce(new Error("broken"));
  await expect(build()).rejects.toThrow("broken");
  writeFiles(root, { "src/a.ts": "1" });
  await build();
  expect(run).toHaveBeenCalledTimes(4);
});

test("packages count as installed only when each that is needed is there at its version", () => {
  const lock = (packages: object) => JSON.stringify({ packages });
  const root = scratchFolder({
    "package-lock.json": lock({
      "": {},
      "node_modules/a": { version: "2" },
      "node_modules/mac": { optional: true },
    }),
    "node_modules/a/package.json": "{}",
  });
  const record = (version: string) =>
    writeFiles(root, { "node_modules/.package-lock.json": lock({ "node_modules/a": { version } }) });
  expect(packagesAreInstalled(root)).toBe(false);
  record("1");
  expect(packagesAreInstalled(root)).toBe(false);
  record("2");
  expect(packagesAreInstalled(root)).toBe(true);
  rmSync(join(root, "node_modules/a"), { recursive: true });
  expect(packagesAreInstalled(root)).toBe(false);
});

// package.json overrides the versions of ESLint's cache that would need Node 22.
test("npm ci warns of no engine", () => {
  const cwd = scratchFolder(
    Object.fromEntries(["package.json", "package-lock.json"].map((file) => [file, read(file)])),
  );
  const { status, stderr } = spawnSync("npm ci --dry-run --offline --ignore-scripts --engine-strict", {
    cwd,
    shell: true,
    encoding: "utf8",
  });
  expect(status, stderr).toBe(0);
});

test("the lock file names no registry", () => {
  expect(read("package-lock.json")).not.toContain('"resolved"');
});

test("the licence of each bundled package ships", () => {
  const notices = read("dist/THIRD-PARTY-LICENSES.txt");
  for (const name of ["commander", "@tensorflow/tfjs-node-gpu"]) expect(notices).toContain(`\n${name} `);
  expect(notices).toContain("Apache License");
  expect(notices).not.toContain("holds no licence text");
});

test.each(["runner", "supervisor", "language", "tfjs"])(
  "V8 can keep %s.cjs at a byte a character",
  (name) => {
    expect(/[\u0100-\uffff]/.exec(read(`dist/${name}.cjs`))?.[0]).toBeUndefined();
  },
);
