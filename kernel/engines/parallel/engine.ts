// Several engines that run one program, each on its own data. A buffer here is one buffer of each.
import { isCollective, TAKE_PART, type CollectiveAttrs } from "../../core/collectives";
import {
  sameShape,
  sizeOf,
  splitsBetweenCards,
  type Attrs,
  type CompileOptions,
  type Compiler,
  type Engine,
  type Executable,
  type Format,
  type HostValues,
  type Inputs,
  type LaunchContext,
  type Precision,
  type UploadValues,
  type Value,
  type ValueType,
} from "../../core/engine";
import { findExtents, type Graph } from "../../core/graph";
import { flatInputs } from "../../core/kernel-inputs";
import { seedForCard } from "../../core/own-kernels";
import { UsageError } from "../../session/errors";
import { copyBetween, exchange } from "./exchange";
import { ParallelQueue } from "./queue";

export class Replicas {
  /** The least and the greatest indices of a check, which are read over all cards. */
  isExtent = false;

  /** One entry stands for every card, where one engine computes for all and their values are equal. */
  constructor(
    readonly buffers: readonly unknown[],
    readonly isUniform = buffers.length === 1,
  ) {}
}

type Parallel = Value<Replicas>;

const on = (card: number, { shape, dtype, buffer: { buffers } }: Parallel): Value => ({
  shape,
  dtype,
  buffer: buffers[buffers.length > 1 ? card : 0],
});

const exchanges = (kernel: string): boolean => isCollective(kernel) || kernel === TAKE_PART;

export class ParallelEngine implements Engine<Replicas> {
  readonly queue?: ParallelQueue;
  readonly compiler?: Compiler;
  /** Those that must each hold a value that is the same on all cards. */
  private readonly holders: readonly Engine[];

  constructor(private readonly engines: readonly Engine[]) {
    const [first] = engines;
    this.holders = engines.every((engine) => engine === first) ? [first] : engines;
    if (first.queue) this.queue = new ParallelQueue(engines.map(({ queue }) => queue!));
    if (!first.compiler) return;
    this.compiler = {
      fuses: first.compiler.fuses,
      accepts: (node) => !exchanges(node.kernel) && first.compiler!.accepts(node),
      compile: (graph, inputs, options) => this.compile(graph, inputs as Parallel[], options),
    };
  }

  upload(values: UploadValues, shape: readonly number[], dtype: ValueType): Parallel {
    if (!splitsBetweenCards(values, { shape, dtype }))
      return this.onEach(this.holders, (engine) => [engine.upload(values, shape, dtype)], [], true)[0];
    const size = values.length / this.engines.length;
    const part = (card: number): UploadValues => values.slice(card * size, (card + 1) * size);
    return this.onEach(this.engines, (engine, card) => [engine.upload(part(card), shape, dtype)])[0];
  }

  /** The first card's values. */
  download(value: Parallel): HostValues {
    if (!value.buffer.isExtent) return this.engines[0].download(on(0, value));
    const extents = this.engines.map((engine, card) => engine.download(on(card, value)) as Int32Array);
    const least = sizeOf(value.shape) / 2;
    return extents[0].map((_, at) =>
      Math[at < least ? "min" : "max"](...extents.map((extent) => extent[at])),
    );
  }

  peek(value: Parallel): HostValues | undefined {
    return value.buffer.isUniform ? this.engines[0].peek(on(0, value)) : undefined;
  }

  copyFrom(value: Value, source: Engine): Parallel | undefined {
    if (source === this) {
      const given = value as Parallel;
      return this.onEach(this.enginesFor([given]), (engine, card) => [
        copyBetween(on(card, given), engine, engine),
      ])[0];
    }
    return this.onEach(this.holders, (engine) => [copyBetween(value, source, engine)], [], true)[0];
  }

  release({ buffers }: Replicas): void {
    buffers.forEach((buffer, card) => this.engines[card].release(buffer));
  }

  run(kernel: string, inputs: Inputs<Parallel>, attrs: Attrs, context: LaunchContext): Parallel[] {
    const given = Object.values(inputs);
    if (exchanges(kernel)) return this.exchangeAll(kernel, given, attrs as never, context);
    const outputs = this.onEach(
      attrs.seed === undefined ? this.enginesFor(given) : this.engines,
      (engine, card) =>
        engine.run(
          kernel,
          flatInputs(inputs, (input: Parallel) => on(card, input)),
          attrs.seed === undefined ? attrs : { ...attrs, seed: seedForCard(attrs.seed as never, card) },
          context,
        ),
      given,
    );
    if (kernel === "GuardIndices") outputs[1].buffer.isExtent = true;
    return outputs;
  }

  supports(precision: Precision | Format): boolean {
    return this.holders.every((engine) => engine.supports(precision));
  }

  private enginesFor(inputs: readonly Parallel[]): readonly Engine[] {
    return inputs.some(({ buffer }) => buffer.buffers.length > 1) ? this.engines : this.holders;
  }

  private exchangeAll(
    kernel: string,
    inputs: Parallel[],
    attrs: CollectiveAttrs,
    context: LaunchContext,
  ): Parallel[] {
    const results: Parallel[] = [];
    const isUniform = kernel !== "ReduceScatter" && kernel !== TAKE_PART;
    try {
      for (const input of inputs) {
        const values = this.engines.map((_, card) => on(card, input));
        const outputs = exchange(kernel, this.engines, values, attrs, context);
        if (isUniform)
          for (const { buffer } of outputs.splice(this.holders.length)) this.engines[0].release(buffer);
        results.push({
          ...outputs[0],
          buffer: new Replicas(
            outputs.map(({ buffer }) => buffer),
            isUniform,
          ),
        });
      }
      return results;
    } catch (error) {
      for (const { buffer } of results) this.release(buffer);
      throw error;
    }
  }

  /** Joins the cards' results. One may lie over an input, or over another result, and then does so on every card. */
  private onEach(
    engines: readonly Engine[],
    work: (engine: Engine, card: number) => Value[],
    inputs: readonly Parallel[] = [],
    isUniform?: boolean,
  ): Parallel[] {
    const joined = new Map(inputs.map(({ buffer }) => [buffer.buffers[0], buffer]));
    const byCard: Value[][] = [];
    try {
      engines.forEach((engine, card) => byCard.push(work(engine, card)));
      if (byCard.some((own) => own.some(({ shape }, at) => !sameShape(shape, byCard[0][at].shape))))
        throw new UsageError(
          "An op gave another shape on each card. Inside dataParallel, use a mask of a fixed shape.",
        );
    } catch (error) {
      byCard.forEach((outputs, card) => {
        const buffers = new Set(outputs.map(({ buffer }) => buffer));
        for (const input of inputs) buffers.delete(on(card, input).buffer);
        for (const buffer of buffers) engines[card].release(buffer);
      });
      throw error;
    }
    return byCard[0].map(({ shape, dtype, buffer }, at) => {
      if (!joined.has(buffer))
        joined.set(
          buffer,
          new Replicas(
            byCard.map((own) => own[at].buffer),
            isUniform,
          ),
        );
      return { shape, dtype, buffer: joined.get(buffer)! };
    });
  }

  private compile(graph: Graph, inputs: readonly Parallel[], options: CompileOptions): Executable {
    const viewsOn = (card: number, values: readonly Value[]): Value[] =>
      values.map((value) => on(card, value as Parallel));
    const plain = { ...graph, updates: new Map() };
    const executables = this.engines.map(({ compiler }, card) =>
      compiler!.compile(plain, viewsOn(card, inputs), options),
    );
    const extents = findExtents(graph);
    return {
      run: (given, context) => {
        const work = (_: Engine, card: number): Value[] =>
          executables[card].run(viewsOn(card, given), context);
        const outputs = this.onEach(this.engines, work, given as Parallel[]);
        for (const index of extents) outputs[index].buffer.isExtent = true;
        return outputs;
      },
    };
  }
}
