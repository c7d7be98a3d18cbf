// The answer to `usage_request`, in ipykernel's form, which jupyter-resource-usage reads.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { cpus, freemem, hostname, totalmem } from "node:os";
import { readWindowsUsage } from "../hardware/windows";
import { platform } from "../session/platform";
import type { Content } from "./wire";

interface Usage {
  cpuMs: number;
  bytes: number;
}

const MS_PER_TICK = 10;

let previous = { time: 0, kernelMs: 0, busyMs: 0, allMs: 0 };

/** Processor use is in percent, since the last request. */
export function measureUsage(runnerPid: number | undefined): Content {
  const runner = runnerPid === undefined ? undefined : readProcess(runnerPid);
  const { user, system } = process.cpuUsage();
  const cores = cpus();
  const allMs = cores.flatMap(({ times }) => Object.values(times)).reduce((sum, ms) => sum + ms, 0);
  const busyMs = cores.reduce((sum, { times }) => sum - times.idle, allMs);
  const now = {
    time: performance.now(),
    kernelMs: (user + system) / 1000 + (runner?.cpuMs ?? 0),
    busyMs,
    allMs,
  };
  const percent = (part: keyof typeof now, whole: keyof typeof now): number =>
    Math.max(0, (100 * (now[part] - previous[part])) / (now[whole] - previous[whole] || 1));
  const [total, available] = [totalmem(), freemem()];
  const used = total - available;
  const usage = {
    hostname: hostname(),
    pid: process.pid,
    kernel_cpu: percent("kernelMs", "time"),
    kernel_memory: process.memoryUsage.rss() + (runner?.bytes ?? 0),
    host_cpu_percent: percent("busyMs", "allMs"),
    cpu_count: cores.length,
    host_virtual_memory: { total, available, used, free: available, percent: (100 * used) / total },
  };
  previous = now;
  return usage;
}

function readProcess(pid: number): Usage | undefined {
  try {
    return { linux: readProc, macos: askPs, windows: readWindowsUsage }[platform.name](pid);
  } catch {
    return undefined;
  }
}

function readProc(pid: number): Usage {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8")
    .replace(/^.*\) /s, "")
    .split(" ")
    .slice(11, 13);
  const kibibytes = /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0;
  return { cpuMs: (Number(user) + Number(system)) * MS_PER_TICK, bytes: Number(kibibytes) * 1024 };
}

function askPs(pid: number): Usage {
  const [kibibytes, time] = execFileSync("ps", ["-o", "rss=,time=", "-p", String(pid)], { encoding: "utf8" })
    .trim()
    .split(/\s+/);
  const seconds = time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
  return { cpuMs: seconds * 1000, bytes: Number(kibibytes) * 1024 };
}
