// The findings that go by shares of the time, on each side of their thresholds. All times are made up.
import { expect, test } from "vitest";
import { transferBound } from "../../kernel/profile/findings/copies";
import { idleGpu, inputBound } from "../../kernel/profile/findings/feeding";
import { warmUp } from "../../kernel/profile/findings/ops";

/** A run of one second on a device with a queue, in which all the work is on one line. */
function evidence({
  deviceMs = 900,
  copyMs = 0,
  inputMs = 0,
  inputOpsMs = 0,
  javascriptMs = 0,
  setupMs = 0,
}) {
  const none = { count: 0, bytes: 0, ms: 0 };
  return {
    steadyMs: 1000 - setupMs,
    steps: 10,
    earlier: [],
    own: { javascriptMs: 0, awaitMs: 0 },
    lines: [{ sourceLine: 0, copies: 10, copyMs, linkMs: 0, inputMs, inputOpsMs, setupMs }],
    recorder: {
      copies: { queued: { ms: 0, busyMs: 0 }, uploads: { peakBytes: 1e6 } },
      device: () => ({ queued: true }),
      devices: new Map(),
      setups: new Map([["loading", setupMs]]),
    },
    profile: {
      device: "sim:0",
      wallMs: 1000,
      time: { deviceMs, launchMs: 0, setupMs, firstRunMs: setupMs },
      devices: [{ name: "sim:0", utilisation: deviceMs / 1000 }],
      transfers: { h2d: { count: 10, bytes: 1e7, ms: copyMs }, d2h: none, d2d: none },
      lines: [{ cell: 1, line: 2, ms: 1000, javascriptMs }],
    },
  } as never;
}

test.each([
  ["transfer-bound", { copyMs: 301 }, { copyMs: 299 }, transferBound],
  ["transfer-bound", { copyMs: 151, deviceMs: 150 }, { copyMs: 151, deviceMs: 152 }, transferBound],
  ["transfer-bound", { copyMs: 151, deviceMs: 1 }, { copyMs: 149, deviceMs: 1 }, transferBound],
  ["input-bound", { inputMs: 251 }, { inputMs: 249 }, inputBound],
  ["input-bound", { inputMs: 100, inputOpsMs: 151 }, { inputMs: 100, inputOpsMs: 149 }, inputBound],
  ["input-bound", { javascriptMs: 501 }, { javascriptMs: 499 }, inputBound],
  ["idle-gpu", { deviceMs: 149 }, { deviceMs: 151 }, idleGpu],
  ["warm-up", { setupMs: 201 }, { setupMs: 199 }, warmUp],
])("%s fires at %j, and not at %j", (id, over, under, rule) => {
  expect([rule(evidence(over)), rule(evidence(under))]).toMatchObject([[{ id }], []]);
});
