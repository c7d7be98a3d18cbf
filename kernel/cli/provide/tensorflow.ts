// Takes TensorFlow's native library from its PyPI wheel. None of the wheel's Python is ever run.
import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { entriesOf, findUnder } from "../../engines/tensorflow/layouts";
import { findTensorFlow, type FoundTensorFlow } from "../../engines/tensorflow/locate";
import { ExplainedError } from "../../host/errors";
import { wantsCuda } from "./card";
import { pipOrConda } from "./conda";
import { provideOptional, type ProvideOptions } from "./optional";
import { pipInstall } from "./pip";
import { say } from "./tools";

const VERSION = "2.21.0";
/** Any that the release has a wheel for, so that the user's Python may be older or newer. */
const WHEEL_PYTHON = "3.12";
const CPU_WHEELS: Record<string, string | undefined> = {
  "linux-x64": "tensorflow-cpu",
  "linux-arm64": "tensorflow",
  "darwin-arm64": "tensorflow",
};
const WITHOUT = "Tensors will run on plain JavaScript, which is far slower and no fair baseline.";
const CHOSEN_LACKS_CUDA =
  "Warning: DEVICELAB_LIBTENSORFLOW names a TensorFlow without CUDA's libraries. Unset it, and set-up adds them.";

export async function provideTensorFlow(options: ProvideOptions = {}): Promise<void> {
  const found = findTensorFlow();
  const platform = `${process.platform}-${process.arch}`;
  const cpuWheel = CPU_WHEELS[platform];
  if (process.env.DEVICELAB_LIBTENSORFLOW || !cpuWheel) {
    if (!("reason" in found)) {
      if (wantsCuda(options) && !servesCuda(found)) say(CHOSEN_LACKS_CUDA);
      return;
    }
    const why = cpuWheel ? `${found.reason}. ${found.remedy}` : `TensorFlow has no build for ${platform}.`;
    return say(`Warning: ${why}\n${WITHOUT}`);
  }
  const cuda = wantsCuda(options);
  await provideOptional(
    {
      name: cuda ? "TensorFlow for CUDA" : "TensorFlow",
      otherwise: "reason" in found ? WITHOUT : "The cuda device will not be available.",
      isMissing() {
        const now = findTensorFlow();
        return "reason" in now || (cuda && !servesCuda(now));
      },
      async install(home) {
        say(`  a download of about ${cuda ? "3 GB" : "300 MB"}`);
        await pipOrConda(home, () => installWheels(home, cuda ? "tensorflow" : cpuWheel, cuda));
      },
    },
    options,
  );
}

/** `pip install tensorflow` without its and-cuda extra is a CUDA build that lacks CUDA's libraries. */
function servesCuda({ cudaBuild, cudaLibraries, loaderPath }: FoundTensorFlow): boolean {
  return cudaBuild === undefined || (cudaBuild && (cudaLibraries.length > 0 || loaderPath !== undefined));
}

/** Into a folder that gets its final name last, so that no kernel sees half a library. */
async function installWheels(home: string, wheel: string, cuda: boolean): Promise<void> {
  const target = join(home, "tensorflow");
  const partial = `${target}.partial`;
  const remove = (folder: string): void => rmSync(folder, { recursive: true, force: true });
  remove(partial);
  try {
    await unpackWheels(home, [`${wheel}==${VERSION}`], partial);
    if (cuda) await unpackWheels(home, cudaRequirements(partial), partial);
    if (!findUnder(partial)) throw new ExplainedError(`the ${wheel} wheel holds no libtensorflow`);
    remove(join(partial, "tensorflow", "include"));
    remove(target);
    renameSync(partial, target);
  } finally {
    remove(partial);
  }
}

export function unpackWheels(home: string, requirements: string[], folder: string): Promise<void> {
  const anyPython = ["--python-version", WHEEL_PYTHON, "--ignore-requires-python"];
  const flags = ["--no-deps", "--only-binary=:all:", ...anyPython, "--target", folder];
  return pipInstall(home, [...flags, ...requirements], true);
}

/** What the wheel's own and-cuda extra asks for. */
function cudaRequirements(site: string): string[] {
  const record = entriesOf(site).find((name) => name.endsWith(".dist-info")) ?? "";
  const metadata = readFileSync(join(site, record, "METADATA"), "utf8");
  return [...metadata.matchAll(/^Requires-Dist: (nvidia[^;]+);.*and-cuda/gm)].map((match) => match[1]);
}
