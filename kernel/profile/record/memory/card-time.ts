import { knownDevices } from "../../../devices/device";
import type { MemoryEvent } from "../../../devices/observer";
import { ModelledQueue } from "../../../engines/modelled/queue";
import { now } from "../../../session/clock";

/**
 * The host can launch many steps while the card runs the first, which would squeeze them all into the start of a chart.
 * A modelled card tells when it gets to a change: a result is needed as its op starts, and an input until its op ends.
 */
export function timeOfChange({ device, change }: MemoryEvent): number {
  const { engine, pending } = knownDevices.get(device) ?? {};
  if (!engine?.timeModel || !engine.queue) return now();
  const latest = pending!.launches.at(-1);
  const start = Math.max(now(), (latest && engine.queue.reach(latest.fence)) ?? 0);
  if (change > 0) return start;
  // A graph's kernels may also wait for collectives.
  const end = engine.queue instanceof ModelledQueue ? engine.queue.stretches.at(-1)?.end : undefined;
  return Math.max(end ?? 0, start + engine.queue.backlogMs - (latest?.backlogMs ?? 0));
}
