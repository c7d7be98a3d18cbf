// The arithmetic of `%estimate`; docs/estimate.md explains it.

import { CARDS_A_MACHINE } from "../../costs/card-model/links";
import { NETWORK_NOTE } from "../../profile/notes";
import { peakFlops } from "../../profile/peak";
import { escapeHtml } from "../../shared/format/escape";
import { type Column, tableHtml } from "../../shared/format/table";
import { textTable } from "../../shared/format/text-table";
import {
  formatCount,
  formatMs,
  formatNumber,
  formatShare,
  formatSi,
  plural,
} from "../../shared/format/units";
import { estimateCommunication, type StepCommunication } from "./communication";
import type { Row, Settings, Workload } from "./input";
import { memoryRows } from "./memory";

const DEFAULT_MFU = 0.4;
/** The world's average for 2024, from the IEA's Electricity 2025. */
const DEFAULT_GRAMS_PER_KWH = 445;

const COLUMNS: Column<Row>[] = [
  { title: "figure", kind: "text", text: ([label]) => label },
  { title: "estimate", kind: "text", text: ([, answer]) => answer },
  { title: "how", kind: "text", wraps: true, text: ([, , working]) => working },
];

/** By MIME type. JupyterLab would break the text's long rows in the middle of a word. */
export function describeEstimate(workload: Workload, settings: Settings): Record<string, string> {
  const { parameters, trainable = parameters, assumption } = workload;
  const { card, gpus } = settings;
  const frozen = trainable < parameters ? `, ${formatCount(trainable)} of them trained` : "";
  const heading = `Estimate for ${formatCount(parameters)} parameters${frozen}. It is arithmetic, not a timed run.`;
  const notes = [
    assumption,
    gpus > 1 && describeLinks(settings),
    card && `${card.name}: peak figures without sparsity. Check them in their source: ${card.source}.`,
  ].flatMap((note) => (note ? note.split("\n") : []));
  const rows = [...memoryRows(workload, settings), ...runRows(workload, settings)];
  const line = (text: string): string => `<div>${escapeHtml(text)}</div>`;
  return {
    "text/plain": [heading, textTable(rows), notes.join("\n")].filter(Boolean).join("\n\n"),
    "text/html": [line(heading), tableHtml({ columns: COLUMNS, rows }), ...notes.map(line)].join(""),
  };
}

function describeLinks({ card, gpus, modelled }: Settings): string {
  if (!card)
    return "Communication between cards is not counted: it lowers the MFU that a run reaches. Give --card to model it.";
  return [
    !modelled &&
      "An MFU includes communication, so its exposed part is not added to the time. With a model, --modelled adds it.",
    gpus > CARDS_A_MACHINE && NETWORK_NOTE,
  ]
    .filter(Boolean)
    .join("\n");
}

function communicationRows(links: StepCommunication | undefined, computeMs: number, batch: number): Row[] {
  if (!links) return [];
  const { ms, exposedMs } = links;
  return [
    [
      "communication",
      formatMs(ms),
      `a step, beside ${formatMs(computeMs)} of arithmetic at batch ${formatCount(batch)} on each card`,
    ],
    [
      "exposed",
      formatShare(exposedMs / (computeMs + exposedMs)),
      `of a step: ${formatMs(exposedMs)} that no arithmetic hides`,
    ],
  ];
}

function runRows(workload: Workload, settings: Settings): Row[] {
  const { parameters, pass, sequence, batch } = workload;
  const { count, unit, gpus, card, precision, mfu = DEFAULT_MFU } = settings;
  const perExample = unit === "token" && sequence ? sequence.tokens : 1;
  const [forward, backward] = pass
    ? [pass.forwardFlops / perExample, pass.backwardFlops / perExample]
    : [2 * parameters, 4 * parameters];
  const tflops = settings.tflops ?? (card && peakFlops(card, precision) / 1e12);
  // Without a traced pass, the FLOPs are those of one token, however the run is counted.
  const stepFlops = (forward + backward) * batch * (pass ? perExample : (sequence?.tokens ?? 1));
  const computeMs = workload.stepMs ?? stepFlops / (tflops! * 1e9 * mfu);
  const links = estimateCommunication(workload, settings, computeMs);
  const linkRows = communicationRows(links, computeMs, batch);
  const stepMs = workload.stepMs && workload.stepMs + (links?.exposedMs ?? 0);
  if (count === undefined) {
    const speed = tflops === undefined ? ", and --card or --tflops" : "";
    return [...linkRows, ["time", "not known", `give --${unit}s${speed}`]];
  }
  const flops = (forward + backward) * count;
  const each = pass
    ? `(${formatSi(forward, "FLOP")} forward + ${formatSi(backward, "FLOP")} backward)`
    : "6 × parameters";
  const compute: Row = [
    "compute",
    `${Number(flops.toPrecision(3)).toExponential()} FLOPs`,
    `${each} × ${plural(count, unit)}`,
  ];
  if (tflops === undefined) return [compute, ["time", "not known", "give --card or --tflops"]];
  const secondsAtPeak = flops / (gpus * tflops * 1e12);
  const seconds = stepMs ? ((count / perExample / batch) * stepMs) / 1e3 / gpus : secondsAtPeak / mfu;
  const peak = `${formatNumber(tflops)} TFLOP/s${settings.tflops ? "" : ` (${precision})`}`;
  const assumed = settings.mfu === undefined ? " (assumed; --mfu)" : "";
  // Winograd's and the FFT's convolutions need fewer FLOPs than are counted.
  const share =
    secondsAtPeak > seconds
      ? "its convolutions skip some of these FLOPs"
      : `MFU ${formatShare(secondsAtPeak / seconds)} of ${peak}`;
  const working = stepMs
    ? `${plural(gpus, "card")}, a step at batch ${formatCount(batch)} in ${formatMs(stepMs)} (modelled for the ${card!.name}): ${share}`
    : `${plural(gpus, "card")} × ${peak} × ${formatShare(mfu)} of peak${assumed}`;
  const speed: Row = [
    "speed",
    `${formatNumber(count / seconds)} ${unit}s/s`,
    "in training, on all cards together",
  ];
  return [
    compute,
    ...linkRows,
    ["time", describeHours(seconds / 3600), working],
    speed,
    ...costRows(settings, (seconds / 3600) * gpus),
  ];
}

function describeHours(hours: number): string {
  const days = hours / 24;
  if (hours < 1) return formatMs(hours * 3600e3);
  return `${days < 1 ? days.toFixed(2) : formatNumber(days)} days (${formatNumber(hours)} h)`;
}

function costRows(
  { price, card, watts = card?.watts, pue, gramsPerKwh }: Settings,
  cardHours: number,
): Row[] {
  const used = `${formatNumber(cardHours)} card-hours`;
  const cost: Row =
    price === undefined
      ? ["cost", "not known", `${used}; give --price for one`]
      : [
          "cost",
          formatNumber(cardHours * price),
          `${used} × ${formatNumber(price)}, in the currency of --price`,
        ];
  if (watts === undefined) return [cost, ["energy", "not known", "give --card or --watts"]];
  const wattHours = cardHours * watts * (pue ?? 1);
  const grams = (wattHours / 1e3) * (gramsPerKwh ?? DEFAULT_GRAMS_PER_KWH);
  const grid =
    gramsPerKwh === undefined
      ? `${DEFAULT_GRAMS_PER_KWH} g/kWh (world average in 2024, IEA; --carbon)`
      : `${gramsPerKwh} g/kWh`;
  const mass = grams < 1e6 ? formatSi(grams, "g") : `${formatNumber(grams / 1e6)} t`;
  return [
    cost,
    [
      "energy",
      formatSi(wattHours, "Wh"),
      `${formatNumber(watts)} W a card${pue ? ` × PUE ${pue}` : ", cards only (--pue)"}`,
    ],
    ["carbon", `${mass} CO₂`, grid],
  ];
}
