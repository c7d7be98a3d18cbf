import fc from "fast-check";
import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { ints, literal } from "../../kernel/core/ops";
import { OpCache } from "../../kernel/lowering/op-cache";

const small = fc.array(fc.nat(2), { maxLength: 2 });
const input = fc.oneof(
  fc.record({ shape: small, dtype: fc.constantFrom("float32", "int32") }),
  // Neighbours above 2 ** 24 have one hash.
  fc.array(fc.constantFrom(0, 1, 2 ** 24, 2 ** 24 + 1), { maxLength: 2 }).map((values) => ints(values)),
  fc.constantFrom(0, -0, NaN, 1e-8).map((value) => literal(Float32Array.of(value), [], "float32", true)),
);
const call = fc.tuple(
  fc.constantFrom("Sub", "Sib"),
  fc.array(input, { maxLength: 1 }),
  fc.dictionary(fc.constantFrom("a", "b"), fc.oneof(fc.constantFrom(true, "x", 0, -0), small), {
    maxKeys: 1,
  }),
);

test("a call finds only what an equal call added", () => {
  const describe = ([op, inputs, attrs]) => [
    op,
    inputs.map(({ shape, dtype, buffer }) => [shape, dtype, buffer && [...buffer.literal]]),
    { ...attrs },
  ];
  fc.assert(
    fc.property(fc.array(call, { minLength: 60, maxLength: 60 }), (calls) => {
      const cache = new OpCache<number>();
      calls.forEach((each, index) => {
        const first = calls.findIndex((other) => isDeepStrictEqual(describe(other), describe(each)));
        expect(cache.find(...each) ?? cache.add(...each, index)).toBe(first);
      });
    }),
    { seed: 1, numRuns: 30 },
  );
});

test("editing a list afterwards changes no entry", () => {
  const cache = new OpCache<string>();
  const [axes, strides] = [ints([1]), [2]];
  cache.add("Sum", [axes], { strides }, "first");
  [axes.buffer.literal![0], strides[0]] = [0, 3];
  expect(cache.find("Sum", [axes], { strides })).toBeUndefined();
  expect(cache.find("Sum", [ints([1])], { strides: [2] })).toBe("first");
  expect([cache.clear(), cache.size]).toEqual([["first"], 0]);
});
