// Debian's Slurm as a cluster of one node, with its own key, state and loopback ports. It shares nothing
// with a Slurm that the machine itself may run.
import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { vi } from "vitest";
import { writeFiles } from "../support/folders";
import { freePorts, run, startServer } from "./tools";

/** batchspawner submits its jobs through sudo. */
export const hasSlurm = ["sbin/munged", "sbin/slurmctld", "sbin/slurmd", "bin/sudo"].every((name) =>
  existsSync(`/usr/${name}`),
);

/** Slurm listens on every address or on that of the host's name, so its daemons get a private name. */
const AS_LOCALHOST = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh"];

const configuration = (folder: string, [controller, node]: number[]) => `
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=${controller}
SlurmdPort=${node}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=${folder}/munge.socket
StateSaveLocation=${folder}/state
SlurmdSpoolDir=${folder}/spool
SlurmctldPidFile=${folder}/slurmctld.pid
SlurmdPidFile=${folder}/slurmd.pid
TaskProlog=${folder}/task-prolog
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
MessageTimeout=60
GetEnvTimeout=60
GresTypes=gpu
# The node claims enough for two jobs, whatever this machine has.
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=16384 Gres=gpu:2
PartitionName=gpu Nodes=localhost Default=YES
`;

export type Slurm = Awaited<ReturnType<typeof startSlurm>>;

/** Every job gets the variables `onNode`, as if only the node had that software. */
export async function startSlurm(onNode: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), "devicelab-slurm-"));
  const at = (name: string) => join(folder, name);
  const exports = Object.entries(onNode).map(([name, value]) => `export ${name}=${value}`);
  writeFiles(folder, {
    "slurm.conf": configuration(folder, await freePorts(2)),
    "gres.conf": `Name=gpu File=${folder}/card[0-1] Flags=nvidia_gpu_env\n`,
    "task-prolog": `#!/bin/sh\ncat <<'END'\n${exports.join("\n")}\nEND\n`,
  });
  // Slurm only checks that each card's file is a device.
  ["/dev/null", "/dev/zero"].forEach((device, index) => symlinkSync(device, at(`card${index}`)));
  writeFileSync(at("munge.key"), randomBytes(128), { mode: 0o600 });
  for (const name of ["state", "spool"]) mkdirSync(at(name));
  // munge wants a socket that every account can reach.
  for (const path of [folder, at("task-prolog")]) chmodSync(path, 0o755);

  const env = { SLURM_CONF: at("slurm.conf") };
  const options = { env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin", ...env }, cwd: folder };
  const ask = async (command: string, ...args: string[]) => (await run(command, args, options)).stdout.trim();
  const daemons: Awaited<ReturnType<typeof startServer>>[] = [];
  const start = async (command: string[], ready: RegExp) =>
    daemons.unshift(await startServer(command, ready, options));
  const log = () => daemons.map((daemon) => daemon.log()).join("\n");
  const until = (isDone: () => Promise<boolean>) => vi.waitUntil(isDone, { timeout: 60_000, interval: 250 });
  async function stopDaemons() {
    for (const daemon of daemons) await daemon.stop();
    rmSync(folder, { recursive: true });
  }

  try {
    const files = ["key", "pid", "seed"].map((kind) => `--${kind}-file=${at(`munge.${kind}`)}`);
    await start(["munged", "--foreground", `--socket=${at("munge.socket")}`, ...files], /work threads/);
    await start([...AS_LOCALHOST, "slurmctld", "-D"], /Running as primary/);
    await start([...AS_LOCALHOST, "slurmd", "-D"], /slurmd started/);
    await until(async () => (await ask("sinfo", "--noheader", "--format=%T")) === "idle");
  } catch (cause) {
    await stopDaemons();
    throw new Error(`Slurm did not start:\n${log()}`, { cause });
  }
  return {
    env,
    ask,
    log,
    async stop() {
      await ask("scancel", "--partition=gpu");
      await until(async () => (await ask("squeue", "--noheader")) === "").finally(stopDaemons);
    },
  };
}
