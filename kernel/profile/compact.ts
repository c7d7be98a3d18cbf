/** Plain JSON, without absent fields or digits beyond the clock's precision. */
export function compact<T>(data: T): T {
  if (typeof data === "number") return shorten(data) as T;
  if (typeof data !== "object" || data === null) return data;
  if (Array.isArray(data)) return data.map((item: unknown) => compact(item) ?? null) as T;
  const copy = {} as T;
  for (const key in data) if (data[key] !== undefined) copy[key] = compact(data[key]);
  return copy;
}

/** To four decimals, or four digits if that is more. A profile has thousands of numbers, so none becomes text. */
function shorten(value: number): number | null {
  if (!Number.isFinite(value)) return null;
  // JSON has no -0.
  if (Number.isInteger(value)) return value + 0;
  const size = Math.abs(value);
  // Larger powers of ten are not exact.
  if (size < 1e-18) return Number(value.toPrecision(4));
  const scale = 10 ** Math.max(4, 3 - Math.floor(Math.log10(size)));
  return Math.round(value * scale) / scale;
}
