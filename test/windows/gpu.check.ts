// A machine with an NVIDIA card. The driver is an imitation, and Dawn's adapter computes nothing.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { findPackage } from "../../kernel/session/packages";
import { cli } from "../support/cli";
import { scratchFolder } from "../support/folders";
import { startKernel } from "../support/kernel";
import { underWine } from "./support";

/** The real Dawn for Windows, with its null backend under a card's name. */
const DAWN = `
const dawn = await import(${JSON.stringify(pathToFileURL(join(findPackage("webgpu")!, "index.js")).href)});
export const { globals } = dawn;
export function create(flags) {
  const gpu = dawn.create([...flags, "backend=null"]);
  const info = { vendor: "nvidia", architecture: "turing", device: "stand-in-t4", description: "" };
  return { requestAdapter: async () => Object.defineProperty(await gpu.requestAdapter(), "info", { value: info }) };
}`;

describe.runIf(underWine)("with an NVIDIA card", () => {
  test("gpu takes WebGPU, and cuda leads to WSL 2", async () => {
    const home = scratchFolder({
      "npm/node_modules/webgpu/package.json": '{ "type": "module" }',
      "npm/node_modules/webgpu/index.js": DAWN,
    });
    const PATH = `${process.env.STAND_IN_DRIVER};${process.env.PATH}`;
    const kernel = await startKernel({ env: { PATH, DEVICELAB_HOME: home } });
    onTestFinished(kernel.stop);
    expect((await kernel.run("%device cuda")).error.evalue).toMatch(
      /does not run on Windows itself, and needs WSL 2\.\nUse %device gpu/,
    );
    expect((await kernel.run("%device gpu")).text).toMatch(/Using webgpu.*stand in t4/);
  });

  test("doctor finds no fault, and says what CUDA needs", async () => {
    const { status, stdout } = await cli(["doctor"], {
      env: { PATH: `${process.env.STAND_IN_DRIVER};${process.env.PATH}` },
    });
    expect(stdout).toMatch(/ok +TensorFlow [^]*none +TensorFlow on CUDA[^]*?WSL\s+2[^]*ok +ONNX Runtime/);
    expect(status, stdout).toBe(0);
  });
});

test.runIf(underWine)("with no card, cuda names WSL 2, and gpu gives way to the next choice", async () => {
  const kernel = await startKernel();
  onTestFinished(kernel.stop);
  expect((await kernel.run("%device cuda")).error.evalue).toMatch(/no NVIDIA card was found[^]*WSL 2/);
  expect((await kernel.run("%device gpu,sim")).text).toMatch(/Using sim:0/);
});
