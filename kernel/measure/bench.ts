// `%device bench`: measures a device's ceilings (its highest rates).

import { precisionOn } from "../devices/selection";
import "../tfjs";
import * as tf from "@tensorflow/tfjs";
import { median } from "d3-array";
import {
  barrier,
  currentDevice,
  describeDevice,
  type DeviceInfo,
  modes,
  resolveDevice,
  withDevice,
} from "../devices";
import { copyTime } from "../costs/card-model";
import type { Card } from "../costs/cards";
import { measureCopies } from "../hardware/nvidia";
import { resolve } from "../devices/catalogue/resolve";
import { setCellModes } from "../devices/settings";
import { messageOf, UsageError } from "../session/errors";
import { show } from "../session/output";
import { deviceLabel, DIRECTION_NAMES } from "../shared/profile/labels";
import { textTable } from "../shared/format/text-table";
import { formatBytes, formatMs, formatNumber, formatSi } from "../shared/format/units";
import { saveCeilings } from "../profile/ceilings";
import { deviceNotes, traitsOf } from "../profile/notes";
import { recordSync } from "../profile/record/recording";
import { now } from "../session/clock";

const REPEATS = 5;
/** Work this long hides the cost of launching it. */
const LONG_ENOUGH_MS = 40;
const MAX_QUEUED = 1000;
const MAX_MATRIX = 8192;
/** Larger than any cache. */
const MAX_VECTOR_BYTES = 2 ** 27;
const COPY_BYTES = 2 ** 25;
const LAUNCHES = 100;
/** Many short runs, so that on a busy machine one is still undisturbed. */
const LAUNCH_REPEATS = 30;

type Row = [name: string, figure: string, method: string];

export async function showBench(spec?: string): Promise<void> {
  const device = describeDevice(spec === undefined ? currentDevice() : resolveDevice(spec));
  const traits = traitsOf(device.name);
  const { sync, nan, waits } = modes;
  let lines;
  setCellModes({ sync: false, nan: false, waits: "allow" });
  try {
    const { timeModel } = resolve(device.name).device.open();
    lines = withDevice(device.name, () =>
      timeModel ? timeModel.withoutValues(() => measure(device)) : measure(device),
    );
  } finally {
    setCellModes({ sync, nan, waits });
  }
  show({
    "text/plain": [
      `${deviceLabel(device.name, traits)}${device.modelled ? "" : ", measured"}`,
      ...lines,
      ...deviceNotes([traits]),
    ].join("\n"),
  });
}

function measure(device: DeviceInfo): string[] {
  // Three tensors are live at once, and as many results as are queued.
  const spareBytes = ((device.limitBytes ?? device.totalBytes ?? Infinity) - device.liveBytes) / 8;
  if (spareBytes < 2 ** 18) {
    throw new UsageError(
      `${device.name} needs over 2 MB free to be measured. Try %memory free or %device limit off.`,
    );
  }
  const product = measureProducts(spareBytes);
  const sums = measureSums(
    Math.min(spareBytes, device.javascript || device.software ? 2 ** 23 : MAX_VECTOR_BYTES),
  );
  const { launchMs, roundTripMs } = measureLaunches();
  const { index, isHost } = resolve(device.name).device;
  const precision = precisionOn(resolve(device.name).device);
  const inPrecision = precision === "fp32" ? "" : ` in ${precision}`;
  const rows: Row[] = [
    [
      "arithmetic",
      formatSi(product.rate, "FLOP/s"),
      `a ${product.size} × ${product.size} matrix product${inPrecision}`,
    ],
    [
      "memory",
      formatSi(sums.rate, "B/s"),
      `adding two tensors of ${formatBytes(sums.bytes)}, ${sums.count} at a time`,
    ],
    [
      "ridge",
      `${formatNumber(product.rate / sums.rate)} FLOP/B`,
      "an op with fewer FLOPs per byte is memory-bound",
    ],
    ...(isHost ? [] : copyRows(Math.min(spareBytes, COPY_BYTES))),
    ...(device.uuid !== undefined ? pinnedRows(index) : []),
    ...modelledPinnedRows(resolve(device.name).device.card),
    ["launch", formatMs(launchMs), "one op on one number, among many"],
    ["round trip", formatMs(roundTripMs), "the same op, and reading its result"],
  ];
  // The model gives its roofline without this.
  if (device.modelled) return ["", textTable(rows, "lrl"), ""];
  let conclusion = `Profiles on ${device.name}${inPrecision} now have a roofline.`;
  try {
    saveCeilings({
      name: device.name,
      source: "measured",
      flopsPerSecond: product.rate,
      bytesPerSecond: sums.rate,
      launchMs,
    });
  } catch (error) {
    conclusion += ` It could not be saved for later kernels: ${messageOf(error)}`;
  }
  return ["", textTable(rows, "lrl"), "", conclusion];
}

/** A ceiling is the best that was seen, so this is the shortest of the repeats, after a warm-up. */
function bestMs(work: () => unknown, repeats = REPEATS): number {
  const times = Array.from({ length: repeats + 1 }, () => {
    barrier();
    const start = now();
    tf.tidy(() => void work());
    barrier();
    return now() - start;
  });
  return Math.min(...times.slice(1));
}

/** The time of one op among enough queued ones to hide the cost of the barriers. */
function bestOpMs(op: () => tf.Tensor, repeats?: number): { ms: number; count: number } {
  const queued = (count: number) => (): void => {
    for (let index = 0; index < count; index++) op().dispose();
  };
  let count = 1;
  for (let ms; (ms = bestMs(queued(count), 1)) < LONG_ENOUGH_MS && count < MAX_QUEUED;) {
    count = Math.min(MAX_QUEUED, Math.ceil((1.2 * count * LONG_ENOUGH_MS) / ms));
  }
  return { ms: bestMs(queued(count), repeats) / count, count };
}

function measureProducts(spareBytes: number): { rate: number; size: number } {
  let best = { rate: 0, size: 0 };
  for (let size = 128; size <= MAX_MATRIX && 4 * size * size <= spareBytes; size *= 2) {
    const { ms } = tf.tidy(() => {
      const matrix = tf.fill([size, size], 0.5);
      return bestOpMs(() => tf.matMul(matrix, matrix), 2);
    });
    const rate = (2e3 * size ** 3) / ms;
    if (rate > best.rate) best = { rate, size };
    if (ms > LONG_ENOUGH_MS) break;
  }
  return best;
}

function measureSums(maxBytes: number): { rate: number; bytes: number; count: number } {
  const length = Math.floor(maxBytes / 4);
  const { ms, count } = tf.tidy(() => {
    const [a, b] = [tf.fill([length], 1), tf.fill([length], 2)];
    return bestOpMs(() => tf.add(a, b));
  });
  // Two are read and one is written.
  return { rate: (3e3 * 4 * length) / ms, bytes: 4 * length, count };
}

function copyRows(bytes: number): Row[] {
  const values = new Float32Array(Math.floor(bytes / 4)).fill(1);
  const roundTrip = (): void => tf.tidy(() => void tf.tensor1d(values).neg().dataSync());
  const runs = Array.from({ length: REPEATS }, () => recordSync(roundTrip).recorder.copies.totals);
  return (["h2d", "d2h"] as const).map((direction) => {
    const rate = median(runs, (run) => (1e3 * run[direction].bytes) / run[direction].ms)!;
    return [
      `copy ${DIRECTION_NAMES[direction]}`,
      formatSi(rate, "B/s"),
      `a tensor of ${formatBytes(values.byteLength)}`,
    ];
  });
}

function pinnedRows(card: number): Row[] {
  const copies = measureCopies(card);
  const method = `${formatBytes(copies.bytes)} through the CUDA driver`;
  return (["h2d", "d2h"] as const).flatMap((direction) =>
    (["pageable", "pinned"] as const).map((kind): Row => [
      `${kind} ${DIRECTION_NAMES[direction]}`,
      formatSi(copies[kind][direction], "B/s"),
      method,
    ]),
  );
}

function modelledPinnedRows(card: Card | undefined): Row[] {
  if (!card) return [];
  const { ms } = copyTime(card, { direction: "h2d", bytes: COPY_BYTES, pinned: true });
  const rate = formatSi((1e3 * COPY_BYTES) / ms, "B/s");
  return [["pinned copy", rate, "from the card's model; the two copies above are pageable"]];
}

function measureLaunches(): { launchMs: number; roundTripMs: number } {
  return tf.tidy(() => {
    const one = tf.fill([1], 1);
    const each = (count: number, work: () => unknown): number =>
      bestMs(() => Array.from({ length: count }, work), LAUNCH_REPEATS) / count;
    return {
      launchMs: each(LAUNCHES, () => tf.neg(one)),
      roundTripMs: each(LAUNCHES / 10, () => tf.neg(one).dataSync()),
    };
  });
}
