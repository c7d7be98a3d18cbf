import fc from "fast-check";
import { expect, test } from "vitest";
import { RecentMap } from "../../kernel/devices/memory/recent-map";

test("it holds what a Map would, also when ids share a slot", () => {
  const id = fc.tuple(fc.nat(3), fc.nat(3)).map(([turn, slot]) => 1024 * turn + slot);
  fc.assert(
    fc.property(fc.array(fc.tuple(id, fc.nat(9)), { size: "medium" }), (steps) => {
      const [ours, plain] = [new RecentMap(), new Map()];
      for (const [id, chance] of steps) {
        if (plain.has(id) || chance < 2) expect(ours.delete(id)).toBe(plain.delete(id));
        else ours.add(plain.set(id, { id }).get(id));
        if (chance === 9) expect(new Set(ours.values())).toEqual(new Set(plain.values()));
        expect([ours.size, ours.get(id)]).toEqual([plain.size, plain.get(id)]);
      }
      expect([...ours.keys()].sort()).toEqual([...plain.keys()].sort());
    }),
    { seed: 1 },
  );
});
