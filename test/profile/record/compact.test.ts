import { expect, test } from "vitest";
import { compact } from "../../../kernel/profile/compact";

test.each([
  [1234.567891, 1234.5679],
  [0.123456, 0.1235],
  [0.0123456, 0.01235],
  [-1.23456e-7, -1.235e-7],
  [1.23456e-30, 1.235e-30],
  [2 ** 60, 2 ** 60],
  [-0, 0],
])("%d is kept as %d", (value, expected) => {
  expect(compact(value)).toBe(expected);
});

test("what is compacted is the same after it is saved as JSON", () => {
  const data = compact({ absent: undefined, rows: [{ ms: NaN, name: "a" }, undefined, Infinity], no: false });
  expect(data).toStrictEqual({ rows: [{ ms: null, name: "a" }, null, null], no: false });
  expect(JSON.parse(JSON.stringify(data))).toStrictEqual(data);
});
