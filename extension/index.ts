import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { IThemeManager } from "@jupyterlab/apputils";
import { INotebookTracker } from "@jupyterlab/notebook";
import { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { PLOT_MIME } from "../kernel/shared/charts/plot/spec";
import { PROFILE_MIME } from "../kernel/shared/profile";
import { themeChanged } from "./charts/theme";
import { livePlugin } from "./live/plugin";
import { magicsPlugin } from "./magics/plugin";
import { addRenderer } from "./output";
import { type Reveal, revealLine } from "./profile/reveal";
import { skippedCellsPlugin } from "./skipped-cells";

const outputsPlugin: JupyterFrontEndPlugin<void> = {
  id: "devicelab:outputs",
  description: "Draws profiles and plots.",
  autoStart: true,
  requires: [IRenderMimeRegistry],
  optional: [INotebookTracker, IThemeManager],
  activate(
    _,
    registry: IRenderMimeRegistry,
    notebooks: INotebookTracker | null,
    themes: IThemeManager | null,
  ) {
    const reveal: Reveal = (output, place) => void revealLine(notebooks, output, place);
    addRenderer(registry, {
      mimeType: PROFILE_MIME,
      noun: "profile",
      async load() {
        const { ProfileView } = await import("./profile/view");
        return (data, fail) => new ProfileView(data, fail, reveal);
      },
    });
    addRenderer(registry, {
      mimeType: PLOT_MIME,
      noun: "plot",
      load: async () => (await import("./plot/view")).createPlotView,
    });
    themes?.themeChanged.connect(() => themeChanged.emit());
  },
};

export default [outputsPlugin, livePlugin, magicsPlugin, skippedCellsPlugin];
