// test/package/ installs the wheel for this machine. These check what it cannot: the other platforms, and what is kept in step.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { JUPYTERLAB } from "../../kernel/hardware/jupyter";
import { packageRoot } from "../../kernel/paths";
import { peerDependencies } from "../../package.json";
import { listFiles, listPackages } from "../../scripts/wheel/packages";
import { findTarget, TARGETS } from "../../scripts/wheel/platforms";

const read = (file: string) => readFileSync(join(packageRoot, file), "utf8");

test.each(Object.entries(TARGETS))("the wheel for %s has its own binaries and no others", (name, target) => {
  const binaries = [...listPackages(target).keys()].filter((folder) => /@(esbuild|koromix)/.test(folder));
  expect(binaries.sort()).toEqual([`node_modules/@esbuild/${name}`, `node_modules/@koromix/koffi-${name}`]);
  const addonsOf = (name: string) =>
    listFiles(join(packageRoot, "node_modules", name), name, target).filter((file) =>
      /\.(node|so|dylib)/.test(file),
    );
  const [addon, ...others] = addonsOf("zeromq");
  expect(others).toEqual([]);
  // zeromq loads only what its manifest lists.
  const listed = Object.values<string>(JSON.parse(read("node_modules/zeromq/build/manifest.json")));
  expect(listed.map((path) => `build/${path.replaceAll("\\", "/")}`)).toContain(addon);
  expect(addonsOf("webgpu")).toHaveLength(name === "win32-arm64" ? 0 : 1);
  expect(addonsOf("onnxruntime-node")).toHaveLength(name === "darwin-x64" ? 0 : 1);
});

test("an unknown platform is refused, with the known ones", () => {
  expect(() => findTarget("linux")).toThrow(/no wheel for linux.*linux-x64/);
});

test("the extras ask for what set-up does", () => {
  const project = read("pyproject.toml");
  expect(project).toContain(`lab = ["${JUPYTERLAB}"]`);
  const versions = project.match(/(?<=onnxruntime(-gpu)?==)[\d.]+/g);
  expect(new Set(versions)).toEqual(new Set([peerDependencies["onnxruntime-node"]]));
});

test("no message tells a user of the wheel to run npx, which would fetch a stranger's package", () => {
  const sources = readdirSync(join(packageRoot, "kernel"), { recursive: true, encoding: "utf8" });
  const naming = sources.filter(
    (file) => file.endsWith(".ts") && read(`kernel/${file}`).includes("npx devicelab"),
  );
  expect(naming).toEqual([join("session", "installation.ts")]);
});
