// The formats of an op's results, by PyTorch's rules of promotion.
import { formatOf, isNarrow, isQuantized, type Attrs, type Format, type Inputs } from "../../core/engine";
import { UsageError } from "../../session/errors";
import { cursor } from "../../session/position";
import type { Device } from "../device";
import { opName, whereLine } from "../errors";
import { checkFormat } from "../formats";
import type { Storage } from "../memory/storage";

const TAKE_QUANTIZED = /^(BatchMatMul|_FusedMatMul|Linear\w*|GatherV2|Cast)$/;

/** Adds `formats` where an input is narrower than float32, and the caller has not chosen. */
export function withFormats(device: Device, kernel: string, inputs: Inputs<Storage>, attrs: Attrs): Attrs {
  let hasNarrow = false;
  for (const name in inputs) {
    const { dtype } = inputs[name].value;
    if (!isNarrow(dtype)) continue;
    if (isQuantized(dtype) && !TAKE_QUANTIZED.test(kernel)) throw quantizedError(kernel, dtype);
    hasNarrow = true;
  }
  if (!hasNarrow && attrs.formats === undefined) return attrs;
  const formats = (attrs.formats as Format[] | undefined) ?? [promote(Object.values(inputs))];
  for (const format of formats) checkFormat(device, format);
  const isNeeded = hasNarrow || formats.some((format) => format !== "fp32");
  // Node 20 is several times slower to spread an object and then set a field.
  return Object.assign({}, attrs, { formats: isNeeded ? formats : undefined });
}

/** Tensors with axes decide before scalars do, and those before plain numbers. Two formats give float32. */
export function promote(inputs: Storage[]): Format {
  if (!inputs.some(({ value }) => isNarrow(value.dtype))) return "fp32";
  const floats = inputs.filter(
    ({ value: { dtype }, isWeak }) => formatOf(dtype) && !isQuantized(dtype) && !isWeak,
  );
  const withAxes = floats.filter(({ value }) => value.shape.length > 0);
  const formats = new Set(
    (withAxes.length > 0 ? withAxes : floats).map(({ value }) => formatOf(value.dtype)!),
  );
  return formats.size === 1 ? [...formats][0] : "fp32";
}

export function quantizedError(kernel: string, format: string): UsageError {
  return new UsageError(
    `${opName(kernel)} cannot take a quantised (${format}) tensor${whereLine("used at", cursor.sourceLine)}\n` +
      'Only matMul and gather can. For other ops, convert it back first, with .to("fp32") or .to("bf16").',
  );
}
