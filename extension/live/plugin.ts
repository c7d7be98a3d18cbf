import { ILayoutRestorer, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette, IToolbarWidgetRegistry } from "@jupyterlab/apputils";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import { ISettingRegistry } from "@jupyterlab/settingregistry";
import { IStatusBar } from "@jupyterlab/statusbar";
import { PLUGIN_ID, Settings } from "../settings";
import { ActiveLink } from "./active";
import { showBadges } from "./badges";
import { addCommands } from "./commands";
import { linkOf } from "./link";
import { LivePanel } from "./panel";
import { DevicePicker } from "./picker";
import { DeviceStatus } from "./status";

export const livePlugin: JupyterFrontEndPlugin<void> = {
  id: PLUGIN_ID,
  description: "The device picker, status bar item, live panel and cell badges.",
  autoStart: true,
  requires: [INotebookTracker, IToolbarWidgetRegistry, ISettingRegistry],
  // Notebook 7 has no status bar and does not restore its layout.
  optional: [IStatusBar, ICommandPalette, ILayoutRestorer],
  activate(
    app,
    notebooks: INotebookTracker,
    toolbars: IToolbarWidgetRegistry,
    registry: ISettingRegistry,
    statusBar: IStatusBar | null,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null,
  ) {
    const settings = new Settings();
    settings.load(registry).catch((error) => console.warn("devicelab is using its default settings.", error));
    const active = new ActiveLink(app.shell);

    toolbars.addFactory<NotebookPanel>(
      "Notebook",
      "devicelab-device",
      (notebook) => new DevicePicker(linkOf(notebook.sessionContext)),
    );
    notebooks.widgetAdded.connect((_, notebook) => showBadges(notebook, settings));

    const panel = new LivePanel(active, settings);
    const showPanel = (): void => app.shell.activateById(panel.id);
    app.shell.add(panel, "right", { rank: 900, type: "Devices" });
    restorer?.add(panel, panel.id);

    statusBar?.registerStatusItem("devicelab:status", {
      item: new DeviceStatus(active, showPanel),
      align: "left",
      rank: 2,
      isActive: () => active.isInFront && active.link?.state?.device !== undefined,
      activeStateChanged: active.changed,
    });
    addCommands({ app, palette, active, settings, showPanel });
  },
};
