// What each cell cost, under the cell. Badges are drawn beside the document and never saved in it.

import type { Cell, ICodeCellModel } from "@jupyterlab/cells";
import { NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";
import { type PanelLayout, Widget } from "@lumino/widgets";
import { joinCards, modelledFor } from "../../kernel/shared/profile/labels";
import type { CellCost } from "../../kernel/shared/live";
import { formatBytes, formatMs } from "../../kernel/shared/format/units";
import { el, setChildren } from "../dom";
import type { Settings } from "../settings";
import { deviceLabel } from "./device-label";
import { linkOf } from "./link";

const MAX_DEVICES = 4;

export function showBadges(notebook: NotebookPanel, settings: Settings): void {
  const link = linkOf(notebook.sessionContext);
  const badges = new WeakMap<Cell, Widget>();
  const watched = new WeakSet<Cell>();

  const draw = (cell: Cell): void => {
    const cost = link.costs.get(cell.model.id);
    const current = settings.cellBadges && cost?.cell === (cell.model as ICodeCellModel).executionCount;
    if (!cost || !current) return badges.get(cell)?.hide();
    const badge = badges.get(cell) ?? addBadge(cell);
    badges.set(cell, badge);
    fillBadge(badge.node, cost);
    badge.show();
  };
  const watch = (cell: Cell): void => {
    watched.add(cell);
    cell.model.stateChanged.connect((_, { name, newValue }) => {
      if (name !== "executionCount") return;
      if (newValue === null) link.costs.delete(cell.model.id);
      draw(cell);
    }, cell);
  };
  const drawAll = (): void => {
    for (const cell of notebook.content.widgets) {
      if (cell.model.type !== "code") continue;
      if (link.costs.has(cell.model.id) && !watched.has(cell)) watch(cell);
      draw(cell);
    }
  };
  let queued = false;
  const drawSoon = (): void => {
    if (queued) return;
    queued = true;
    queueMicrotask(() => {
      queued = false;
      if (!notebook.isDisposed) drawAll();
    });
  };

  // JupyterLab clears the count of a queued cell without a signal, and a skipped cell gets no new one.
  NotebookActions.executionScheduled.connect((_, { notebook: source, cell }) => {
    if (source === notebook.content && link.costs.delete(cell.model.id)) drawSoon();
  }, notebook);
  link.costsChanged.connect(drawSoon, notebook);
  settings.changed.connect(drawSoon, notebook);
  notebook.model?.cells.changed.connect(drawSoon, notebook);
  drawSoon();
}

function addBadge(cell: Cell): Widget {
  const badge = new Widget({ node: el("div", { class: "dl-badge" }) });
  // A cell that is out of view has no layout of its own yet.
  void cell.ready.then(() => (cell.layout as PanelLayout | null)?.addWidget(badge));
  return badge;
}

function fillBadge(node: HTMLElement, cost: CellCost): void {
  const { ms, copiedBytes, memoryChangeBytes } = cost;
  const devices = joinCards(cost.devices).sort((a, b) =>
    a.name.localeCompare(b.name, "en", { numeric: true }),
  );
  const more = devices.slice(MAX_DEVICES).map(({ name }) => name);
  const modelled = modelledFor(cost.modelledCards);
  const { h2d, d2h, d2d } = copiedBytes;
  const copies = `To device ${formatBytes(h2d)}, to host ${formatBytes(d2h)}, between devices ${formatBytes(d2d)}`;
  const sign = memoryChangeBytes > 0 ? "+" : memoryChangeBytes < 0 ? "−" : "±";
  const timing = modelled
    ? "On the card's clock, not measured. Work that is still queued is left out."
    : devices.some(({ simulated }) => simulated)
      ? "Wall time on this machine's CPU"
      : "Wall time";
  setChildren(
    node,
    el("span", { title: timing }, formatMs(ms), modelled && `, ${modelled}`),
    ...devices.slice(0, MAX_DEVICES).map(deviceLabel),
    more.length > 0 && el("span", { title: more.join(", ") }, `and ${more.length} more`),
    el("span", { title: copies }, `copied ${formatBytes(h2d + d2h + d2d)}`),
    el(
      "span",
      { title: "Change in live tensors, on all devices" },
      `memory ${sign}${formatBytes(Math.abs(memoryChangeBytes))}`,
    ),
  );
}
