// tfjs gives a kernel a record of tensors, a list of them, or a record with one list inside.
// Engines take a flat record: "x", "0", or "splits.0".
import type { Inputs } from "./value";

export function flatInputs<T, V>(inputs: object, convert: (input: T) => V): Inputs<V> {
  const flat: Inputs<V> = {};
  for (const name in inputs) {
    const input = (inputs as Record<string, T | T[] | null>)[name];
    if (Array.isArray(input)) input.forEach((item, index) => (flat[`${name}.${index}`] = convert(item)));
    else if (input != null) flat[name] = convert(input);
  }
  return flat;
}

interface Names {
  text: string;
  next: Map<string, Names>;
}

const NO_NAMES: Names = { text: "", next: new Map() };

/** The inputs' names as a cache's key. It is the very same string each time, which is quicker than building one. */
export function keyOfNames(kernel: string, inputs: object): string {
  let names = withName(NO_NAMES, kernel);
  for (const name in inputs) names = withName(names, name);
  return names.text;
}

function withName({ text, next }: Names, name: string): Names {
  return next.get(name) ?? next.set(name, { text: `${text} ${name}`, next: new Map() }).get(name)!;
}

export function nestedInputs<V, T>(flat: Inputs<V>, convert: (input: V) => T): T[] | Record<string, T | T[]> {
  if ("0" in flat) return Object.values(flat).map(convert);
  const nested: Record<string, T | T[]> = {};
  for (const [key, input] of Object.entries(flat)) {
    const [name, index] = key.split(".");
    if (index === undefined) nested[name] = convert(input);
    else ((nested[name] ??= []) as T[]).push(convert(input));
  }
  return nested;
}
