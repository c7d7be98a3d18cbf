import type { TimeitResult } from "../../measure/timeit-result";
import type { Repeats } from "../../measure/timing";
import { show } from "../../session/output";
import type { Magic, MagicCall } from "../magic";
import { readWhole, requireCode } from "./values";

export const timeMagic: Magic = {
  name: "time",
  summary: "Time code once, waiting for the device.",
  forms: [
    { usage: "%time CODE", help: "Shows CPU time, wall time, and how much of it was only the launch." },
    { usage: "const y = %time EXPRESSION", help: "The same, and keeps the value." },
    { usage: "%%time", help: "The same for the rest of the cell." },
  ],
  kinds: ["line", "cell"],
  takesCode: true,
  async run(call) {
    const code = requireCode(call, "time");
    const { startTimer } = await import("../../measure/timing");
    const run = await code.compile();
    const stop = startTimer();
    const { value } = await run();
    show({ "text/plain": stop(value) });
    return { value };
  },
};

export const timeitMagic: Magic = {
  name: "timeit",
  summary: "Time code over many loops, waiting for the device.",
  forms: [
    { usage: "%timeit [-n N] [-r N] CODE", help: "Keeps no declaration, and frees each loop's tensors." },
    { usage: "const t = %timeit -o CODE", help: "The same, and keeps the times: t.average is in seconds." },
    {
      usage: "%%timeit [-n N] [-r N] [SETUP]",
      help: "The same for the cell. SETUP comes before each run, and is not timed.",
    },
  ],
  kinds: ["line", "cell"],
  options: [
    { name: "n", value: "N", help: "Loops in a run. By default, enough to take 0.2 s." },
    { name: "r", value: "N", help: "Runs; 7 by default." },
    { name: "o", help: "Gives the times as a TimeitResult." },
    { name: "q", help: "Prints nothing." },
  ],
  takesCode: true,
  takesSetup: true,
  async run(call) {
    const code = requireCode(call, "timeit");
    const repeats = readRepeats(call);
    const { timeRepeatedly } = await import("../../measure/timing");
    const measured = await timeRepeatedly(code.toFunction(), { ...repeats, setup: call.setup });
    return { value: reportRuns(call, measured) };
  },
};

export function readRepeats(call: MagicCall): Repeats {
  return { loops: readWhole(call, "n", "100"), runs: readWhole(call, "r", "7", 10_000) ?? 7 };
}

/** Shows the text, and returns the value of `%timeit`. */
export function reportRuns(
  { options }: MagicCall,
  { result, text }: { result: TimeitResult; text: string },
): TimeitResult | undefined {
  if (!options.q) show({ "text/plain": text });
  return options.o ? result : undefined;
}
