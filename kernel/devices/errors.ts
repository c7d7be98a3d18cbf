import { ExplainedError } from "../session/errors";
import { cursor, describeSourceLine, findSourceText, type SourceLine } from "../session/position";
import type { Device } from "./device";

/** Work on a device failed. */
export class DeviceError extends ExplainedError {
  override name = "DeviceError";
}

export class DeviceMismatchError extends DeviceError {
  override name = "DeviceMismatchError";
}

export class OutOfMemoryError extends DeviceError {
  override name = "OutOfMemoryError";
}

export class DeviceUnavailableError extends DeviceError {
  override name = "DeviceUnavailableError";
}

const MAX_QUOTE_LENGTH = 100;

/** "  launched at  cell 4, line 3   const rows = table.gather(ids);" with a line break first, or "" outside cells. */
export function whereLine(label: string, sourceLine: SourceLine): string {
  if (sourceLine === 0) return "";
  const source = findSourceText(sourceLine)?.trim();
  const quote = source && source.length > MAX_QUOTE_LENGTH ? `${source.slice(0, MAX_QUOTE_LENGTH)}…` : source;
  return `\n  ${label.padEnd(11)}  ${describeSourceLine(sourceLine)}${quote === undefined ? ", at its end" : `   ${quote}`}`;
}

export function needsValues({ name, card }: Device, op: string): DeviceError {
  return new DeviceError(
    `the shape that ${op} gives depends on its data, and ${name} has no values${whereLine("used at", cursor.sourceLine)}\n` +
      `Use %device sim:${card!.id}, which computes them.`,
  );
}

const OP_NAMES: Record<string, string> = {
  GatherV2: "gather",
  GatherNd: "gatherND",
  ScatterNd: "scatterND",
  BatchMatMul: "matMul",
  _FusedMatMul: "matMul",
  Multiply: "mul",
  RealDiv: "div",
};

/** A kernel, by the name of the function that a user calls. */
export function opName(kernel: string): string {
  return (OP_NAMES[kernel] ??= kernel.replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase()));
}
