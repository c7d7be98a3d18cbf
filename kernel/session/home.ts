// Where devicelab keeps what it downloads.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { packageRoot } from "../paths";
import { platform } from "./platform";

/** The user's own cache folder, which every install of devicelab shares. */
export function userCache(env: NodeJS.ProcessEnv = process.env): string {
  return join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), ".cache"), "devicelab");
}

/** Folders that may hold the private Python environment and TensorFlow, in order of preference. */
export function homes(env: NodeJS.ProcessEnv = process.env): string[] {
  if (env.DEVICELAB_HOME) return [resolve(env.DEVICELAB_HOME)];
  return [join(packageRoot, ".devicelab"), userCache(env)];
}

/** The home that set-up writes to: inside the package, unless that is read-only. */
export function writableHome(): string {
  const [preferred, fallback = preferred] = homes();
  try {
    platform.checkWritable(existsSync(preferred) ? preferred : packageRoot);
    return preferred;
  } catch {
    return fallback;
  }
}

/** Whether DEVICELAB_OFFLINE forbids downloads. */
export function isOffline(): boolean {
  return !/^(|0|false|no|off)$/i.test(process.env.DEVICELAB_OFFLINE ?? "");
}
