// The real CUDA build, made to look like a 2.22 wheel, which does not record its CUDA targets.
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/cli";
import { scratchFolder } from "../support/folders";
import { startKernel } from "../support/kernel";
import { type StandIn, T4 } from "../support/nvidia";
import { standInEnv } from "./stand-in/env";

const whole = process.env.DEVICELAB_LIBTENSORFLOW!;
const RTX_50 = { ...T4, name: "Stand-in RTX 5090", computeCapability: "12.0" };
const LOADERS = ["cuModuleLoadData", "cuModuleLoadDataEx", "cuModuleLoadFatBinary"];
const refusing = (status: number | "abort") => Object.fromEntries(LOADERS.map((name) => [name, status]));
const INVALID_PTX = 218;

/** Returns the function that gives the environment of one user of that build, on a machine. */
function unknownBuild() {
  const site = scratchFolder({
    "tensorflow/python/platform/build_info.py": "build_info = OrderedDict([('is_cuda_build', True)])",
  });
  const libraries = readdirSync(join(whole, "tensorflow")).filter((name) => name.startsWith("lib"));
  for (const path of ["nvidia", ...libraries.map((name) => `tensorflow/${name}`)])
    symlinkSync(join(whole, path), join(site, path));
  mkdirSync(join(site, "tensorflow-2.21.0.dist-info"));
  const user = { DEVICELAB_LIBTENSORFLOW: site, XDG_CACHE_HOME: scratchFolder(), DEVICELAB_WEBGPU: "none" };
  return (standIn: StandIn) => ({ ...standInEnv(standIn), ...user });
}

/** What each cell printed, or its error. */
async function runCells(env: Record<string, string>, ...cells: string[]) {
  const kernel = await startKernel({ env });
  const results = await Promise.all(
    cells.map((code) => kernel.run(code, { content: { stop_on_error: false } })),
  );
  await kernel.stop();
  return results.map(({ text, error }) => error?.evalue ?? text);
}

const COMPUTE = `import * as tf from "@tensorflow/tfjs";
  const root = tf.fill([99], 9).sqrt().max();
  console.log(root.device, root.dataSync()[0]);`;

test("a build that computes on the card is offered, and tried again only on another kind of card", async () => {
  const on = unknownBuild();
  expect((await runCells(on({ cards: [T4, T4] }), "%device cuda:1", COMPUTE))[1]).toBe("cuda:1 3\n");
  expect(readdirSync(join(on({}).XDG_CACHE_HOME, "devicelab", "cuda-proofs"))).toHaveLength(1);
  // A second trial would fail on this driver.
  const failures = refusing(INVALID_PTX);
  expect((await runCells(on({ cards: [T4], failures }), "%device"))[0]).toMatch(/cuda:0 +Stand-in T4/);
  expect((await runCells(on({ cards: [RTX_50], failures }), "%device cuda"))[0]).toMatch(
    /cuda is not available: .* does not say which cards .* trial on Stand-in RTX 5090 .*\n.*conda-forge/,
  );
});

test("a build that aborts on the card costs only that device, and the failure is not remembered", async () => {
  const on = unknownBuild();
  const env = on({ cards: [T4], failures: refusing("abort") });
  const [refusal, , computed] = await runCells(env, "%device cuda", "%device gpu,sim", COMPUTE);
  expect(refusal).toMatch(/trial on Stand-in T4 crashed with SIGABRT.*\n.*setup --cuda/);
  expect(computed).toBe("sim:0 3\n");
  expect(readdirSync(env.XDG_CACHE_HOME)).toEqual([]);
});

test("set-up and doctor give the trial's failure", async () => {
  const env = unknownBuild()({ cards: [T4], failures: refusing(INVALID_PTX) });
  const doctor = await cli(["doctor"], { env });
  expect(doctor.stdout.replace(/\s+/g, " ")).toMatch(/BROKEN TensorFlow on CUDA .* trial on Stand-in T4/);
  const setup = await cli(["setup", "--no-jupyter"], { env });
  expect(setup.stderr).toMatch(/cuda will not be available: .* trial on Stand-in T4/);
});
