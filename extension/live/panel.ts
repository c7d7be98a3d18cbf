// The side panel. It asks for samples only while it can be seen.

import { Widget } from "@lumino/widgets";
import { el, setChildren } from "../dom";
import type { Settings } from "../settings";
import type { ActiveLink } from "./active";
import { cardIcon } from "./icon";
import type { KernelLink } from "./link";
import { drawMeters } from "./meters";

export class LivePanel extends Widget {
  private watched: KernelLink | undefined;
  private onScreen = false;

  constructor(
    private readonly active: ActiveLink,
    private readonly settings: Settings,
  ) {
    super({ node: el("div", { class: "dl-panel", role: "region", "aria-label": "Devices", tabindex: "0" }) });
    this.id = "devicelab-live";
    this.title.icon = cardIcon;
    this.title.caption = "Devices";
    active.changed.connect(this.refresh, this);
    active.sampled.connect(this.refresh, this);
    settings.changed.connect(this.refresh, this);
    document.addEventListener("visibilitychange", () => this.refresh());
    // Lumino's own show and hide messages miss some of the ways in which a side bar is folded away.
    new IntersectionObserver((entries) => {
      this.onScreen = entries.at(-1)!.isIntersecting;
      this.refresh();
    }).observe(this.node);
  }

  private refresh(): void {
    const visible = this.onScreen && !document.hidden;
    const link = visible ? this.active.link : undefined;
    if (link !== this.watched) this.watched?.watch(0);
    this.watched = link;
    link?.watch(this.settings.sampleMs);
    if (!visible) return;
    setChildren(
      this.node,
      el(
        "h2",
        {},
        "Devices",
        link && el("span", { class: "dl-quiet" }, ` ${this.active.widget?.title.label}`),
      ),
      ...(link
        ? drawMeters(link)
        : [
            el(
              "p",
              { class: "dl-quiet" },
              "Open a notebook with the TypeScript (devicelab) kernel to watch its devices.",
            ),
          ]),
    );
  }
}
