import { sum } from "d3-array";
import type { LiveTensor } from "../../devices/tensors";

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => unknown): T[][] {
  const groups = new Map<unknown, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key)!.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}

/** Views of one buffer count once. */
export function sizeOfTensors(tensors: readonly LiveTensor[]): number {
  return sum(new Map(tensors.map((tensor) => [tensor.buffer, tensor])).values(), ({ bytes }) => bytes);
}
