// Turns a segment's deferred ops into a graph, and has the engine compile it.
import { sum } from "d3-array";
import { productModeOn } from "../devices/selection";
import { findCost } from "../costs/ops";
import { announceSetup, launchClock, startOfRest } from "../devices/announce";
import { barrier } from "../devices/dispatch/barrier";
import type { Device } from "../devices/device";
import { findGuard } from "../devices/faults/guards";
import { bytesOf, viewOf, type Executable, type Value } from "../core/engine";
import { findLastUses, type Graph, type Node, type Ref } from "../core/graph";
import type { ScheduledKernel } from "../core/schedule";
import type { CompiledGraph } from "./cache";
import type { Segment } from "./segment";

/** `updates` has the slot of each kept result that replaces a parameter, and that parameter's. */
export function buildGraph(
  segment: Segment,
  kept: number[],
  updates: Map<number, number>,
  xla?: boolean,
): CompiledGraph {
  const { device, ops } = segment;
  const refs = new Map(ops.flatMap(({ outputs }) => outputs.map((ref) => [ref.slot, ref])));
  const { nodes, sources, checks, extents } = schedule(segment, kept);
  const parameters = new Map<number, Ref>();
  for (const { inputs } of nodes) {
    for (const ref of Object.values(inputs))
      if (segment.parameters[ref.slot] && !parameters.has(ref.slot)) parameters.set(ref.slot, ref);
  }
  const order = [...parameters.keys()];
  const graph: Graph = {
    parameters: [...parameters.values()],
    nodes,
    results: [...kept.map((slot) => refs.get(slot)!), ...extents],
    updates: new Map(
      [...updates].flatMap(([result, old]) =>
        parameters.has(old) ? [[kept.indexOf(result), order.indexOf(old)]] : [],
      ),
    ),
  };
  const inputs = graph.parameters.map(({ slot, shape }) => viewOf(segment.parameters[slot]!.value, shape));
  const executable = compileOn(device, graph, inputs, xla);
  const fused = executable.schedule;
  return {
    ...graph,
    executable,
    ops,
    sources,
    checks,
    cost: {
      ...costOf(ops),
      ...(fused && { bytes: sum(fused.kernels, (kernel) => bytesMovedBy(kernel, nodes)) }),
    },
    peakBytes: fused?.peakBytes ?? findPeak(graph, executable),
  };
}

export function compileOn(device: Device, graph: Graph, inputs: Value[], xla?: boolean): Executable {
  barrier(device);
  const clock = launchClock();
  try {
    return device.engine!.compiler!.compile(graph, inputs, { precision: productModeOn(device), xla });
  } finally {
    announceSetup("compiling", startOfRest(clock));
  }
}

export function costOf(nodes: readonly Node[]): CompiledGraph["cost"] {
  const cost = { flops: 0, bytes: 0 };
  for (const node of nodes) {
    const [rule, op] = [findCost(node.kernel), { ...node, name: node.kernel }];
    cost.flops += rule.flops(op);
    cost.bytes += rule.bytes(op);
  }
  return cost;
}

export function bytesMovedBy({ nodes: [first], bytes }: ScheduledKernel, nodes: readonly Node[]): number {
  return bytes ?? costOf([nodes[first]]).bytes;
}

/** The ops that a kept result or an index check needs. On the host, indices were checked as they were recorded. */
function schedule(
  { ops, device }: Segment,
  kept: number[],
): Pick<CompiledGraph, "sources" | "checks"> & { nodes: Node[]; extents: Ref[] } {
  const guards = ops.map(({ kernel, inputs, attrs }) =>
    device.isHost ? undefined : findGuard(kernel, inputs, attrs),
  );
  const needed = new Set(kept);
  const sources: number[] = [];
  for (let op = ops.length - 1; op >= 0; op--) {
    if (!guards[op] && !ops[op].outputs.some(({ slot }) => needed.has(slot))) continue;
    for (const { slot } of Object.values(ops[op].inputs)) needed.add(slot);
    sources.push(...(guards[op] ? [op, op] : [op]));
  }
  const checks: CompiledGraph["checks"] = [];
  const extents: Ref[] = [];
  const nodes = [...new Set(sources.reverse())].flatMap((op): Node[] => {
    const [{ kernel, inputs, attrs, outputs }, guard] = [ops[op], guards[op]];
    if (!guard) return [{ kernel, inputs, attrs, outputs }];
    // Recorded slots count up from 0, so these count down.
    const safe = { ...inputs[guard.input], slot: -2 * checks.push({ op, guard }) };
    extents.push({ slot: safe.slot + 1, shape: [2 * guard.limits.length], dtype: "int32" });
    return [
      {
        kernel: "GuardIndices",
        inputs: { indices: inputs[guard.input] },
        attrs: { ...guard },
        outputs: [safe, extents.at(-1)!],
      },
      { kernel, inputs: { ...inputs, [guard.input]: safe }, attrs, outputs },
    ];
  });
  return { nodes, sources, checks, extents };
}

function findPeak({ nodes, results, updates }: Graph, { writesOver }: Executable): number {
  const inPlace = new Set(writesOver ? [...updates.keys()].map((index) => results[index].slot) : []);
  const lastUses = findLastUses(
    nodes,
    results.map(({ slot }) => slot),
  );
  const sizes = new Map<number, number>();
  let [liveBytes, peakBytes] = [0, 0];
  nodes.forEach(({ outputs }, index) => {
    for (const ref of outputs)
      liveBytes += sizes.set(ref.slot, inPlace.has(ref.slot) ? 0 : bytesOf(ref)).get(ref.slot)!;
    peakBytes = Math.max(peakBytes, liveBytes);
    for (const slot of lastUses[index]) liveBytes -= sizes.get(slot)!;
  });
  return peakBytes;
}
