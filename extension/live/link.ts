// What one notebook or console knows of its devicelab kernel. Every view reads this, and redraws on its signals.

import { type ISessionContext, showErrorMessage } from "@jupyterlab/apputils";
import type { Kernel } from "@jupyterlab/services";
import { Signal } from "@lumino/signaling";
import type {
  CardSummary,
  CellCost,
  Choice,
  DeviceSummary,
  KernelState,
  LiveReport,
} from "../../kernel/shared/live";
import { updatePicked, WATCH_LEASE_MS } from "../../kernel/shared/live";
import { Channel } from "./channel";
import { History } from "./history";

export const KERNEL = "devicelab";
/** While a cell runs, memory is sampled this often, for the status bar. */
const BUSY_SAMPLE_MS = 500;
const links = new WeakMap<ISessionContext, KernelLink>();

export function linkOf(session: ISessionContext): KernelLink {
  const link = links.get(session) ?? new KernelLink(session);
  links.set(session, link);
  return link;
}

export class KernelLink {
  state: KernelState | undefined;
  devices: DeviceSummary[] | undefined;
  cards: CardSummary[] = [];
  /** Asked for, and waiting for the running cell to end. */
  pending: Choice = {};
  /** By cell id. */
  readonly costs = new Map<string, CellCost>();
  readonly history = new History();

  readonly changed = new Signal<this, void>(this);
  readonly sampled = new Signal<this, void>(this);
  readonly costsChanged = new Signal<this, void>(this);

  private channel: Channel | undefined;
  /** The user's choice in the menu, unless a cell changed it later. It is sent again after a restart. */
  private picked: Choice = {};
  private watchMs = 0;
  private busy = false;
  private busyCheck: number | undefined;
  private everyMs = 0;
  private lease: number | undefined;

  constructor(private readonly session: ISessionContext) {
    session.kernelChanged.connect(() => this.follow());
    session.statusChanged.connect(() => this.checkBusySoon());
    session.disposed.connect(() => this.detach());
    this.follow();
  }

  /** False with another kernel, or with none. */
  get active(): boolean {
    return this.channel !== undefined;
  }

  listDevices(): void {
    this.channel?.send({ type: "devices" });
  }

  choose(choice: Choice): void {
    this.pending = { ...this.pending, ...choice };
    this.channel?.send({ type: "choose", ...choice });
    this.changed.emit();
  }

  /** With 0, there are samples only while a cell runs. */
  watch(everyMs: number): void {
    this.watchMs = everyMs;
    this.adjustWatch();
  }

  /** Not at once, because every request makes the kernel busy for a moment, ours too. */
  private checkBusySoon(): void {
    this.busyCheck ??= window.setTimeout(() => {
      this.busyCheck = undefined;
      const wasBusy = this.busy;
      this.busy = this.session.session?.kernel?.status === "busy";
      this.adjustWatch();
      // A sample from the cell's last moments may have arrived after the state that followed it.
      if (wasBusy && !this.busy) this.channel?.send({ type: "state" });
    }, BUSY_SAMPLE_MS);
  }

  private adjustWatch(): void {
    const everyMs = this.watchMs || (this.busy ? BUSY_SAMPLE_MS : 0);
    if (everyMs === this.everyMs) return;
    this.everyMs = everyMs;
    this.history.pause();
    this.renewWatch();
  }

  private renewWatch(): void {
    clearTimeout(this.lease);
    this.channel?.send({ type: "watch", everyMs: this.everyMs });
    if (this.channel && this.everyMs > 0)
      this.lease = window.setTimeout(() => this.renewWatch(), WATCH_LEASE_MS / 2);
  }

  private follow(): void {
    this.detach();
    const kernel = this.session.session?.kernel;
    if (kernel?.name === KERNEL) return this.attach(kernel);
    // Our kernel may have been installed under another name.
    void kernel?.info.then(({ implementation }) => {
      if (implementation === KERNEL && kernel === this.session.session?.kernel) this.attach(kernel);
    });
  }

  private attach(kernel: Kernel.IKernelConnection): void {
    this.channel?.dispose();
    this.channel = new Channel(kernel, {
      opened: () => {
        const choice = { ...this.picked, ...this.pending };
        if (Object.keys(choice).length > 0) this.choose(choice);
        if (this.everyMs > 0) this.renewWatch();
      },
      lost: () => this.clearState(),
      report: (report) => this.receive(report),
    });
    this.channel.start();
    this.changed.emit();
  }

  private detach(): void {
    clearTimeout(this.lease);
    this.channel?.dispose();
    this.channel = undefined;
    this.picked = {};
    this.pending = {};
    this.clearState();
  }

  private clearState(): void {
    this.state = this.devices = undefined;
    this.history.clear();
    this.costs.clear();
    this.costsChanged.emit();
    this.changed.emit();
  }

  private receive(report: LiveReport): void {
    this.picked = updatePicked(this.picked, report);
    switch (report.type) {
      case "sample":
        for (const [name, { liveBytes }] of Object.entries(report.memory))
          if (this.state) this.state.liveBytes[name] = liveBytes;
        this.history.add(report);
        return this.sampled.emit();
      case "costs":
        for (const cost of report.costs) this.costs.set(cost.id, cost);
        return this.costsChanged.emit();
      case "state":
        this.state = report;
        break;
      case "devices":
        this.devices = report.devices;
        this.cards = report.cards;
        break;
      case "chosen":
        this.pending = {};
        break;
      case "refused":
        this.pending = {};
        void showErrorMessage("The device was not changed", report.message);
        break;
    }
    this.changed.emit();
  }
}
