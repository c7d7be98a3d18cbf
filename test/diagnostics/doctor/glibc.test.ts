// A Linux that is older than the one Dawn was built on, as a cluster's often is.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { DAWN_NEEDS } from "../../../kernel/hardware/webgpu/glibc";
import { packageRoot } from "../../../kernel/paths";
import { scratchFolder } from "../../support/folders";
import { canStandIn } from "../../support/nvidia";

const webgpu = vi.hoisted(() => ({ folder: "" }));
vi.mock("../../../kernel/session/packages", () => ({ findPackage: () => webgpu.folder }));

test.runIf(canStandIn).each([
  ["libc.so.6", "GLIBC_2.99"],
  ["libstdc++.so.6", "GLIBCXX_3.4.99"],
])("where %s lacks %s, WebGPU is absent, not broken, and the reason names it", async (library, version) => {
  const cwd = (webgpu.folder = scratchFolder({
    "index.js": 'require("./dawn.node")',
    "later.map": `${version} { later; };`,
    "later.c": "void later(void) {}",
    "dawn.c": "void later(void); void use(void) { later(); }",
  }));
  const link = (...args: string[]) => execFileSync("cc", ["-shared", "-fPIC", "-nostdlib", ...args], { cwd });
  link("-o", "later.so", `-Wl,-soname,${library},--version-script,later.map`, "later.c");
  link("-o", "dawn.node", "dawn.c", "./later.so");
  vi.resetModules();
  const { checkWebGpu } = await import("../../../kernel/diagnostics/checks/webgpu");
  const result = checkWebGpu();
  expect(result).toMatchObject({ state: "absent", remedy: expect.stringContaining("container") });
  expect(result.detail).toMatch(/webgpu needs glibc 2\.3\d/);
  expect(result.detail).toContain(`${library} is older`);
});

test.each(["x64", "arm64"] as const)("the minimum on %s is the one that Dawn's binary declares", (arch) => {
  const binary = readFileSync(
    join(packageRoot, `node_modules/webgpu/dist/linux-${arch}.dawn.node`),
    "latin1",
  );
  const newest = (pattern: RegExp) =>
    binary.match(pattern)!.sort((a, b) => b.localeCompare(a, "en", { numeric: true }))[0];
  expect(DAWN_NEEDS[arch]).toMatchObject({
    glibc: newest(/(?<=GLIBC_)[\d.]+/g),
    glibcxx: newest(/(?<=GLIBCXX_)[\d.]+/g),
  });
});
