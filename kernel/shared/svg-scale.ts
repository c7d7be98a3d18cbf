import { extent } from "d3-array";
import { scaleLinear, scaleLog } from "d3-scale";
import type { Axis } from "./figure";

export interface Scale {
  place(value: number): number;
  ticks: number[];
}

/** Whether a value has a place on the axis. */
export function fits(axis: Axis, value: number): boolean {
  return Number.isFinite(value) && (!axis.log || value > 0);
}

/** Of an axis's length. Labels that are closer would overlap. */
const MIN_TICK_GAP = 0.07;

export function buildScale(axis: Axis, values: number[], pixels: [number, number], tickCount: number): Scale {
  const scale = roundScale(axis, values, pixels, tickCount);
  if (!axis.ticks) return scale;
  const gap = MIN_TICK_GAP * Math.abs(pixels[1] - pixels[0]);
  const ticks: number[] = [];
  for (const tick of axis.ticks)
    if (ticks.length === 0 || Math.abs(scale.place(tick) - scale.place(ticks.at(-1)!)) >= gap)
      ticks.push(tick);
  return { ...scale, ticks };
}

function roundScale(axis: Axis, values: number[], pixels: [number, number], tickCount: number): Scale {
  if (axis.categories) {
    const { length } = axis.categories;
    const every = Math.ceil(length / (2 * tickCount));
    const ticks = axis.categories.map((_, index) => index).filter((index) => index % every === 0);
    return { place: scaleLinear([-0.5, length - 0.5], pixels), ticks };
  }
  const [low = 1, high = 1] = axis.range ?? extent(values.filter((value) => fits(axis, value)));
  if (axis.log) {
    const place = scaleLog([low / 1.4, high * 1.4], pixels);
    return { place, ticks: logTicks(low / 1.4, high * 1.4, tickCount) };
  }
  const place = scaleLinear([low, high > low ? high : low + 1], pixels);
  if (!axis.range) place.nice(tickCount);
  const ticks = place.ticks(tickCount);
  return { place, ticks: axis.unit === "bytes" ? ticks.filter(Number.isInteger) : ticks };
}

function logTicks(low: number, high: number, count: number): number[] {
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const stride = Math.ceil(Math.log10(high / low) / (count + 2));
  const multiples = high / low < 100 ? [1, 2, 5] : [1];
  const ticks: number[] = [];
  for (let power = first; power <= last; power += stride) {
    ticks.push(...multiples.map((multiple) => Number(`${multiple}e${power}`)));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}
