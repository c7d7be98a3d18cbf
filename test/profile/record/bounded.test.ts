import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { Curve } from "../../../kernel/profile/record/curve";
import { Marks } from "../../../kernel/profile/record/marks";
import { SpanLog } from "../../../kernel/profile/record/span-log";

test("a short curve keeps every point", () => {
  const curve = new Curve(5);
  curve.add(1, 9);
  curve.add(2, 3);
  expect(curve.finish(4)).toEqual({ ms: [0, 1, 2, 4], bytes: [5, 9, 3, 3] });
});

test("a long curve stays small and in order, and keeps its peak, its trough and its end", () => {
  const lengths = fc.integer({ min: 500, max: 60_000 });
  const property = fc.property(lengths, fc.nat(), fc.constantFrom(0, 1e-3, 7), (length, where, step) => {
    const curve = new Curve(50);
    const peakAt = where % (length - 2);
    for (let at = 0; at < length; at++)
      curve.add(at * step, at === peakAt ? 1000 : at === peakAt + 1 ? 1 : 50 + (at % 7));
    const { ms, bytes } = curve.finish(length * step);
    expect(ms.length).toBeLessThan(460);
    expect(ms).toEqual(ms.toSorted((a, b) => a - b));
    expect([Math.max(...bytes), Math.min(...bytes), bytes.at(-1)]).toEqual([
      1000,
      1,
      50 + ((length - 1) % 7),
    ]);
    expect(ms[bytes.indexOf(1000)]).toBe(peakAt * step);
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test("a span log keeps the first events and the longest of the rest, and counts the others", () => {
  const log = new SpanLog(10);
  for (let at = 0; at < 5000; at++)
    log.add({ name: `op ${at}`, track: "cpu", sourceLine: 0, start: at, ms: at === 2500 ? 99 : at % 13 });
  const { spans, omittedSpans } = log.finish();
  expect(spans.slice(0, 10).map(({ start }) => start)).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
  expect(spans.find(({ ms }) => ms === 99)?.name).toBe("op 2500");
  expect([spans.length, omittedSpans]).toEqual([110, 4890]);
});

test("marks with ever new names share one row past the hundredth", () => {
  const marks = new Marks();
  for (let step = 0; step < 10_000; step++) marks.enter(`step ${step}`, () => {})();
  expect(marks.rows()).toHaveLength(101);
  expect(marks.rows().find(({ name }) => name === "(further marks)")?.calls).toBe(9900);
});

test("an op that is announced late belongs to the marks that were open when it ran", () => {
  const marks = new Marks();
  const now = vi.spyOn(performance, "now").mockReturnValueOnce(10).mockReturnValueOnce(20);
  marks.enter("inference", () => {})();
  now.mockRestore();
  const namesAt = (time: number) => marks.openAt(time).map(({ name }) => name);
  expect([5, 15, 25].map(namesAt)).toEqual([[], ["inference"], []]);
});
