// tfjs makes scalars, masks and other helper tensors inside its ops. If an input is committed, they must
// be made on its device, not the current one. Otherwise each would cause a hidden copy.
import { engine, internals, wrap, type TapeNode } from "../internals";
import type { Device } from "../../devices/device";
import { withDeviceSync, activeDevice, anyPrecision, precisionOn, inForce } from "../../devices/selection";
import { Storage } from "../../devices/memory/storage";
import { originWatchers } from "../../session/origin";
import { anyCommitted } from "./commitment";
import { noteTapeNode } from "./origins";

/** The device of the first committed tensor among these, looking one level into lists and records. */
export function committedDeviceOf(values: readonly unknown[], depth = 1): Device | undefined {
  for (const value of values) {
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) continue;
    const { dataId } = value as { dataId?: unknown };
    if (dataId instanceof Storage && dataId.committed) return inForce(dataId.device);
    if (dataId !== undefined || depth === 0 || (Array.isArray(value) && typeof value[0] !== "object"))
      continue;
    const home = committedDeviceOf(Object.values(value), depth - 1);
    if (home) return home;
  }
  return undefined;
}

export function onInputDevice<T>(inputs: readonly unknown[], work: () => T): T {
  const home = committedDeviceOf(inputs);
  return home ? withDeviceSync(home, work) : work();
}

export function followCommitted(): void {
  const onTheirDevice: typeof internals.hooks.aroundOp = (body, args) =>
    onInputDevice(args, () => body(...args));
  internals.hooks.aroundOp = (body, args) => (anyCommitted ? onTheirDevice(body, args) : body(...args));
  wrap(engine, "addTapeNode", (upstream) => (kernel, inputs, outputs, rule, saved, attrs) => {
    upstream.call(engine, kernel, inputs, outputs, rule, saved, attrs);
    if (originWatchers.length > 0 || anyPrecision || anyCommitted)
      amendNode(engine.state.activeTape!.at(-1)!);
  });
}

function amendNode(node: TapeNode): void {
  if (originWatchers.length > 0) noteTapeNode(node);
  const { gradient } = node;
  if (anyPrecision) node.precision = precisionOn(committedDeviceOf(node.outputs) ?? activeDevice());
  const home = anyCommitted && gradient && committedDeviceOf(node.outputs);
  if (home) node.gradient = gradientOn(home, gradient);
}

function gradientOn(home: Device, gradient: NonNullable<TapeNode["gradient"]>): TapeNode["gradient"] {
  return (dys) => {
    const thunks = Object.entries(withDeviceSync(home, () => gradient(dys)));
    return Object.fromEntries(thunks.map(([name, thunk]) => [name, () => withDeviceSync(home, thunk)]));
  };
}
