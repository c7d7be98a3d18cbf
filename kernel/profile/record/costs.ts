// Charges each op, and each tensor kept for the backward pass, to its layer and its marks.

import { type ModelCall, origin, type Origin, type OriginEvent } from "../../session/origin";
import type { SourceLine } from "../../session/position";
import type { MarkRow, Profile } from "../../shared/profile";
import { optimizerState } from "../../tfjs/backend/inspect";
import { CostTally, type Pass, type PassTally } from "./cost-tally";
import { Layers, type LayerTally } from "./layers";
import type { Marks } from "./marks";

/** Takes an op's time, which a queue reports only later. */
export interface Payer {
  addTime(ms: number): void;
}

/** All the tallies that the work of one origin counts in, each once. */
export class Account implements Payer {
  private readonly passes: PassTally[];

  constructor(
    pass: Pass,
    readonly tallies: readonly CostTally[],
    readonly marks: readonly MarkRow[],
  ) {
    this.passes = tallies.map((tally) => tally[pass]);
  }

  addFlops(flops: number): void {
    for (const pass of this.passes) {
      pass.hasOps = true;
      pass.flops += flops;
    }
  }

  addTime(ms: number): void {
    for (const pass of this.passes) {
      pass.isTimed = true;
      pass.ms += ms;
    }
  }
}

/** The accounts of the work inside some layers, and outside any mark. */
interface Path extends Partial<Record<Origin["phase"], Account>> {
  inner: Map<LayerTally, Path>;
}

export class Costs {
  readonly layers = new Layers();
  /** The latest on each line. */
  readonly modelCalls = new Map<SourceLine, ModelCall>();
  unsplitMs?: number;
  private readonly byMark = new Map<MarkRow, CostTally>();
  private readonly optimizer = new CostTally();
  private readonly outsideLayers = new CostTally();
  private readonly outsideMarks = new CostTally();
  private readonly total = new CostTally();
  /** Marks around the whole recording are no part of it. */
  private readonly outerMarks = new Set(origin.marks);
  private readonly accounts = new WeakMap<Origin, Account>();
  private readonly paths: Path = { inner: new Map() };
  private latest?: { origin: Origin; account: Account };

  constructor(private readonly marks: Marks) {}

  /** `open` differs from the marks that are open now only for an op that was announced late. */
  charge(flops: number, open: readonly MarkRow[]): Account {
    const account = this.accountOf(open === this.marks.open ? origin : { ...origin, marks: open });
    account.addFlops(flops);
    return account;
  }

  note(event: OriginEvent): void {
    const { origin } = event;
    switch (event.kind) {
      case "layer entered":
        this.layers.enter(origin.layers).own.calls++;
        return;
      case "layer left":
        return this.layers.leave(origin.layers, event.weights);
      case "mark entered":
        return this.noteParent(origin);
      case "model called":
        this.modelCalls.set(event.sourceLine, event.call);
        return;
      case "variable read":
        if (origin.marks.length === 0) return;
        for (const row of this.accountOf(origin).marks)
          this.tallyOf(row).weights.set(event.variable.id, event.variable.size);
        return;
      case "activation":
        for (const tally of this.accountOf(origin).tallies) tally.keep(event.bytes);
    }
  }

  accountOf(origin: Origin): Account {
    if (origin !== this.latest?.origin) this.latest = { origin, account: this.findAccount(origin) };
    return this.latest.account;
  }

  private findAccount(origin: Origin): Account {
    if (origin.marks.length > 0)
      return this.accounts.get(origin) ?? this.accounts.set(origin, this.openAccount(origin)).get(origin)!;
    // Each step has new origins, which are equal to those of the last.
    let path = this.paths;
    for (const layer of origin.layers) {
      const tally = this.layers.tallyOf(layer);
      path = path.inner.get(tally) ?? path.inner.set(tally, { inner: new Map() }).get(tally)!;
    }
    return (path[origin.phase] ??= this.openAccount(origin));
  }

  private openAccount(origin: Origin): Account {
    const layers = origin.layers.map((layer) => this.layers.tallyOf(layer));
    const marks = [...new Set(this.markRows(origin))];
    const tallies = [
      this.total,
      origin.phase === "update" ? this.optimizer : (layers.at(-1)?.own ?? this.outsideLayers),
      ...new Set(layers.map(({ whole }) => whole)),
      ...(marks.length > 0 ? marks.map((row) => this.tallyOf(row)) : [this.outsideMarks]),
    ];
    return new Account(origin.phase === "backward" ? "backward" : "forward", tallies, marks);
  }

  markRows({ marks }: Origin): MarkRow[] {
    return marks.filter((mark) => !this.outerMarks.has(mark)).map(({ name }) => this.marks.rowOf(name));
  }

  finish(): Pick<Profile, "layers" | "marks" | "breakdown"> {
    const [layers, rows] = [this.layers.rows(), this.marks.rows()];
    const state = rows.length > 0 ? optimizerState() : [];
    const marks = rows.map((row) => {
      const tally = this.tallyOf(row);
      for (const { id } of state) tally.weights.delete(id);
      return { ...row, parameters: tally.parameters, ...tally.cost };
    });
    if (layers.length + marks.length === 0) return { marks };
    const breakdown = {
      blocks: this.layers.blocks(),
      optimizer: this.optimizer.cost,
      outsideLayers: this.outsideLayers.cost,
      outsideMarks: this.outsideMarks.cost,
      total: this.total.cost,
      unsplitMs: this.unsplitMs,
    };
    return { marks, layers: layers.length > 0 ? layers : undefined, breakdown };
  }

  private noteParent(origin: Origin): void {
    const rows = this.markRows(origin);
    const row = rows.pop()!;
    // Neither recursion nor the second run of a checkpoint gives a mark a new place.
    if (rows.includes(row) || origin.phase === "backward") return;
    const parent = rows.at(-1)?.name;
    row.parent = this.tallyOf(row).calls++ === 0 || row.parent === parent ? parent : "(several)";
  }

  private tallyOf(row: MarkRow): CostTally {
    let tally = this.byMark.get(row);
    if (!tally) this.byMark.set(row, (tally = new CostTally()));
    return tally;
  }
}
