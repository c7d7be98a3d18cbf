// The dispatcher. Every kernel passes through `launch`, where placement, the ledger, late errors, recording
// and the observers meet.
import {
  AllocationError,
  bytesOf,
  NoKernelError,
  type Attrs,
  type Inputs,
  type LaunchContext,
  type Value,
} from "../../core/engine";
import { checkInterrupt } from "../../session/interrupt";
import { recordLaunch } from "../../session/last-launch";
import { cursor } from "../../session/position";
import { announceOp, announceOpTime, launchClock } from "../announce";
import { reclaim } from "../memory/auto-free";
import { barrier, waitIfQueueIsFull } from "./barrier";
import { onClockOf } from "./card-clock";
import type { Device } from "../device";
import { runElsewhere } from "./fallback";
import { applyGuard, findGuard } from "../faults/guards";
import { makeRoom, outOfMemory, reserve } from "../memory/limits";
import { modes } from "../modes";
import { checkNumbers } from "../faults/nan-check";
import { observers, type OpEvent } from "../observer";
import type { PendingCheck } from "../faults/pending";
import { findCommitted, place } from "./placement";
import { withFormats } from "./promotion";
import { productModeOn } from "../selection";
import { recording } from "./recording";
import { Storage } from "../memory/storage";
import { viewFor } from "./views";
import { now, useClock } from "../../session/clock";
import { launchOnGroup } from "./spread";
import { connectLaunch } from "./transfer";
import { isCollective } from "../../core/collectives";
import { announceMeasured } from "./links";

export interface Launched {
  outputs: Value[];
  pendingCheck?: PendingCheck;
  fallback?: OpEvent["fallback"];
  cost?: Pick<OpEvent, "flops" | "bytes">;
}

/** Runs something other than a kernel of the engine, such as a compiled step. */
type Runner = (context: LaunchContext, inputs: Inputs<Storage>) => Launched;

/** The caller owns one reference to each result. */
export function launch(kernel: string, inputs: Inputs<Storage>, given: Attrs, runner?: Runner): Storage[] {
  checkInterrupt();
  const committedInput = findCommitted(kernel, inputs);
  const device = place(kernel, inputs, committedInput);
  const view = runner ? undefined : viewFor(kernel, inputs, given);
  const committed = committedInput !== undefined;
  if (view) return [view];
  const attrs = runner ? given : withFormats(device, kernel, inputs, given);
  if (device.count === 1) return recordOrLaunch(device, kernel, inputs, attrs, committed, runner);
  return launchOnGroup(kernel, inputs, attrs, (name, operands, settings) =>
    recordOrLaunch(device, name, operands, settings, committed, name === kernel ? runner : undefined),
  );
}

function recordOrLaunch(
  device: Device,
  kernel: string,
  inputs: Inputs<Storage>,
  attrs: Attrs,
  committed: boolean,
  runner?: Runner,
): Storage[] {
  if (recording && !runner) return recording.launch(device, kernel, inputs, attrs, committed);
  recording?.flush();
  return launchOn(device, kernel, inputs, attrs, committed, runner);
}

connectLaunch((device) => (kernel, inputs, attrs) => launchOn(device, kernel, inputs, attrs, false));

/** The inputs are on the device. */
export function launchOn(
  device: Device,
  kernel: string,
  inputs: Inputs<Storage>,
  attrs: Attrs,
  committed: boolean,
  runner?: Runner,
): Storage[] {
  if (device.card)
    return onClockOf([device], () => dispatch(device, kernel, inputs, attrs, committed, runner));
  useClock("real");
  return dispatch(device, kernel, inputs, attrs, committed, runner);
}

function dispatch(
  device: Device,
  kernel: string,
  inputs: Inputs<Storage>,
  attrs: Attrs,
  committed: boolean,
  runner?: Runner,
): Storage[] {
  device.open();
  if (!device.isHost) waitIfQueueIsFull(device);
  recordLaunch(kernel, device.name);
  const { pending } = device;
  const watched = observers.length > 0;
  const values: Inputs = {};
  if (!runner || watched || modes.nan) for (const name in inputs) values[name] = inputs[name].value;
  pending.serial++;
  pending.kernel = kernel;
  const start = watched ? now() : 0;
  const clock = watched ? launchClock(start) : 0;
  const launched = run(device, kernel, values, attrs, runner && ((context) => runner(context, inputs)));
  const results = store(device, inputs, launched, committed);
  const launchMs = watched ? launchClock() - clock : 0;

  let event: OpEvent | undefined;
  if (watched) {
    const { outputs, fallback, cost } = launched;
    event = {
      name: kernel,
      device: device.name,
      sourceLine: cursor.sourceLine,
      inputs: values,
      outputs,
      attrs,
      start,
      launchMs,
      notes: undefined,
    };
    if (fallback) event.fallback = fallback;
    if (cost) Object.assign(event, cost);
    announceOp(event);
    if (isCollective(kernel) && !device.card) announceMeasured(kernel, event, device.count);
  }
  try {
    // An engine that cannot tell sizes beforehand is held to the limit here.
    if (device.liveBytes > (device.limitBytes ?? device.capacityBytes)) refuse(device, results);
    trackLaunch(device, kernel, event);
    if (modes.nan && !device.engine!.lacksValues) checkNumbers(device, kernel, values, launched.outputs);
    return results;
  } catch (error) {
    for (const result of results) if (result.refs > 0) result.release();
    throw error;
  }
}

function run(
  device: Device,
  kernel: string,
  inputs: Inputs,
  attrs: Attrs,
  runner?: (context: LaunchContext) => Launched,
): Launched {
  const engine = device.engine!;
  const context = contextOf(device);
  const guard = runner ? undefined : findGuard(kernel, inputs, attrs);
  let safe: Value | undefined;
  try {
    if (runner) return runner(context);
    const guarded = guard && applyGuard(device, kernel, guard, inputs[guard.input], context);
    safe = guarded?.safe;
    const given = safe ? { ...inputs, [guard!.input]: safe } : inputs;
    try {
      return { outputs: engine.run(kernel, given, attrs, context), pendingCheck: guarded?.pendingCheck };
    } catch (error) {
      if (!(error instanceof NoKernelError)) throw error;
      const { outputs, ranOn } = runElsewhere(device, kernel, given, attrs);
      return { outputs, pendingCheck: guarded?.pendingCheck, fallback: ranOn };
    }
  } catch (error) {
    if (error instanceof AllocationError && reclaim(undefined, device, error.bytes))
      return run(device, kernel, inputs, attrs, runner);
    throw error instanceof AllocationError ? outOfMemory(device, error.bytes, error.message) : error;
  } finally {
    if (safe) engine.release(safe.buffer);
  }
}

const contexts = new Map<Device, LaunchContext>();

export function contextOf(device: Device): LaunchContext {
  let context = contexts.get(device);
  if (!context) {
    context = {
      reserve: (bytes) => reserve(device, bytes),
      waitForShape: () => barrier(device, "shape"),
      get precision() {
        return productModeOn(device);
      },
    };
    contexts.set(device, context);
  }
  return context;
}

function store(
  device: Device,
  inputs: Inputs<Storage>,
  { outputs, pendingCheck, fallback }: Launched,
  committed: boolean,
): Storage[] {
  const { pending } = device;
  let inherited = pending.either(undefined, pendingCheck);
  if (pending.checks.length > 0)
    for (const name in inputs) inherited = pending.either(inherited, inputs[name].pendingCheck);
  const results: Storage[] = new Array(outputs.length);
  // An output may lie over an input's buffer, or over another output's. A search is faster than a map, for few.
  const owners = outputs.length > MAX_SEARCHED ? ownersOf(inputs) : undefined;
  for (let index = 0; index < outputs.length; index++) {
    const value = outputs[index];
    const owner = owners ? owners.get(value.buffer) : findOwner(value.buffer, inputs, results, index);
    const result =
      owner?.share(value, committed) ?? Storage.own(device, value, committed, fallback ? 0 : pending.serial);
    result.pendingCheck = inherited;
    owners?.set(value.buffer, result);
    results[index] = result;
  }
  return results;
}

const MAX_SEARCHED = 4;

function ownersOf(inputs: Inputs<Storage>): Map<unknown, Storage> {
  const owners = new Map<unknown, Storage>();
  for (const name in inputs) owners.set(inputs[name].value.buffer, inputs[name]);
  return owners;
}

function findOwner(
  buffer: unknown,
  inputs: Inputs<Storage>,
  results: Storage[],
  count: number,
): Storage | undefined {
  for (const name in inputs) if (inputs[name].value.buffer === buffer) return inputs[name];
  for (let index = 0; index < count; index++)
    if (results[index].value.buffer === buffer) return results[index];
  return undefined;
}

function refuse(device: Device, results: Storage[]): void {
  const bytes = results.reduce((sum, { value }) => sum + bytesOf(value), 0);
  if (bytes === 0 || makeRoom(device, 0)) return;
  for (const result of results) result.release();
  throw outOfMemory(device, bytes);
}

/** Logs the launch for the next barrier, or waits for it now where a mode or an observer asks. */
function trackLaunch(device: Device, kernel: string, event: OpEvent | undefined): void {
  const { pending } = device;
  const { queue } = device.engine!;
  const isQueued = queue !== undefined && !event?.fallback;
  if (event && !isQueued) announceOpTime(event, event.start, event.launchMs);
  if (device.isHost) return;
  const waits = event !== undefined && observers.some((observer) => observer.waitsForOps);
  const timed = isQueued && !waits && event !== undefined && observers.some((observer) => observer.timesOps);
  const launchEnd = event ? now() : 0;
  if (queue) {
    pending.launches.push({
      serial: pending.serial,
      kernel,
      sourceLine: cursor.sourceLine,
      launchedAt: timed ? launchEnd : undefined,
      event: timed ? event : undefined,
      fence: queue.fence(),
      backlogMs: queue.backlogMs,
    });
  }
  if (modes.sync || modes.nan || waits) barrier(device, "sync-mode");
  if (waits && isQueued)
    announceOpTime(event, launchEnd - event.launchMs, event.launchMs + now() - launchEnd);
}
