// Turns a graph into a TensorFlow function, by running its kernels on a builder.
import { messageOf } from "../../session/errors";
import {
  AllocationError,
  CompileError,
  viewOf,
  type CompileOptions,
  type Compiler,
  type Executable,
  type LaunchContext,
  type Value,
} from "../../core/engine";
import type { Graph, Node, Ref } from "../../core/graph";
import { flatInputs } from "../../core/kernel-inputs";
import { switchTf32 } from "./card/tf32";
import { withOneThread, type Target } from "./context";
import type { FunctionBuilder } from "./function";
import { runKernel } from "../../lowering";
import type { Launcher } from "./launcher";
import { scalar, type Native, type Ops } from "../../core/ops";
import type { Plan } from "./plans";
import { addRest } from "./split/build";
import { partsInPool, partsOnWorkers, type Parts } from "./split/launch";
import { planSplit } from "./split/plan";
import { Trace } from "./split/trace";
import { CORES, isSmallWhenFused, xlaStaysOnItsThread } from "./threads";
import { XlaBuilder } from "./xla";

/** XLA's time to compile grows faster than a graph does, and it cannot be interrupted. */
const MAX_XLA_NODES = 400;
const MAX_ANSWERS = 8192;

interface Program {
  /** Of a graph whose batch is split. `plan` takes their results after the graph's parameters. */
  parts?: Parts;
  plan: Plan;
}

export class TensorFlowCompiler implements Compiler {
  /** XLA is untested on a card. */
  readonly fuses: boolean;
  private readonly answers = new Map<string, boolean>();
  private hasStartedXla = false;

  constructor(private readonly launcher: Launcher) {
    this.fuses = !launcher.onCard;
  }

  accepts({ kernel, inputs, attrs }: Node): boolean {
    const types = flatInputs(inputs, ({ shape, dtype }: Ref) => ({ shape, dtype }));
    const key = JSON.stringify([kernel, types, attrs]);
    if (this.answers.size >= MAX_ANSWERS) this.answers.clear();
    if (!this.answers.has(key)) {
      const builder = this.launcher.newFunction();
      try {
        runKernel(
          builder,
          kernel,
          flatInputs(inputs, ({ shape, dtype }: Ref) => builder.parameter(shape, dtype)),
          attrs,
        );
        this.answers.set(
          key,
          Object.values(types).every(({ dtype }) => dtype !== "string"),
        );
      } catch {
        // It has no kernel here, its shape depends on its data, or a card would wait for it.
        this.answers.set(key, false);
      }
    }
    return this.answers.get(key)!;
  }

  compile(graph: Graph, inputs: readonly Value[], options: CompileOptions): Executable {
    const { xla } = options;
    // On a processor, XLA fuses element-wise ops well and runs convolutions badly.
    const suitsXla = this.fuses && !graph.nodes.some(({ kernel }) => /Conv|Pool/.test(kernel));
    const usesXla = (xla ?? suitsXla) && graph.nodes.length <= MAX_XLA_NODES;
    try {
      return this.build(graph, inputs, usesXla);
    } catch (error) {
      if (usesXla && xla === undefined) return this.compile(graph, inputs, { ...options, xla: false });
      if (error instanceof AllocationError) throw error;
      throw new CompileError(
        `${usesXla ? "XLA" : "TensorFlow"} refused it (${messageOf(error).split("\n")[0]})`,
      );
    }
  }

  private build(graph: Graph, inputs: readonly Value[], xla: boolean): Executable {
    const { launcher } = this;
    // A device with a queue must be able to restore a variable.
    const updates: Graph["updates"] = xla && !launcher.queue ? graph.updates : new Map();
    const program = this.lower({ ...graph, updates }, xla);
    const { plan } = program;
    const run = (given: readonly Value[], context?: LaunchContext): Value[] => {
      const outputs = this.call(program, given as Native[], context).values();
      return graph.results.map(({ shape }, index) =>
        updates.has(index) ? viewOf(given[updates.get(index)!], shape) : (outputs.next().value as Value),
      );
    };
    // TensorFlow and XLA compile at the first call, so one is made for nothing, on copies of the variables.
    const spares = inputs.map((input, index) =>
      plan.updated.includes(index) ? launcher.toResource(input) : input,
    );
    try {
      for (const { buffer } of this.call(program, spares as Native[])) launcher.release(buffer);
    } finally {
      for (const index of plan.updated) launcher.release((spares[index] as Native).buffer);
    }
    const error = launcher.queue?.drain();
    if (error) throw error;
    return { run, writesOver: updates.size > 0 };
  }

  private lower(graph: Graph, xla: boolean): Program {
    const { launcher } = this;
    const builder = xla && this.fuses ? new XlaBuilder(launcher.queue !== undefined) : launcher.newFunction();
    const { parameters, updates } = graph;
    const updated = new Set(updates.values());
    const taken = parameters.map(({ shape, dtype }, index) =>
      updated.has(index) ? builder.variable(shape, dtype) : ([builder.parameter(shape, dtype)] as const),
    );
    const values = taken.map(([value]) => value);
    const { parts, results } = this.splitBatch(graph, xla, builder, values) ?? {
      results: runGraph(builder, graph, values),
    };
    for (const [result, parameter] of updates)
      taken[parameter][1]!(viewOf(results[result], parameters[parameter].shape));
    const staysHere = mayStayHere(graph, xla) && isSmallWhenFused(builder.work);
    const returned = results.filter((_, index) => !updates.has(index));
    return { parts, plan: builder.finish(returned, staysHere ? this.oneThread() : launcher.target, xla) };
  }

  /** Where it pays, this builds what takes each core's part of the batch, and adds the rest to `builder`. */
  private splitBatch(
    graph: Graph,
    xla: boolean,
    builder: FunctionBuilder,
    values: readonly Native[],
  ): { parts: Parts; results: Native[] } | undefined {
    const { launcher } = this;
    const { target } = launcher;
    if (CORES === 1 || withOneThread(target) === target || (xla && !xlaStaysOnItsThread())) return undefined;
    const trace = new Trace();
    const parameters = graph.parameters.map(({ shape, dtype }) => trace.parameter(shape, dtype));
    const results = runGraph(trace, graph, parameters);
    const split = planSplit(trace.opsFor(results), results, CORES, mayStayHere(graph, xla));
    if (!split) return undefined;
    return {
      parts: xla
        ? partsOnWorkers(launcher, split, parameters, this.oneThread())
        : partsInPool(launcher, split, parameters, withOneThread(target, CORES)),
      results: addRest(builder, split, { parameters, results }, values),
    };
  }

  /** XLA splits all its kernels for the threads of the first context that it runs in, so that must be the usual one. */
  private oneThread(): Target {
    const { launcher } = this;
    const target = withOneThread(launcher.target);
    if (target === launcher.target || this.hasStartedXla) return target;
    const builder = launcher.newFunction();
    const plan = builder.finish([builder.parameter([], "float32")], launcher.target, true);
    for (const { buffer } of this.call({ plan }, [scalar(0)])) launcher.release(buffer);
    this.hasStartedXla = true;
    return target;
  }

  private call({ parts, plan }: Program, values: readonly Native[], context?: LaunchContext): Native[] {
    const { launcher } = this;
    if (launcher.onCard && context) switchTf32(context.precision);
    return launcher.scoped(context, () => {
      const given = values.concat(parts?.(values) ?? []);
      for (const index of plan.updated) given[index] = values[index].buffer.asVariable!();
      return launcher.launchFunction(plan, given);
    });
  }
}

/** Whether its function can be held to the calling thread. XLA finds a variable only in the context that made it. */
function mayStayHere({ updates }: Graph, xla: boolean): boolean {
  return xla && updates.size === 0;
}

function runGraph(ops: Ops, { parameters, nodes, results }: Graph, values: readonly Native[]): Native[] {
  const slots = new Map(parameters.map(({ slot }, index) => [slot, values[index]]));
  const valueOf = ({ slot, shape }: Ref): Native => viewOf(slots.get(slot)!, shape);
  for (const { kernel, inputs, attrs, outputs } of nodes) {
    runKernel(ops, kernel, flatInputs(inputs, valueOf), attrs).forEach((output, index) =>
      slots.set(outputs[index].slot, output),
    );
  }
  return results.map(valueOf);
}
