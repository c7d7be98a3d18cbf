// Usage: eager | compiled | xla | no-xla
import * as tf from "@tensorflow/tfjs";
import { adamW, attention, compile, synchronize } from "../../kernel/api";
import { serve } from "./serve";

const [mode] = process.argv.slice(2);
const xla = mode === "compiled" ? undefined : mode === "xla";

void serve({
  tf,
  adamW,
  attention,
  wrap: (step) => (mode === "eager" ? step : compile(step, { xla })),
  finish: synchronize,
});
