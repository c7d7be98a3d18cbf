// Fetches and builds the stand-in where it is not in the cache yet.

import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { withLock } from "../../../kernel/cli/setup/lock";
import { CUDA_WHEELS } from "../../../kernel/cli/setup/cuda";
import { VERSION } from "../../../kernel/cli/setup/tensorflow";
import { userCache, writableHome } from "../../../kernel/session/home";
import { peerDependencies } from "../../../package.json";
import { standInSources } from "../../support/nvidia";
import { buildStandIn, SOURCES } from "./build";
import { download } from "./downloads";
import { standInEnv } from "./env";

function hashOf(parts: (string | Buffer)[]) {
  return parts
    .reduce((hash, part) => hash.update(part), createHash("sha256"))
    .digest("hex")
    .slice(0, 12);
}

/** Resolves to the variables that put a process on it, with that release of TensorFlow. */
export async function provideStandIn(version = VERSION) {
  const cache = join(userCache(), "on-cuda", hashOf([VERSION, ...CUDA_WHEELS]));
  const sources = [SOURCES, standInSources].flatMap((folder) =>
    readdirSync(folder).map((file) => readFileSync(join(folder, file))),
  );
  const home = join(
    cache,
    `stand-in-${hashOf([...sources, version, peerDependencies["onnxruntime-node"], writableHome()])}`,
  );
  await withLock(cache, async () => {
    if (existsSync(home)) return;
    const downloads = await download(cache, version);
    console.error("Building the stand-in driver");
    const partial = join(cache, "stand-in.partial");
    rmSync(partial, { recursive: true, force: true });
    buildStandIn(downloads, partial);
    // So that `devicelab lab` finds the JupyterLab that set-up installed.
    symlinkSync(join(writableHome(), "python"), join(partial, "python"));
    renameSync(partial, home);
  });
  return standInEnv({}, home);
}
