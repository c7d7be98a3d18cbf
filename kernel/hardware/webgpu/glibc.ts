// Dawn is built on a recent Linux. Node and the other native packages need only glibc 2.28.
import type { Unavailable } from "../unavailable";

/** The symbol versions that Dawn's binary asks for, and the first releases that have them. */
export const DAWN_NEEDS = {
  x64: { glibc: "2.34", glibcxx: "3.4.30", gcc: 12, systems: "Ubuntu 22.04, Debian 12 or RHEL 10" },
  arm64: { glibc: "2.38", glibcxx: "3.4.32", gcc: 13, systems: "Ubuntu 24.04, Debian 13 or RHEL 10" },
};

/** Why Dawn did not load, if the loader's `error` says that a library of the system is too old. */
export function explainOldGlibc(error: string): Unavailable | undefined {
  const library = /^(.+?): version `(?:GLIBC|GLIBCXX|CXXABI)_[\d.]+' not found/.exec(error)?.[1];
  if (!library) return undefined;
  const { glibc, gcc, systems } = DAWN_NEEDS[process.arch === "arm64" ? "arm64" : "x64"];
  return {
    reason: `the package webgpu needs glibc ${glibc} and GCC ${gcc}'s libstdc++, and ${library} is older`,
    remedy: `Use a system or a container that has them, such as ${systems}.`,
  };
}
