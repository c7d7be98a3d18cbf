// Turns a trace into a TensorFlow function, by running its kernels on a builder.
import type * as tf from "@tensorflow/tfjs";
import { NoKernelError, viewOf } from "../../engines/engine";
import { HostMemoryError } from "../../engines/tensorflow/card/function";
import { DataDependentShapeError, type FunctionBuilder } from "../../engines/tensorflow/function";
import { runKernel } from "../../engines/tensorflow/kernels";
import { literal, type Native } from "../../engines/tensorflow/ops";
import { flatInputs } from "../../engines/kernel-inputs";
import type { Site } from "../../session/position";
import { opName } from "../../devices/errors";
import { findGuard, type Guard } from "../../devices/guards";
import { Untraceable, type Ref } from "./program";
import type { StepTrace } from "./trace";

export interface Lowered {
  builder: FunctionBuilder;
  /** The step's results, its variables' new values, then an extent for each check. */
  outputs: Native[];
  checks: { kernel: string; site: Site; guard: Guard }[];
}

/** The function writes over the variables of `inPlace`, and gives the new values of the others. */
export function lower(
  { program, results }: StepTrace,
  builder: FunctionBuilder,
  inPlace: tf.Variable[],
): Lowered {
  const slots: Native[] = [];
  const valueOf = ({ slot, shape }: Ref): Native => viewOf(slots[slot], shape);
  const writers = new Map<tf.Variable, (value: Native) => void>();
  for (const { ref, variable } of program.parameters) {
    if (variable && inPlace.includes(variable)) {
      const [first, write] = builder.variable(ref.shape, ref.dtype);
      slots[ref.slot] = first;
      writers.set(variable, write);
    } else slots[ref.slot] = builder.parameter(ref.shape, ref.dtype);
  }
  for (const { ref } of program.draws) slots[ref.slot] = builder.parameter(ref.shape, ref.dtype);
  for (const { ref, values } of program.constants) slots[ref.slot] = literal(values, ref.shape, ref.dtype);
  const checks: Lowered["checks"] = [];
  const extents: Native[] = [];
  for (const { kernel, inputs, attrs, outputs, site } of program.ops) {
    try {
      const values = flatInputs(inputs, valueOf);
      const guard = findGuard(kernel, inputs, attrs);
      if (guard) {
        const [safe, extent] = runKernel(
          builder,
          "GuardIndices",
          { indices: values[guard.input] },
          { ...guard },
        );
        values[guard.input] = safe;
        extents.push(extent);
        checks.push({ kernel, site, guard });
      }
      runKernel(builder, kernel, values, attrs).forEach(
        (output, index) => (slots[outputs[index].slot] = output),
      );
    } catch (error) {
      if (error instanceof NoKernelError)
        throw new Untraceable(`TensorFlow cannot run this ${opName(kernel)}`, site);
      if (error instanceof HostMemoryError)
        throw new Untraceable(`on a card this ${opName(kernel)} needs its values in host memory`, site);
      if (!(error instanceof DataDependentShapeError)) throw error;
      throw new Untraceable(`the shape that ${opName(kernel)} gives depends on the data`, site);
    }
  }
  const outputs = results.map(valueOf);
  for (const [variable, ref] of program.updates) {
    const write = writers.get(variable);
    if (write) write(valueOf(ref));
    else outputs.push(valueOf(ref));
  }
  return { builder, checks, outputs: [...outputs, ...extents] };
}
