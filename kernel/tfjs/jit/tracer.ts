// Records a step while it runs eagerly. So its first call is a real one: variables that it creates
// exist afterwards, and a step that turns out to be untraceable has not run twice.
import * as tf from "@tensorflow/tfjs";
import type { Attrs, Inputs } from "../../engines/engine";
import type { RandomAttrs } from "../../engines/own-kernels";
import { flatInputs } from "../../engines/kernel-inputs";
import { registerCleanup } from "../../session/cleanup";
import { origin, watchOrigins } from "../../session/origin";
import { cursor } from "../../session/position";
import type { Device } from "../../devices/device";
import type { Storage } from "../../devices/storage";
import { storageOf, tensorOver } from "../storage-of";
import { useTracing } from "../../session/scope";
import type { Guard } from "./guards";
import { OuterState } from "./outer-state";
import { asUpdate, update } from "./rates";
import { Untraceable, type Fetch, type Program, type Ref } from "./program";
import { listenForTrace, type TraceListener } from "../../devices/tracing";

/** The trace in progress. */
export let tracer: Tracer | undefined;

/** Returns the function that stops tracing. */
export function startTracing(next: Tracer): () => void {
  listenForTrace((tracer = next));
  useTracing.listener = next.state;
  const stopWatching = watchOrigins((event) => next.program.origins.events.push(event));
  return registerCleanup(() => {
    stopWatching();
    listenForTrace((tracer = undefined));
    useTracing.listener = null;
  });
}

export class Tracer implements TraceListener {
  readonly program: Program = {
    parameters: [],
    draws: [],
    constants: [],
    ops: [],
    updates: new Map(),
    effects: [],
    origins: { base: origin, events: [] },
  };
  /** The outer tensors that it uses, kept so that they outlive the caller's `tidy`. */
  readonly captured: tf.Tensor[] = [];
  readonly variablesRead: tf.Variable[] = [];
  /** Those that the step made. `minimize` lists variables first, so it trains these only from the next call. */
  readonly newVariables = new Set<tf.Variable>();
  readonly state: OuterState = new OuterState(this);
  /** What else it read before it could change it. */
  readonly assumed: Guard[] = [];
  readonly layers = new Set<tf.layers.Layer>();
  /** Objects of tfjs's, each with the fields that decided what the step launched. */
  readonly settings = new Map<object, () => string[]>();
  private lasting?: Untraceable;
  private passing?: Untraceable;
  device?: Device;
  private readonly refs = new Map<Storage, Ref>();
  private readonly variables = new Map<Storage, tf.Variable>();
  private readonly draws = new Map<unknown, Ref>();
  private slots = 0;

  get refusal(): Untraceable | undefined {
    return this.lasting ?? this.passing;
  }

  refuse(reason: string): void {
    this.lasting ??= new Untraceable(reason, cursor.site);
  }

  /** Refuses this call for something that the next may not do. */
  refuseOnce(reason: string): void {
    this.passing ??= new Untraceable(reason, cursor.site, true);
  }

  /** Runs an optimizer's update, which makes its state only the first time. */
  updating<T>(optimizer: tf.Optimizer, work: () => T): T {
    const earlier = new Set(this.newVariables);
    const result = work();
    if (this.state.made.has(optimizer)) return result;
    for (const variable of this.newVariables) if (!earlier.has(variable)) this.newVariables.delete(variable);
    return result;
  }

  /** Its storage must be its own, so that a use of it cannot be confused with a use of another tensor. */
  addVariable(variable: tf.Variable): void {
    this.variables.set(storageOf(variable), variable);
    this.newVariables.add(variable);
  }

  /** Makes this tensor's place in the step a parameter. */
  addParameter(tensor: tf.Tensor, fetch: Fetch): void {
    const storage = storageOf(tensor);
    this.refs.set(storage, this.parameter(storage.value, fetch));
  }

  recordLaunch(kernel: string, storages: Inputs<Storage>, attrs: Attrs, results: Storage[]): void {
    const inputs = flatInputs(storages, (storage: Storage) => this.refOf(storage));
    if (kernel === "Random")
      return void this.refs.set(results[0], this.drawOf(attrs as unknown as RandomAttrs));
    const viewed = Object.keys(storages).find((name) => storages[name].allocation === results[0]?.allocation);
    if (viewed && results.length === 1) {
      this.refs.set(results[0], { ...inputs[viewed], shape: results[0].value.shape });
      return;
    }
    const { device } = results[0];
    if (device !== (this.device ??= device))
      this.refuse(`it runs on both ${this.device.name} and ${device.name}`);
    const outputs = results.map(({ value }) => this.newRef(value));
    results.forEach((result, index) => this.refs.set(result, outputs[index]));
    this.program.ops.push({ kernel, inputs, attrs, outputs, site: cursor.site, origin });
  }

  recordAlias(from: Storage, to: Storage): void {
    if (from.device !== to.device)
      this.refuse(`it copies a tensor from ${from.device.name} to ${to.device.name}`);
    this.refs.set(to, this.refOf(from));
  }

  recordAssign(variable: tf.Variable, to: Storage): void {
    this.program.updates.set(variable, this.refOf(to));
  }

  refOf(storage: Storage): Ref {
    let ref = this.refs.get(storage);
    if (!ref) this.refs.set(storage, (ref = this.enter(storage)));
    return ref;
  }

  private enter(storage: Storage): Ref {
    const { value, device } = storage;
    if (value.dtype === "string") this.refuse("it uses a tensor of strings");
    const variable = this.variables.get(storage);
    if (variable) {
      this.variablesRead.push(variable);
      return this.parameter(value, () => variable, variable);
    }
    const values = device.engine!.peek(value);
    if (values && !storage.committed) {
      const ref = this.newRef(value);
      this.program.constants.push({ ref, values });
      return ref;
    }
    storage.refs++;
    const held = tf.keep(tensorOver(storage));
    this.captured.push(held);
    return this.parameter(value, () => held);
  }

  /**
   * Random tensors are drawn before each call, because XLA would give other numbers than an eager step.
   * A recomputed dropout mask has its first run's seed, and shares that draw.
   */
  private drawOf(attrs: RandomAttrs): Ref {
    let ref = this.draws.get(attrs.seed);
    if (!ref) {
      this.draws.set(attrs.seed, (ref = this.newRef({ shape: attrs.shape, dtype: "float32" })));
      this.program.draws.push({ ref, attrs });
    }
    return ref;
  }

  private parameter(like: Omit<Ref, "slot">, fetch: Fetch, variable?: tf.Variable): Ref {
    const ref = this.newRef(like);
    this.program.parameters.push({ ref, fetch, variable });
    return ref;
  }

  private newRef({ shape, dtype }: Omit<Ref, "slot">): Ref {
    return { slot: this.slots++, shape, dtype };
  }
}

/** A number that a compiled step reads again on each call, such as a learning rate, unless the step sets it. */
export function live(read: () => number): number | tf.Tensor {
  if (!tracer) return read();
  const [value, isFixed] = asUpdate(() => [read(), update!.rateIsSet] as const);
  if (isFixed) return value;
  const tensor = tf.scalar(value);
  tracer.addParameter(tensor, () => tf.scalar(read()));
  return tensor;
}
