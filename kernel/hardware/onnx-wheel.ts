// devicelab's wheel holds onnxruntime-node without ONNX Runtime's library, which comes from that project's own wheel.
import { join } from "node:path";
import { peerDependencies } from "../../package.json";
import { entriesOf } from "../session/folders";
import { wheelPython } from "../session/installation";
import type { Unavailable } from "./unavailable";

/** The package's binding links this release and no other. */
const VERSION = peerDependencies["onnxruntime-node"];
const LIBRARY = /^(libonnxruntime\.(so\.[\d.]+|[\d.]+\.dylib)|onnxruntime\.dll)$/;

/** The library to load before the package. Its providers lie beside it. Undefined where the package has its own. */
export function findOnnxLibrary(
  env: NodeJS.ProcessEnv = process.env,
): { library: string } | Unavailable | undefined {
  if (!wheelPython) return undefined;
  const folder = env.DEVICELAB_INSTALLED_ONNXRUNTIME;
  const records = folder ? entriesOf(join(folder, "..")) : [];
  const versions = records.flatMap((name) => /^onnxruntime\w*-(.*)\.dist-info$/.exec(name)?.[1] ?? []);
  const name = folder && entriesOf(join(folder, "capi")).find((file) => LIBRARY.test(file));
  if (name && versions.includes(VERSION)) return { library: join(folder, "capi", name) };
  const wheel = process.platform === "linux" && process.arch === "x64" ? "onnxruntime-gpu" : "onnxruntime";
  return {
    reason: `ONNX Runtime ${VERSION} is not installed${versions.length > 0 ? ` (${versions[0]} is)` : ""}`,
    remedy:
      `It is devicelab's extra "onnx", for Python 3.11 or later. ` +
      `Run \`pip install ${wheel}==${VERSION}\`, then restart the kernel.`,
  };
}
