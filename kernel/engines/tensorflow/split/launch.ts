// The two ways to run all parts of a batch at once.
import { range } from "d3-array";
import { ints, type Native } from "../../../core/ops";
import type { Target } from "../context";
import { FunctionBuilder } from "../function";
import type { Launcher } from "../launcher";
import { onWorker } from "../workers";
import { XlaBuilder } from "../xla";
import { addPart } from "./build";
import type { Split } from "./plan";

/** Takes the graph's parameters, and gives the results of each part in turn. Call it in the launcher's scope. */
export type Parts = (values: readonly Native[]) => Native[];

/** With XLA, which runs a function on the thread that calls it. `target` has one thread. */
export function partsOnWorkers(
  launcher: Launcher,
  split: Split,
  parameters: readonly Native[],
  target: Target,
): Parts {
  const builder = new XlaBuilder(false);
  const { takes, results } = addPart(builder, split, parameters);
  // The calling thread's part is last, since that launch returns only when it ends.
  const targets = [...range(split.parts - 1).map((worker) => onWorker(target, worker)), target];
  const plans = builder.finishFor(results, targets, true);
  return (values) => {
    const taken = takes.map((at) => values[at]);
    return launcher.withWorkers(plans.slice(0, -1), () =>
      plans.flatMap((plan, part) => launcher.launchFunction(plan, [ints(part), ...taken])),
    );
  };
}

/**
 * Without XLA, a function always runs in its context's pool, so a worker would only be one more thread to wake. One
 * function calls all parts. `target` gives each op one thread, and runs as many at once as there are cores.
 */
export function partsInPool(
  launcher: Launcher,
  split: Split,
  parameters: readonly Native[],
  target: Target,
): Parts {
  const [inner, outer] = [new FunctionBuilder(false), new FunctionBuilder(false)];
  const { takes, results } = addPart(inner, split, parameters);
  const defined = inner.define(results, target.context, false);
  const taken = takes.map((at) => outer.parameter(parameters[at].shape, parameters[at].dtype));
  const shares = range(split.parts).flatMap((part) => outer.invoke(defined, [ints(part), ...taken]));
  const plan = outer.finish(shares, target, false);
  return (values) =>
    launcher.launchFunction(
      plan,
      takes.map((at) => values[at]),
    );
}
