// The real parts: what `devicelab setup --cuda` installs, TensorFlow's headers, and ONNX Runtime's CUDA provider.

import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { CUDA_WHEELS } from "../../../kernel/cli/setup/cuda";
import { installWheels, unpackWheels, VERSION } from "../../../kernel/cli/setup/tensorflow";
import { peerDependencies } from "../../../package.json";

export type Downloads = Awaited<ReturnType<typeof download>>;

/** Keeps one folder of a wheel. */
async function takeFromWheel(cache: string, requirement: string, part: string) {
  const [folder, unpacked] = [join(cache, requirement.replace("==", "-")), join(cache, "unpacked")];
  if (existsSync(folder)) return folder;
  rmSync(unpacked, { recursive: true, force: true });
  await unpackWheels(cache, [requirement], unpacked);
  renameSync(join(unpacked, part), folder);
  rmSync(unpacked, { recursive: true });
  return folder;
}

/** Another release beside the same libraries. Its cuDNN will be hollow, and claims the version that it asks for. */
async function addRelease(cache: string, version: string) {
  const [site, unpacked] = [join(cache, `tensorflow-${version}`), join(cache, "unpacked")];
  if (existsSync(site)) return site;
  console.error(`Downloading TensorFlow ${version}'s CUDA build, about 600 MB, into ${cache}`);
  rmSync(unpacked, { recursive: true, force: true });
  await unpackWheels(cache, [`tensorflow==${version}`], unpacked);
  symlinkSync(join(cache, "tensorflow", "nvidia"), join(unpacked, "nvidia"));
  const metadata = readFileSync(join(unpacked, `tensorflow-${version}.dist-info`, "METADATA"), "utf8");
  mkdirSync(join(unpacked, `nvidia_cudnn_cu12-${/nvidia-cudnn.*>=([\d.]+)/.exec(metadata)![1]}.dist-info`));
  renameSync(unpacked, site);
  return site;
}

export async function download(cache: string, version: string) {
  mkdirSync(cache, { recursive: true });
  const site = join(cache, "tensorflow");
  if (!existsSync(site)) {
    console.error(`Downloading TensorFlow's CUDA build and NVIDIA's libraries, about 3 GB, into ${cache}`);
    await installWheels(cache, "tensorflow", CUDA_WHEELS);
  }
  // The npm package's own download of the provider is from no registry of ours.
  const onnx = `onnxruntime-gpu==${peerDependencies["onnxruntime-node"]}`;
  const onnxProviders = await takeFromWheel(cache, onnx, "onnxruntime/capi");
  if (version !== VERSION) {
    const other = await addRelease(cache, version);
    return { site: other, headers: join(other, "tensorflow", "include"), onnxProviders };
  }
  // Set-up leaves the headers out.
  const headers = await takeFromWheel(cache, `tensorflow-cpu==${VERSION}`, "tensorflow/include");
  return { site, headers, onnxProviders };
}
