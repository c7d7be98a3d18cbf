// onnxruntime-node is not an ordinary dependency, because its install script downloads the CUDA provider on
// every Linux machine, card or not, and from outside the npm registry.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { peerDependencies } from "../../../package.json";
import { diagnoseWheelSupport } from "../../hardware/cuda-build";
import { explainNoOrtBuild, ORT_PACKAGE } from "../../onnx/runtime/library";
import { findOnnxLibrary } from "../../hardware/onnx-wheel";
import { findTensorFlow } from "../../hardware/tensorflow/locate";
import { proxySettings } from "../../session/network/proxy";
import { findPackage } from "../../session/packages";
import { wantsCuda } from "./card";
import { ensureOptional, type EnsureOptions } from "./optional";
import { replaceFolder, runTool, say } from "./tools";

const CUDA_PROVIDER = "bin/napi-v6/linux/x64/libonnxruntime_providers_cuda.so";

export async function ensureOnnx(options: EnsureOptions = {}): Promise<void> {
  const noBuild = explainNoOrtBuild();
  if (noBuild) return options.retry ? say(`Warning: ${noBuild}, so cells cannot import it.`) : undefined;
  // With pip it is an extra, and its provider comes with it.
  const fromPip = findOnnxLibrary();
  if (fromPip && "reason" in fromPip && options.retry) say(`Warning: ${fromPip.reason}. ${fromPip.remedy}`);
  if (fromPip) return;
  await ensureOptional(
    {
      name: "ONNX Runtime",
      consequence: `Cells cannot import ${ORT_PACKAGE}.`,
      isMissing: () => !findPackage(ORT_PACKAGE),
      install: installPackage,
    },
    options,
  );
  const folder = findPackage(ORT_PACKAGE);
  if (!folder || !wantsCuda(options) || (!options.cuda && lacksCudaLibraries())) return;
  await ensureOptional(
    {
      name: "ONNX Runtime's CUDA provider",
      consequence: "ONNX models will not run on cuda.",
      cuda: options.cuda,
      isMissing: () => !existsSync(join(folder, CUDA_PROVIDER)),
      install: () => installProvider(folder),
    },
    options,
  );
}

/** Its script reads the proxy from variables of its own, and those that the user has set come first. */
export function installProvider(folder: string): Promise<void> {
  const { httpProxy, httpsProxy, noProxy } = proxySettings();
  const env = {
    GLOBAL_AGENT_HTTPS_PROXY: httpsProxy || httpProxy || undefined,
    // There, a name covers the hosts under it only if it starts with a dot.
    GLOBAL_AGENT_NO_PROXY: noProxy.replace(/(?<=^|[\s,])\w[^\s,]*/g, "$&,.$&"),
    ...process.env,
    ONNXRUNTIME_NODE_INSTALL: "cuda12",
  };
  return runTool(process.execPath, [join(folder, "script", "install.js")], { env });
}

/** The provider uses TensorFlow's CUDA libraries, which set-up leaves out for a card that they do not support. */
function lacksCudaLibraries(): boolean {
  const found = findTensorFlow();
  return diagnoseWheelSupport() !== undefined && ("reason" in found || !found.cudaBuild);
}

async function installPackage(home: string): Promise<void> {
  const target = join(home, "npm");
  const partial = `${target}.partial`;
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-global", "--prefix", partial];
  rmSync(partial, { recursive: true, force: true });
  await runTool("npm", ["install", ...flags, `${ORT_PACKAGE}@${peerDependencies[ORT_PACKAGE]}`]);
  await replaceFolder(target, partial);
}
