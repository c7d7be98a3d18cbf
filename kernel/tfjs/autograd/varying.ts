// Which tensors a gradient may be asked for, known while the forward pass runs: PyTorch's `requires_grad`.
// An op keeps nothing for the gradient of any other input.
import * as tf from "@tensorflow/tfjs";
import { opName } from "../../devices/errors";
import { UsageError } from "../../session/errors";
import { engine, wrap, type TapeNode } from "../internals";
import { STEPWISE, type Gradients } from "./rule";

type Node = TapeNode & { kernelName: string; inputs: Record<string, tf.Tensor | undefined> };

interface Varying {
  ids: Set<number>;
  /** How many of the tape's nodes have been read. */
  read: number;
}

/** A field of the tape, since a `WeakMap` would keep each step's nodes from dying young. */
type Tape = Node[] & { varying?: Varying };

function follow({ kernelName, inputs, outputs }: Node, ids: Set<number>): void {
  for (const name in inputs) {
    if (!ids.has(inputs[name]?.id ?? -1)) continue;
    if ((tf.getGradient(kernelName)?.gradFunc as unknown) !== STEPWISE)
      for (const { id } of outputs) ids.add(id);
    return;
  }
}

function findVarying(): Varying {
  const tape = engine.state.activeTape as Tape;
  const varying = (tape.varying ??= { ids: new Set(), read: 0 });
  while (varying.read < tape.length) follow(tape[varying.read++], varying.ids);
  return varying;
}

/** The names of those inputs that vary. A gradient is being taken. */
export function namesOfVarying(inputs: object): string[] {
  const { ids } = findVarying();
  const names: string[] = [];
  for (const name in inputs) if (ids.has((inputs as Node["inputs"])[name]?.id ?? -1)) names.push(name);
  return names;
}

/** An inner gradient shares the tape, so it can reach back to ops that took its tensors for constants. */
function addSources(xs: tf.Tensor[]): void {
  const { ids } = findVarying();
  if (xs.every(({ id }) => ids.has(id))) return;
  const tape = engine.state.activeTape as Node[];
  const before = tape.map(({ inputs }) => namesOfVarying(inputs));
  for (const { id } of xs) ids.add(id);
  tape.forEach((node, index) => {
    follow(node, ids);
    const late = namesOfVarying(node.inputs).filter((name) => !before[index].includes(name));
    if (late.length > 0 && node.gradient) refuse(node, late, before[index].length > 0);
  });
}

function refuse(node: Node, late: string[], hasOthers: boolean): void {
  const fail = (): never => {
    throw new UsageError(
      `An inner gradient leads back to ${opName(node.kernelName)}, which ran before it began and kept nothing for it. ` +
        "Compute that tensor inside the inner function, or use .detach() to make it a constant.",
    );
  };
  const gradient = node.gradient!;
  const refused: Gradients = Object.fromEntries(late.map((name) => [name, fail]));
  node.gradient = (dys) => ({ ...(hasOthers && gradient(dys)), ...refused }) as never;
}

export function trackVarying(): void {
  // On the class, since the engine's own method has a wrapper that recovers from errors.
  wrap(Object.getPrototypeOf(engine) as ReturnType<typeof tf.engine>, "gradients", (upstream) => {
    return (f, xs, ...rest) => upstream.call(engine, () => (addSources(xs), f()), xs, ...rest) as never;
  });
}
