import { expect, test } from "vitest";
import { describeHost, fitSlowdown } from "../../../kernel/measure/compare/host";
import { isBusy } from "../../../kernel/measure/compare/load";

const tiny = (measuredMs: number) => ({ measuredMs, share: 1, modelledMs: 10 });

test("a card's host is the modelled server's on a fast machine, and slower than a slow one by the driver", () => {
  expect([fitSlowdown(tiny(4)), fitSlowdown(tiny(40))]).toEqual([1, 5]);
});

test("the host is kept from one value to the next, unless that would let tiny work win or lose by far", () => {
  expect([38, 44, 48, 20].map((ms) => fitSlowdown(tiny(ms), 5))).toEqual([5, 5, 6, 2.5]);
  expect(fitSlowdown({ measuredMs: 1000, share: 0.1, modelledMs: 10 }, 5)).toBe(5);
});

test("the note gives the cost of a launch", () => {
  expect([[1], [1.64], [1, 2.5]].map((each) => /costs (.*)\.$/.exec(describeHost(each))![1])).toEqual([
    "the usual 20 µs",
    "33 µs, not the usual 20 µs",
    "20 µs to 50 µs, not the usual 20 µs",
  ]);
});

test.each([
  ["an idle laptop", 2, { freeMs: 1950 }, false],
  ["a laptop with one core taken", 2, { freeMs: 1000 }, true],
  ["a server with some cores to spare", 64, { freeMs: 8000 }, false],
  ["a full server", 64, { freeMs: 1500 }, true],
  [
    "a container that waits for its quota on an idle host",
    2,
    { freeMs: 60_000, ownMs: 400, delayedMs: 600 },
    true,
  ],
  [
    "an idle laptop on which V8's threads delay the cell",
    2,
    { freeMs: 1950, ownMs: 1900, delayedMs: 500 },
    false,
  ],
  [
    "an idle single core that the cell shares with them",
    1,
    { freeMs: 990, ownMs: 990, delayedMs: 650 },
    false,
  ],
  ["a sandbox that counts no time for its cores", 2, { coreMs: 0, freeMs: 1000 }, false],
])("whether %s is busy", (_, cores, load, expected) => {
  expect(isBusy({ ms: 1000, coreMs: 1000 * cores, ownMs: 1000, delayedMs: 0, ...load }, cores)).toBe(
    expected,
  );
});
