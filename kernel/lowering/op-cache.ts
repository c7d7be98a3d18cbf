// Keeps something for each op with its inputs' types and its attributes. It is asked on every launch, so it builds no key.
import { isDeepStrictEqual } from "node:util";
import { sameShape, type Attrs } from "../core/value";
import type { NativeBuffer } from "../core/ops";

type Numbers = ArrayLike<number | bigint>;

/** The contents of a `fixed` buffer count too. */
export interface Keyed {
  readonly shape: readonly number[];
  readonly dtype: string;
  readonly buffer?: unknown;
}

interface Entry<T> {
  op: string;
  inputs: { shape: readonly number[]; dtype: string; contents: Numbers | undefined }[];
  attrs: Attrs;
  value: T;
}

const NO_ATTRS: Attrs = {};

export class OpCache<T> {
  size = 0;
  private readonly byHash = new Map<number, Entry<T>[]>();

  find(op: string, inputs: readonly Keyed[], attrs = NO_ATTRS): T | undefined {
    const entries = this.byHash.get(hashOf(op, inputs, attrs));
    if (!entries) return undefined;
    for (const entry of entries)
      if (entry.op === op && sameInputs(entry.inputs, inputs) && sameAttrs(entry.attrs, attrs))
        return entry.value;
    return undefined;
  }

  add(op: string, given: readonly Keyed[], attrs: Attrs | undefined = NO_ATTRS, value: T): T {
    const hash = hashOf(op, given, attrs);
    // Copies, since the caller may edit its lists afterwards.
    const inputs = given.map((input) => ({
      shape: [...input.shape],
      dtype: input.dtype,
      contents: (contentsOf(input) as Int32Array | undefined)?.slice(),
    }));
    const entries = this.byHash.get(hash) ?? this.byHash.set(hash, []).get(hash)!;
    entries.push({ op, inputs, attrs: attrs === NO_ATTRS ? attrs : structuredClone(attrs), value });
    this.size++;
    return value;
  }

  /** Gives what it held. */
  clear(): T[] {
    const values = [...this.byHash.values()].flatMap((entries) => entries.map(({ value }) => value));
    this.byHash.clear();
    this.size = 0;
    return values;
  }
}

function contentsOf({ buffer }: Keyed): Numbers | undefined {
  return (buffer as NativeBuffer | undefined)?.fixed
    ? ((buffer as NativeBuffer).literal as never)
    : undefined;
}

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

function mix(hash: number, number: number): number {
  float[0] = number;
  return Math.imul(hash ^ floatBits[0] ^ (floatBits[0] >>> 16), 0x01000193);
}

/** Of what varies most. It is small enough for V8 to keep as an integer. */
function hashOf(op: string, inputs: readonly Keyed[], attrs: Attrs): number {
  let hash = op.length + (op.charCodeAt(0) << 8) + (op.charCodeAt(op.length - 1) << 16);
  for (let at = 0; at < inputs.length; at++) {
    const { shape } = inputs[at];
    for (let axis = 0; axis < shape.length; axis++) hash = Math.imul(hash ^ shape[axis], 0x01000193);
    const contents = contentsOf(inputs[at]);
    if (contents) for (let item = 0; item < contents.length; item++) hash = mix(hash, Number(contents[item]));
  }
  if (attrs !== NO_ATTRS)
    for (const name in attrs) if (typeof attrs[name] === "number") hash = mix(hash, attrs[name]);
  return hash >>> 2;
}

function sameInputs(known: Entry<unknown>["inputs"], given: readonly Keyed[]): boolean {
  if (known.length !== given.length) return false;
  for (let at = 0; at < known.length; at++) {
    const { shape, dtype, contents } = known[at];
    if (dtype !== given[at].dtype || !sameShape(shape, given[at].shape)) return false;
    const others = contentsOf(given[at]);
    if (contents?.length !== others?.length) return false;
    for (let item = 0; others && item < others.length; item++)
      if (!Object.is(contents![item], others[item])) return false;
  }
  return true;
}

export function sameAttrs(known: Attrs, given: Attrs): boolean {
  for (const name in known) if (!(name in given)) return false;
  for (const name in given) if (!sameAttr(known[name], given[name])) return false;
  return true;
}

/** Most attributes are numbers, words or short lists. */
function sameAttr(known: unknown, given: unknown): boolean {
  if (Object.is(known, given)) return true;
  if (typeof known !== "object") return false;
  if (!Array.isArray(known) || !Array.isArray(given)) return isDeepStrictEqual(known, given);
  if (known.length !== given.length) return false;
  for (let at = 0; at < known.length; at++) if (!sameAttr(known[at], given[at])) return false;
  return true;
}
