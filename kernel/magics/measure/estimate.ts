import { UsageError } from "../../session/errors";
import { show } from "../../session/output";
import { type Card, CARD_NAMES, findCard } from "../../costs/cards";
import { isMixed, type Settings, type Workload } from "../../measure/estimate/input";
import { assumeWorkload } from "../../measure/estimate/parameters";
import { formatCount, parseBytes, parseCount } from "../../shared/format/units";
import type { Magic, MagicCall } from "../magic";
import { parsePrice, readChoice, readNumber, readText, readWhole } from "./values";

const OPTIMIZERS = ["adam", "momentum", "sgd"] as const;
const SHARDS = ["none", "optimizer", "all"] as const;
/** More than the largest cluster. The links are modelled card by card. */
const MAX_CARDS = 1e6;
const PRECISIONS = ["mixed", "fp32", "tf32", "bf16", "fp16", "int8", "int4"] as const;

export const estimateMagic: Magic = {
  name: "estimate",
  summary: "Estimate the memory, time, cost and energy of training and serving.",
  forms: [
    {
      usage: "%estimate --params 7B --tokens 1T --cards 64 --card h100 --shard all",
      help: "For a transformer of that size.",
    },
    { usage: "%estimate llama-2-7b --batch 8 --card a100", help: "For that preset of transformer()." },
    {
      usage: "%estimate MODEL --examples 600k --card t4",
      help: "For the model, or the weights, in that variable.",
    },
  ],
  kinds: ["line"],
  options: [
    { name: "params", value: "N", help: "Parameters, such as 125M, 7B or 7e9." },
    { name: "tokens", value: "N", help: "Tokens seen in all of training." },
    {
      name: "examples",
      value: "N",
      help: "Examples seen in all of training: the data's size times the epochs.",
    },
    { name: "cards", value: "N", help: "Cards that train in parallel, each on its own batch; 1 by default." },
    { name: "gpus", value: "N", help: "The same as --cards." },
    {
      name: "shard",
      value: "WHAT",
      help: "As in dataParallel: none, the default, optimizer or all.",
      suggestions: SHARDS,
    },
    {
      name: "card",
      value: "NAME",
      help: "Takes speed, memory and power from a table.",
      suggestions: CARD_NAMES,
    },
    { name: "tflops", value: "N", help: "One card's peak TFLOP/s." },
    { name: "memory", value: "SIZE", help: "One card's memory, such as 24GB." },
    { name: "watts", value: "N", help: "One card's power." },
    {
      name: "mfu",
      value: "SHARE",
      help: "The share of the peak that is reached, as 0.4 or 40%; 40% by default.",
    },
    { name: "modelled", help: "Times a training step of MODEL on a modelled --card, in place of --mfu." },
    {
      name: "precision",
      value: "NAME",
      help: "fp32, tf32, bf16, fp16 or mixed, a transformer's default. To serve: int8 or int4.",
      suggestions: PRECISIONS,
    },
    {
      name: "optimizer",
      value: "NAME",
      help: "adam, the default, momentum or sgd.",
      suggestions: OPTIMIZERS,
    },
    {
      name: "batch",
      value: "N",
      help: "Each card's batch size: by default 1 for a transformer, and else 32.",
    },
    { name: "context", value: "N", help: "Tokens in a sequence: by default the model's context, or 2,048." },
    { name: "price", value: "N", help: "The price of one card for an hour." },
    { name: "pue", value: "N", help: "The data centre's energy divided by the cards' energy; 1 by default." },
    { name: "carbon", value: "N", help: "Grams of CO₂ for a kWh." },
  ],
  async run(call) {
    const { describeEstimate } = await import("../../measure/estimate/training");
    show(describeEstimate(...(await readWorkload(call))));
    return undefined;
  },
};

async function readWorkload(call: MagicCall): Promise<[Workload, Settings]> {
  const parameters = readWhole(call, "params", "125M or 7B");
  const settings = readSettings(call, true);
  if (call.words.length + Number(parameters !== undefined) !== 1) {
    throw new UsageError(
      "%estimate takes either --params or the name of one model, as in %estimate --params 7B --tokens 1T --card h100",
    );
  }
  const { modelled, card, mfu, tflops } = settings;
  if (modelled && (!card || parameters !== undefined || mfu !== undefined || tflops !== undefined)) {
    throw new UsageError(
      "--modelled takes a model and --card, and no --mfu or --tflops: %estimate net --card t4 --modelled",
    );
  }
  if (parameters !== undefined) return [assumeWorkload(parameters, settings), settings];
  const { measureWorkload } = await import("../../measure/estimate/workload");
  return measureWorkload(call.words[0], (isTransformer) => readSettings(call, isTransformer));
}

function parseShare(text: string): number | undefined {
  const value = parseCount(text.replace(/%$/, ""));
  return value !== undefined && text.endsWith("%") ? value / 100 : value;
}

function readSettings(call: MagicCall, isTransformer: boolean): Settings {
  const [tokens, examples] = [readWhole(call, "tokens", "2.5B or 1T"), readWhole(call, "examples", "600k")];
  if (tokens && examples) throw new UsageError("Give --tokens or --examples, not both.");
  const name = readText(call, "card");
  const card = name === undefined ? undefined : findCard(name);
  return {
    count: tokens ?? examples,
    unit: examples || (!isTransformer && !tokens) ? "example" : "token",
    gpus: readCards(call),
    shard: readChoice(call, "shard", SHARDS) ?? "none",
    batch: readWhole(call, "batch", "128"),
    context: readWhole(call, "context", "2048"),
    card,
    modelled: call.options.modelled === true,
    optimizer: readChoice(call, "optimizer", OPTIMIZERS) ?? "adam",
    ...readPrecision(call, isTransformer ? "mixed" : "fp32", card),
    tflops: readNumber(call, "tflops", "a card's TFLOP/s, such as 312", (value) => value > 0 && value < 1e7),
    mfu: readNumber(
      call,
      "mfu",
      "a share, such as 0.4 or 40%",
      (value) => value > 0 && value <= 1,
      parseShare,
    ),
    memoryBytes: readNumber(
      call,
      "memory",
      "a size of 1MB or more, such as 24GB",
      (value) => value >= 1e6,
      parseBytes,
    ),
    watts: readNumber(call, "watts", "a card's power, such as 700"),
    price: readNumber(call, "price", "a price for an hour, such as 2.50", () => true, parsePrice),
    pue: readNumber(call, "pue", "a ratio of 1 or more, such as 1.2", (value) => value >= 1),
    gramsPerKwh: readNumber(call, "carbon", "grams of CO₂ for a kWh, such as 400", () => true),
  };
}

function readCards(call: MagicCall): number {
  const [cards, gpus] = [readWhole(call, "cards", "8"), readWhole(call, "gpus", "8")];
  if (cards && gpus) throw new UsageError("--cards and --gpus are the same. Give one of them.");
  const count = cards ?? gpus ?? 1;
  if (count > MAX_CARDS) throw new UsageError(`%estimate takes up to ${formatCount(MAX_CARDS)} cards.`);
  return count;
}

function readPrecision(
  call: MagicCall,
  usual: "mixed" | "fp32",
  card?: Card,
): Pick<Settings, "precision" | "serving"> {
  const name = readChoice(call, "precision", PRECISIONS) ?? usual;
  const half = card?.precisions.includes("bf16") === false ? "fp16" : "bf16";
  if (name === "int8" || name === "int4")
    return { precision: usual === "mixed" ? half : usual, serving: name };
  const precision = name === "mixed" ? half : name;
  if (card && !card.precisions.includes(precision))
    throw new UsageError(`The ${card.name} has no ${precision}. It has ${card.precisions.join(", ")}.`);
  return { precision, serving: isMixed(precision) ? "half" : "float32" };
}
