// The memory to train a model and to serve it.

import { sum } from "d3-array";
import { bytesOf } from "../../core/formats";
import { formatBytes, formatCount, formatNumber, plural } from "../../shared/format/units";
import { isMixed, OPTIMIZER_SLOTS, type Row, type Settings, type Workload } from "./input";

/** A usual matrix, since a quantised one also has scales. */
const SIDE = 4096;
const SERVING_TYPES = { float32: "float32", half: "float16", int8: "int8", int4: "int4" };

function bytesAWeight(serving: Settings["serving"]): number {
  return bytesOf({ shape: [SIDE, SIDE], dtype: SERVING_TYPES[serving] }) / SIDE ** 2;
}

export function memoryRows(workload: Workload, settings: Settings): Row[] {
  const [train, infer] = [toTrain(workload, settings), toInfer(workload, settings)];
  const memory = settings.memoryBytes ?? settings.card?.memoryBytes;
  const rows = [...train.rows, ...eachCardRows(workload, settings, memory), ...infer.rows];
  if (!memory) return rows;
  // With several cards, the batch is each card's, so more cards do not divide its activations.
  const own = settings.gpus > 1 ? activationBytesOf(workload) : 0;
  const trainCards = Math.ceil((train.bytes - own) / Math.max(0, memory - own));
  const inferCards = Math.ceil(infer.bytes / memory);
  const short =
    trainCards === Infinity
      ? "; the activations of this --batch alone fill a card"
      : trainCards > settings.gpus
        ? `; training does not fit on ${formatCount(settings.gpus)}`
        : "";
  const working = `to train, and ${formatCount(inferCards)} to infer in ${settings.serving}, at ${formatBytes(memory)} each${short}`;
  return [
    ...rows,
    ["fewest cards", trainCards === Infinity ? "no number" : formatCount(trainCards), working],
    ...decodingRows(workload, settings, infer.bytes, inferCards),
  ];
}

function activationBytesOf({ activations, batch }: Workload): number {
  return (activations?.bytes ?? 0) * batch;
}

function describeBatch({ batch, sequence }: Workload): string {
  return `batch ${formatCount(batch)}${sequence ? ` × ${plural(sequence.tokens, "token")}` : ""}`;
}

function toTrain(workload: Workload, { optimizer, precision }: Settings): { rows: Row[]; bytes: number } {
  const { parameters, trainable = parameters, activations } = workload;
  const state = 4 * OPTIMIZER_SLOTS[optimizer];
  const full = 4 * parameters + (4 + state) * trainable;
  const mixed = full + 2 * parameters;
  const activationBytes = activationBytesOf(workload);
  const rows: Row[] = [
    [
      "train, float32",
      formatBytes(full),
      `${8 + state} bytes a parameter: weights 4, gradients 4, ${optimizer} ${state}`,
    ],
    [
      "train, mixed",
      formatBytes(mixed),
      `${10 + state} bytes a parameter: that, and half-precision weights 2`,
    ],
    activations
      ? [
          "activations",
          formatBytes(activationBytes),
          `more to train in ${precision} at ${describeBatch(workload)} (${activations.basis})`,
        ]
      : ["activations", "not counted", "they need more memory, and grow with the batch"],
  ];
  return { rows, bytes: (isMixed(precision) ? mixed : full) + activationBytes };
}

function eachCardRows(
  workload: Workload,
  { gpus, shard, optimizer, precision }: Settings,
  memory?: number,
): Row[] {
  if (gpus === 1) return [];
  const { parameters, trainable = parameters } = workload;
  const [weightParts, stateParts] = [shard === "all" ? gpus : 1, shard === "none" ? 1 : gpus];
  const parts = {
    weights: ((isMixed(precision) ? 6 : 4) * parameters) / weightParts,
    gradients: (4 * trainable) / weightParts,
    [optimizer]: (4 * OPTIMIZER_SLOTS[optimizer] * trainable) / stateParts,
    activations: activationBytesOf(workload),
  };
  const bytes = sum(Object.values(parts));
  const listed = Object.entries(parts).flatMap(([name, each]) =>
    each ? `${name} ${formatBytes(each)}` : [],
  );
  const remedy = shard === "all" ? "use more cards, or a smaller --batch" : "try --shard all";
  const short = memory && bytes > memory ? `; over ${formatBytes(memory)}, so ${remedy}` : "";
  return [["each card", formatBytes(bytes), `with --shard ${shard}: ${listed.join(", ")}${short}`]];
}

function toInfer(workload: Workload, { serving }: Settings): { rows: Row[]; bytes: number } {
  const { parameters, sequence, batch } = workload;
  const rows = (Object.keys(SERVING_TYPES) as Settings["serving"][]).map((format): Row => {
    const each = formatNumber(bytesAWeight(format));
    const working = `${each} ${each === "1" ? "byte" : "bytes"} a parameter${format.startsWith("int") ? ", with scales" : ""}`;
    return [`infer, ${format}`, formatBytes(bytesAWeight(format) * parameters), working];
  });
  const weightBytes = bytesAWeight(serving) * parameters;
  if (!sequence) return { rows, bytes: weightBytes };
  const { layers, kvWidth, tokens } = sequence;
  const size = serving === "float32" ? 4 : 2;
  const cacheBytes = 2 * layers * kvWidth * size * tokens * batch;
  const working = `more to infer: 2 × ${plural(layers, "layer")} × ${formatCount(kvWidth)} × ${size} bytes × ${describeBatch(workload)}`;
  return { rows: [...rows, ["KV cache", formatBytes(cacheBytes), working]], bytes: weightBytes + cacheBytes };
}

/** Each new token reads all the weights and the cache, so the memory's bandwidth bounds their rate. */
function decodingRows(
  { sequence, batch }: Workload,
  { card }: Settings,
  bytes: number,
  cards: number,
): Row[] {
  if (!sequence || !card) return [];
  const rate = (batch * cards * card.bytesPerSecond) / bytes;
  const working = `at most: ${plural(cards, "card")} × ${formatBytes(card.bytesPerSecond)}/s ÷ ${formatBytes(bytes)} of weights and cache × batch ${formatCount(batch)}`;
  return [["decoding", `${formatNumber(rate)} tokens/s`, working]];
}
