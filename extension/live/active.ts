import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { ISessionContext, MainAreaWidget } from "@jupyterlab/apputils";
import { Signal } from "@lumino/signaling";
import { type KernelLink, linkOf } from "./link";

/** A notebook or a console. */
type SessionWidget = MainAreaWidget & { sessionContext: ISessionContext };

/** Tracks the notebook or console that was last in front, for the views that they all share. */
export class ActiveLink {
  readonly changed = new Signal<this, void>(this);
  readonly sampled = new Signal<this, void>(this);
  widget: SessionWidget | undefined;
  private followed: KernelLink | undefined;

  constructor(private readonly shell: JupyterFrontEnd.IShell) {
    shell.currentChanged?.connect(() => this.follow());
    this.follow();
  }

  /** Undefined unless it has a devicelab kernel. */
  get link(): KernelLink | undefined {
    return this.followed?.active ? this.followed : undefined;
  }

  /** False while something else is in front, such as a text editor. */
  get isInFront(): boolean {
    return this.widget === this.shell.currentWidget;
  }

  private follow(): void {
    const current = this.shell.currentWidget;
    if (current && "sessionContext" in current) this.widget = current as SessionWidget;
    if (this.widget?.isDisposed) this.widget = undefined;
    if (this.followed) Signal.disconnectBetween(this.followed, this);
    this.followed = this.widget && linkOf(this.widget.sessionContext);
    this.followed?.changed.connect(() => this.changed.emit(), this);
    this.followed?.sampled.connect(() => this.sampled.emit(), this);
    this.changed.emit();
  }
}
