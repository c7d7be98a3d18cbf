// The platforms that a wheel can be built for.
import { UsageError } from "../../kernel/session/errors";

export interface Target {
  os: string;
  cpu: string;
  /** The oldest system on which Node and zeromq's addon load. WebGPU may need a newer one, and then says so. */
  tag: string;
  /** zeromq's build for it. */
  zeromq: string;
}

export const TARGETS: Record<string, Target> = {
  "linux-x64": { os: "linux", cpu: "x64", tag: "manylinux_2_28_x86_64", zeromq: "glibc-127" },
  "linux-arm64": { os: "linux", cpu: "arm64", tag: "manylinux_2_28_aarch64", zeromq: "glibc-127" },
  "darwin-arm64": { os: "darwin", cpu: "arm64", tag: "macosx_14_0_arm64", zeromq: "libc-115" },
  "darwin-x64": { os: "darwin", cpu: "x64", tag: "macosx_15_0_x86_64", zeromq: "libc-115" },
  "win32-x64": { os: "win32", cpu: "x64", tag: "win_amd64", zeromq: "msvc-115" },
  "win32-arm64": { os: "win32", cpu: "arm64", tag: "win_arm64", zeromq: "msvc-115" },
};

/** This machine's by default. */
export function findTarget(name = `${process.platform}-${process.arch}`): Target {
  if (!Object.hasOwn(TARGETS, name)) {
    throw new UsageError(
      `There is no wheel for ${name}. The platforms are ${Object.keys(TARGETS).join(", ")}.`,
    );
  }
  if (process.platform === "win32" && TARGETS[name].os !== "win32") {
    throw new UsageError(`Windows cannot mark a file as a program, so build the wheel for ${name} in WSL.`);
  }
  return TARGETS[name];
}
