import { DEVICE_NAMES } from "../../devices/catalogue/names";
import type { Magic } from "../magic";
import { SETTINGS } from "./settings";

export const deviceMagic: Magic = {
  name: "device",
  summary: "List devices, choose where tensors run, and set how errors and limits are handled.",
  kinds: ["line", "cell"],
  forms: [
    {
      usage: "%device",
      help: "Lists every device with its memory and load, or why it is not available.",
    },
    {
      usage: "%device NAME",
      help: "Selects a device, or the first available of a list such as gpu,sim.",
    },
    { usage: "%%device [NAME] [--sync] [--nan]", help: "The same for this cell alone." },
    {
      usage: "%device sync on|off [--nan]",
      help: "Waits for each op, so that the launching line throws its error.",
    },
    { usage: "%device strict on|off", help: "Makes an implicit transfer an error, as it is in PyTorch." },
    {
      usage: "%device waits allow|warn|error",
      help: "Reports each line that blocks on the device, as dataSync and print do.",
    },
    {
      usage: "%device limit SIZE|off",
      help: "Caps the device's tensor memory. 1 MB is 10^6 bytes, and 1 MiB 2^20.",
    },
    {
      usage: "%device precision fp32|tf32|bf16|fp16",
      help: "Sets mixed precision (autocast) for the current device.",
    },
    {
      usage: "%device reset",
      help: "Undoes sync, strict, waits, limit, precision and %memory auto, on every device.",
    },
    {
      usage: "%device doctor",
      help: "Checks every part from the card to Jupyter, and gives remedies.",
    },
    {
      usage: "%device bench [NAME]",
      help: "Measures FLOP/s, memory and copy bandwidth, and launch latency.",
    },
  ],
  options: [
    { name: "sync", help: "Wait for each op in this cell." },
    { name: "nan", help: "Also stop at the first op that makes NaN or Infinity." },
  ],
  suggest(words) {
    if (words.length === 0) return [...DEVICE_NAMES, ...Object.keys(SETTINGS)];
    const setting = words[0].toLowerCase();
    return words.length === 1 && Object.hasOwn(SETTINGS, setting)
      ? SETTINGS[setting as keyof typeof SETTINGS]
      : [];
  },
  run: async (call) => (await import("./run")).runDeviceMagic(call),
};
