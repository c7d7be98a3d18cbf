import {
  barrier,
  describeDevice,
  listDevices,
  setModes,
  useDevice,
  withDevice,
  type Modes,
} from "../../devices";
import { DEVICE_NAMES } from "../../devices/catalogue/names";
import { resolve, type Resolution } from "../../devices/catalogue/resolve";
import { activeDevice } from "../../devices/selection";
import { resetSettings, setCellModes, setLimit, setPrecision } from "../../devices/settings";
import { probe } from "../../hardware/probe";
import { ExplainedError, UsageError } from "../../session/errors";
import { COMMAND } from "../../session/installation";
import { findNearest } from "../../session/nearest";
import { note, show } from "../../session/output";
import { formatBytes, parseBytes } from "../../shared/format/units";
import type { MagicCall } from "../magic";
import { SETTINGS } from "./settings";
import { deviceTable } from "./table";

type Setting = keyof typeof SETTINGS;

const say = (text: string): void => show({ "text/plain": text });

export async function runDeviceMagic(call: MagicCall): Promise<{ value: unknown } | undefined> {
  const [first = "", ...rest] = call.words;
  const setting = first.toLowerCase();
  if (call.cell) return runCell(call);
  if (Object.hasOwn(SETTINGS, setting)) {
    if (call.options.sync || (call.options.nan && setting !== "sync")) throw misplacedOption();
    await applySetting(setting as Setting, rest.join(" ").toLowerCase(), call.options.nan === true);
  } else if (call.options.sync || call.options.nan) throw misplacedOption();
  else if (first === "") show(deviceTable(listDevices()));
  else {
    const resolution = resolveWords(call.words);
    useDevice(resolution.device.name);
    say(describeChoice(resolution));
  }
  return undefined;
}

async function runCell({ words, options, code }: MagicCall): Promise<{ value: unknown }> {
  if (Object.hasOwn(SETTINGS, words[0]?.toLowerCase() ?? "")) {
    throw new UsageError(
      `%%device takes a device, --sync and --nan. Write %device ${words.join(" ")}, with one %.`,
    );
  }
  if (words.length === 0 && !options.sync && !options.nan) {
    throw new UsageError(
      "%%device needs a device or --sync, as in %%device sim. To list the devices: %device",
    );
  }
  const resolution = words.length > 0 ? resolveWords(words) : { device: activeDevice(), passedOver: [] };
  const { device, passedOver } = resolution;
  if (passedOver.length > 0) say(describeChoice(resolution));
  if (options.sync || options.nan) {
    // Earlier work must not have its errors put down to this cell's first op.
    barrier();
    setCellModes({ sync: true, ...(options.nan && { nan: true }) });
  }
  return withDevice(device.name, () => code!.run());
}

function resolveWords(words: string[]): Resolution {
  const spec = words.join(" ");
  const first = words[0].toLowerCase();
  const nearest = findNearest(first, [...DEVICE_NAMES, ...Object.keys(SETTINGS)]);
  if (nearest && Object.hasOwn(SETTINGS, nearest)) {
    throw new UsageError(
      `%device has no "${words[0]}". Did you mean %device ${[nearest, ...words.slice(1)].join(" ")}?`,
    );
  }
  return resolve(spec);
}

function describeChoice({ device, passedOver }: Resolution): string {
  return [`Using ${device.name}: ${describeDevice(device.name).description}.`, ...passedOver].join("\n");
}

function misplacedOption(): UsageError {
  return new UsageError("Use %%device --sync --nan for one cell, or %device sync on --nan from here on.");
}

function choose<S extends Setting>(setting: S, word: string): (typeof SETTINGS)[S][number] {
  const choices: readonly string[] = SETTINGS[setting];
  if (choices.includes(word)) return word as never;
  const nearest = findNearest(word, choices);
  const guess = nearest ? ` Did you mean ${nearest}?` : "";
  throw new UsageError(`Write %device ${setting} ${choices.join("|")}.${guess}`);
}

const WAITS: Record<Modes["waits"], string> = {
  allow: "Lines that block on the device are not reported.",
  warn: "Each line that blocks on the device gets a note.",
  error: "A line that blocks on the device is an error.",
};

async function applySetting(setting: Setting, word: string, nan: boolean): Promise<void> {
  switch (setting) {
    case "sync": {
      const sync = choose(setting, word) === "on";
      barrier();
      setModes({ sync, nan: sync && nan });
      const also = nan ? ", and NaN or Infinity stops it" : "";
      return say(
        sync
          ? `Sync is on: each op is waited for${also}. That makes it slower.`
          : "Sync is off: errors arrive late.",
      );
    }
    case "strict": {
      const strict = choose(setting, word) === "on";
      setModes({ strict });
      return say(
        strict ? "Strict is on: an implicit transfer is an error." : "Strict is off: tensors move as needed.",
      );
    }
    case "waits": {
      const waits = choose(setting, word);
      setModes({ waits });
      return say(WAITS[waits]);
    }
    case "limit":
      return limit(word);
    case "precision": {
      const precision = choose(setting, word);
      await import("../../tfjs");
      setPrecision(activeDevice(), precision);
      return say(
        `Matrix products and convolutions on ${activeDevice().label} use ${precision}. Weights keep their format.`,
      );
    }
    case "reset":
      if (word) throw new UsageError("%device reset takes nothing more.");
      barrier();
      resetSettings();
      return say("Every device has its default settings.");
    case "doctor":
      if (word) throw new UsageError("%device doctor takes nothing more.");
      return say(await askDoctor());
    case "bench":
      return (await import("../../measure/bench")).showBench(word || undefined);
  }
}

/** Doctor runs in a child process, which inherits the kernel's environment. */
async function askDoctor(): Promise<string> {
  // Longer than the three checks in a row that doctor may have to wait for.
  const result = await probe<string>("diagnostics", ["doctor"], 600);
  if ("failure" in result)
    throw new ExplainedError(`Doctor ${result.failure}. Run ${COMMAND} doctor in a terminal.`);
  return result.answer;
}

function limit(word: string): void {
  const bytes = word === "off" ? undefined : parseBytes(word);
  if (word !== "off" && (!bytes || /^[\d.,_]+$/.test(word))) {
    throw new UsageError(
      "Write %device limit with a size above zero and its unit, such as 512MB or 1.5GiB, or off.",
    );
  }
  const device = activeDevice();
  setLimit(device, bytes);
  const { limitBytes, totalBytes = Infinity, liveBytes } = describeDevice(device.name);
  if (limitBytes === undefined) return say(`${device.label} has no limit but its memory.`);
  const source = bytes === undefined ? ", by DEVICELAB_MEMORY_LIMIT" : "";
  say(
    `${device.label} is limited to ${formatBytes(limitBytes)}${source}, of which ${formatBytes(liveBytes)} is in use.`,
  );
  if (limitBytes > totalBytes) note(`it has only ${formatBytes(totalBytes)}, so it runs out before that.`);
}
