// Where devicelab keeps what it downloads.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve, sep } from "node:path";
import { packageRoot } from "../paths";
import { wheelPython } from "./installation";
import { platform } from "./platform";

/** A path that starts with `~` is in the home folder, as in a shell. Every path that a user gives goes through it. */
export function expandHome(path: string, env: NodeJS.ProcessEnv = process.env): string {
  const startsAtHome = path === "~" || path.startsWith("~/") || path.startsWith(`~${sep}`);
  return startsAtHome ? (env.HOME || homedir()) + path.slice(1) : path;
}

/** The user's own cache folder, which every install of devicelab shares. */
export function userCache(env: NodeJS.ProcessEnv = process.env): string {
  return join(expandHome(env.XDG_CACHE_HOME || "~/.cache", env), "devicelab");
}

/** Folders that may hold the private Python environment and TensorFlow, in order of preference. */
export function homes(env: NodeJS.ProcessEnv = process.env): string[] {
  if (env.DEVICELAB_HOME) return [resolve(expandHome(env.DEVICELAB_HOME, env))];
  // pip would leave behind whatever is added to its package.
  if (wheelPython) return [join(userCache(env), "pip")];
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
