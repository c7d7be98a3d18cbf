import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { ICommandPalette } from "@jupyterlab/apputils";
import type { Settings } from "../settings";
import type { ActiveLink } from "./active";
import { openDeviceMenu } from "./device-menu";

export interface CommandContext {
  app: JupyterFrontEnd;
  palette: ICommandPalette | null;
  active: ActiveLink;
  settings: Settings;
  showPanel(): void;
}

type Command = Parameters<JupyterFrontEnd["commands"]["addCommand"]>[1];

export function addCommands({ app, palette, active, settings, showPanel }: CommandContext): void {
  const isEnabled = (): boolean => active.link !== undefined;
  const isSync = (): boolean => active.link?.pending.sync ?? active.link?.state?.sync ?? false;
  const commands: Record<string, Command> = {
    "devicelab:choose-device": {
      label: "Choose Device…",
      isEnabled,
      execute: () => {
        const { link, widget } = active;
        // A console has no picker, and a narrow notebook may hide its own.
        const anchor = widget?.toolbar.node.querySelector<HTMLElement>(".dl-picker-button") ?? widget?.node;
        // Wait until the palette has closed. Otherwise it would take the focus from the menu.
        if (link && anchor) requestAnimationFrame(() => openDeviceMenu(link, anchor));
      },
    },
    "devicelab:toggle-sync": {
      label: "Sync Errors: Stop at the Launching Line",
      isEnabled,
      isToggled: isSync,
      execute: () => active.link?.choose({ sync: !isSync() }),
    },
    "devicelab:show-panel": { label: "Show Live Device Panel", execute: showPanel },
    "devicelab:toggle-badges": {
      label: "Show Cell Badges",
      isToggled: () => settings.cellBadges,
      execute: () => settings.toggleBadges(),
    },
  };
  for (const [command, options] of Object.entries(commands)) {
    app.commands.addCommand(command, options);
    palette?.addItem({ command, category: "devicelab" });
  }
}
