// The sequences of ops that a compiled step has launched, as a trie, with the graphs that were built for them.
// A sequence runs op by op the first time, which shows the shapes of its results, and as a graph from the second.
import { productModeOn } from "../devices/selection";
import type { Device } from "../devices/device";
import type { Guard } from "../devices/faults/guards";
import { sameShape, type Attrs, type Inputs, type Executable } from "../core/engine";
import type { Node, Ref, Graph } from "../core/graph";
import { sameAttrs } from "../lowering/op-cache";
import { noteOnce } from "../session/output";
import { takeRoots } from "./kept";

const MAX_EDGES = 100_000;
const MAX_GRAPHS = 64;
/** An op whose attributes take more values than this, as a slice's start does, is left out of the graph. */
const MAX_VARIANTS = 2;
/** After this many calls in a row that reused no graph, a sequence must come this often to be compiled. */
const THRASHING = { calls: 16, visits: 4 };

export interface CompiledGraph extends Graph {
  executable: Executable;
  /** As they were recorded, with those whose results nothing needs. */
  ops: readonly Node[];
  /** For each node, the index of its op. */
  sources: number[];
  /** The last results are the extents of these index checks. */
  checks: { op: number; guard: Guard }[];
  cost: { flops: number; bytes: number };
  /** The most that its tensors take at once, if each is freed after its last use. */
  peakBytes: number;
}

export interface Vertex {
  next: Edge[];
  /** For a sequence that ends here, by which of its results are kept. */
  endings?: Ending[];
}

export interface Ending {
  key: number[];
  visits: number;
  /** Null if the engine refused it. */
  graph?: CompiledGraph | null;
}

export interface Edge extends Node, Vertex {
  /** A `view` gives the input that its output's slot names. An `eager` op is launched by itself. */
  kind: "op" | "view" | "eager";
  hasAnyAttrs?: boolean;
  /** Whether the engine was asked if it can compile it. */
  isChecked?: boolean;
}

export class GraphCache {
  compilations = 0;
  private roots = takeRoots<Vertex>();
  private edges = 0;
  private graphs = 0;
  private callsWithoutReuse = 0;

  constructor(
    readonly name: string,
    /** Undefined leaves the choice to the engine. */
    readonly xla?: boolean,
  ) {}

  get isFull(): boolean {
    return this.edges >= MAX_EDGES || this.graphs >= MAX_GRAPHS;
  }

  rootOf(device: Device): Vertex {
    const key = `${device.name} ${productModeOn(device)}`;
    return this.roots.get(key) ?? this.roots.set(key, { next: [] }).get(key)!;
  }

  find(from: Vertex, kernel: string, inputs: Inputs<Ref>, attrs: Attrs): Edge | undefined {
    for (const edge of from.next)
      if (isSameCall(edge, kernel, inputs) && (edge.hasAnyAttrs || sameAttrs(edge.attrs, attrs))) return edge;
    const variants = from.next.filter((edge) => isSameCall(edge, kernel, inputs));
    // A random op has a new seed each time, and outside the graph it draws what it does eagerly.
    if (variants.length < MAX_VARIANTS && (!/Random|Multinomial/.test(kernel) || "seed" in inputs))
      return undefined;
    from.next = from.next.filter((edge) => !variants.includes(edge));
    return this.add(from, { kernel, inputs, attrs: {}, outputs: [], kind: "eager", hasAnyAttrs: true });
  }

  add(from: Vertex, op: Omit<Edge, "next">): Edge {
    this.edges++;
    // The caller may edit its lists afterwards.
    const edge = { ...op, attrs: structuredClone(op.attrs), next: [] };
    from.next.push(edge);
    return edge;
  }

  endingAt(vertex: Vertex, key: number[]): Ending {
    const endings = (vertex.endings ??= []);
    return (
      endings.find((known) => sameShape(known.key, key)) ?? endings[endings.push({ key, visits: 0 }) - 1]
    );
  }

  isWorthCompiling({ visits }: Ending): boolean {
    return !this.isFull && (this.callsWithoutReuse < THRASHING.calls || visits >= THRASHING.visits);
  }

  countGraph(): void {
    this.compilations++;
    this.graphs++;
  }

  endCall(reusedGraph: boolean): void {
    this.callsWithoutReuse = reusedGraph ? 0 : this.callsWithoutReuse + 1;
    if (this.callsWithoutReuse !== THRASHING.calls && !this.isFull) return;
    const problem = this.isFull
      ? `has passed its limit of ${MAX_GRAPHS} graphs or 100,000 ops for ${this.name}, and starts again`
      : `has reused no graph in ${THRASHING.calls} calls of ${this.name}, so it saves no time`;
    noteOnce(
      `compile ${problem}. Keep the shapes and the ops the same from call to call, as by padding.`,
      this,
    );
    if (this.isFull) this.clear();
  }

  clear(): void {
    this.roots = new Map();
    this.edges = this.graphs = 0;
  }
}

function isSameCall(edge: Edge, kernel: string, inputs: Inputs<Ref>): boolean {
  if (edge.kernel !== kernel) return false;
  for (const name in edge.inputs) if (!(name in inputs)) return false;
  for (const name in inputs) {
    const [known, given] = [edge.inputs[name], inputs[name]];
    if (known?.slot !== given.slot || known.dtype !== given.dtype || !sameShape(known.shape, given.shape))
      return false;
  }
  return true;
}
