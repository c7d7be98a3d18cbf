import { changes, liveOptimizers } from "../../tfjs/backend/inspect";

/** Gives a function that counts the updates from now on, by the busiest optimizer. */
export function watchUpdates(): () => number {
  const before = new WeakMap(liveOptimizers().map((optimizer) => [optimizer, optimizer.iterations]));
  let [count, seen] = [0, changes.updates];
  return () => {
    if (seen === changes.updates) return count;
    seen = changes.updates;
    for (const each of liveOptimizers()) count = Math.max(count, each.iterations - (before.get(each) ?? 0));
    return count;
  };
}
