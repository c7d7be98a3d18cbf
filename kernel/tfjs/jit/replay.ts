// A compiled step on a modelled card: its kernels back to back, at a function's cost to the host. Nothing is
// fused, as on `cuda`, and each activation is in the ledger until its last use.
import { findGuard } from "../../devices/guards";
import type { Device } from "../../devices/device";
import { Allocation } from "../../devices/ledger";
import { bytesOf, viewOf, type Inputs, type LaunchContext, type Value } from "../../engines/engine";
import { flatInputs } from "../../engines/kernel-inputs";
import { noteOnce } from "../../session/output";
import type { Ref, TracedOp } from "./program";
import type { StepTrace } from "./trace";
import type { BuiltFunction } from "./traced-step";

/** A slot for the indices that a check has made safe. Those below it are for the checks' extents. */
const SAFE_INDICES = -1;

/** The steps that a result or an index check needs, each with the slots that are not needed after it. */
function schedule(steps: readonly TracedOp[], wanted: readonly Ref[]): [TracedOp, number[]][] {
  const needed = new Set(wanted.map(({ slot }) => slot));
  const kept: [TracedOp, number[]][] = [];
  for (const step of steps.toReversed()) {
    const { kernel, inputs, attrs, outputs } = step;
    if (!outputs.some(({ slot }) => needed.has(slot)) && !findGuard(kernel, inputs, attrs)) continue;
    const used = new Set([...outputs, ...Object.values(inputs)].map(({ slot }) => slot));
    kept.push([step, [...used].filter((slot) => !needed.has(slot))]);
    for (const slot of used) needed.add(slot);
  }
  return kept.reverse();
}

export function prepareReplay({ program, results }: StepTrace, device: Device, xla?: boolean): BuiltFunction {
  if (xla)
    noteOnce("XLA's fusion is not modelled, so a modelled card times this step as it would without it.");
  const engine = device.engine!.modelled!;
  const wanted = [...results, ...program.updates.values()];
  const steps = schedule(program.ops, wanted);
  const guards = steps.map(([{ kernel, inputs, attrs }]) => findGuard(kernel, inputs, attrs));
  const opMs = new Map<TracedOp, number>();

  function run(given: Inputs, context: LaunchContext): Value[] {
    const slots = new Map<number, Value>();
    const valueOf = ({ slot, shape }: Ref): Value => viewOf(slots.get(slot)!, shape);
    const parameters = Object.values(given);
    [...program.parameters, ...program.draws].forEach(({ ref }, index) =>
      slots.set(ref.slot, parameters[index]),
    );
    const borrowed = new Set(parameters.map(({ buffer }) => buffer));
    // Each buffer that the step made has one reference for each slot that holds it.
    const made = new Map<unknown, Allocation>();
    const put = (slot: number, value: Value): void => {
      slots.set(slot, value);
      if (borrowed.has(value.buffer)) return;
      if (!made.has(value.buffer))
        made.set(value.buffer, new Allocation(device, value.buffer, bytesOf(value)));
      made.get(value.buffer)!.retain();
    };
    const drop = (slot: number): void => {
      made.get(slots.get(slot)!.buffer)?.release();
      slots.delete(slot);
    };
    const extents: Ref[] = [];
    try {
      for (const { ref, values } of program.constants)
        put(ref.slot, engine.upload(values, ref.shape, ref.dtype));
      steps.forEach(([{ kernel, inputs, attrs, outputs }, finished], index) => {
        const values = flatInputs(inputs, valueOf);
        const guard = guards[index];
        const startMs = engine.queue.backlogMs;
        if (guard) {
          const [safe, extent] = engine.run(
            "GuardIndices",
            { indices: values[guard.input] as never },
            { ...guard },
            context,
          );
          put(SAFE_INDICES, (values[guard.input] = safe));
          extents.push({ ...extent, slot: SAFE_INDICES - 1 - index });
          put(extents.at(-1)!.slot, extent);
        }
        engine
          .run(kernel, values as never, attrs, context)
          .forEach((value, at) => put(outputs[at].slot, value));
        opMs.set(steps[index][0], engine.queue.backlogMs - startMs);
        [...finished, ...(guard ? [SAFE_INDICES] : [])].forEach(drop);
      });
      const outputs = [...wanted, ...extents].map(valueOf);
      // The seam enters these in the ledger again, as its own.
      for (const { buffer } of outputs) made.get(buffer)?.hold();
      return outputs;
    } finally {
      [...slots.keys()].forEach(drop);
    }
  }

  return {
    opMs,
    checks: steps.flatMap(([{ kernel, site }], index) =>
      guards[index] ? { kernel, site, guard: guards[index] } : [],
    ),
    run: (inputs, context) => engine.asFunction(() => run(inputs, context)),
  };
}
