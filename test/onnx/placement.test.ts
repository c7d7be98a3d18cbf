import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { startKernel } from "../support/kernel";
import { denseModel } from "../support/onnx";
import { hasWebGpu, webGpuEnv } from "../support/webgpu";
import { scratchFolder } from "../support/folders";
import { posixTest } from "../support/posix";

// Modules remember what they found, so each test has its own.
beforeEach(() => void vi.resetModules());
afterEach(() => {
  vi.unstubAllEnvs();
  vi.doUnmock("../../kernel/session/packages");
  vi.doUnmock("../../kernel/devices");
  vi.doUnmock("../../kernel/onnx/providers");
  vi.doUnmock("../../kernel/hardware/nvidia");
});

test("without the optional package, importing it says how to add it", async () => {
  vi.doMock("../../kernel/session/packages", () => ({ findPackage: () => undefined }));
  const { ortModule } = await import("../../kernel/onnx");
  expect(ortModule).toThrow(/onnxruntime-node is optional.*npx devicelab setup/);
});

test("a package that does not load is named, with its folder", async () => {
  const folder = scratchFolder({ "package.json": "{}", "index.js": "throw new Error('no binding')" });
  vi.doMock("../../kernel/session/packages", () => ({ findPackage: () => folder }));
  const { ortModule } = await import("../../kernel/onnx");
  expect(ortModule).toThrow(/did not load.*no binding\nDelete /);
  expect(ortModule).toThrow(`Delete ${folder}`);
});

posixTest("cuda:N becomes the provider's deviceId, unless the session gives one", async () => {
  vi.doMock("../../kernel/onnx/providers", () => ({ prepareCudaProvider: () => undefined }));
  vi.doMock("../../kernel/hardware/nvidia", () => ({ surveyNvidia: () => ({ cards: [{}, {}] }) }));
  const { placeOn, placeWith } = await import("../../kernel/onnx/placement");
  const second = { device: "cuda:1", kind: "hardware", providers: [{ name: "cuda", deviceId: 1 }] };
  expect(await placeOn("cuda:1")).toEqual(second);
  expect(await placeWith(["cuda"], "cuda:1")).toEqual(second);
  expect(await placeWith([{ name: "cuda", deviceId: 1 }], "cuda:0")).toEqual(second);
  expect(await placeWith(["cuda", "cpu"], "sim:1")).toMatchObject({
    device: "cuda:0",
    providers: [{}, "cpu"],
  });
  await expect(placeWith([{ name: "cuda", deviceId: 2 }], "cpu")).rejects.toThrow(/the last is cuda:1/);
});

test.runIf(process.platform === "linux")(
  "on webgpu with no working provider, nodes fall back and a note says so once",
  async () => {
    vi.stubEnv("VK_ICD_FILENAMES", "/dev/null");
    vi.doMock("../../kernel/devices", () => ({ currentDevice: () => "webgpu" }));
    const display = vi.fn();
    (await import("../../kernel/session/output")).connectOutput({ display, clear() {} });
    const { InferenceSession, Tensor } = (await import("../../kernel/onnx")).ortModule();
    const { record } = await import("./record");
    const session = await InferenceSession.create(denseModel);
    const seen = await record(() => session.run({ x: new Tensor(new Float32Array(64), [1, 64]) }));
    const fellBack = { device: "webgpu", fallback: "cpu" };
    expect(seen).toMatchObject({ ops: [fellBack, fellBack], transfers: [] });
    expect(display.mock.calls).toMatchObject([
      [{ "text/plain": expect.stringMatching(/On webgpu.*run on the CPU/) }, {}],
    ]);
  },
);

test.runIf(hasWebGpu)("ONNX Runtime's WebGPU provider is used where it works", async ({ onTestFinished }) => {
  const cwd = scratchFolder({ "dense.onnx": denseModel });
  const kernel = await startKernel({ cwd, env: webGpuEnv() });
  onTestFinished(kernel.stop);
  const { text } = await kernel.run(`
    import * as ort from "onnxruntime-node";
    import { profile } from "devicelab";
    const session = await ort.InferenceSession.create("dense.onnx", { executionProviders: ["webgpu"] });
    const x = new ort.Tensor(new Float32Array(128).fill(1), [2, 64]);
    const { ops, transfers } = await profile(() => session.run({ x }));
    const { y } = await session.run({ x });
    console.log(ops.map((op) => op.name + " " + op.device).sort().join(), transfers.h2d.bytes, Number(y.data[0]).toFixed(3));`);
  expect(text).toContain("MatMul webgpu,Softmax webgpu 512 0.100");
});
