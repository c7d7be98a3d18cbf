// The Windows gate, for Windows' own Node: npm run test:windows
import { fileURLToPath } from "node:url";
import configOf from "../../vitest.config.mjs";

if (process.platform !== "win32")
  throw new Error("These tests need Windows. Under Wine: npm run test:windows");

const base = configOf({ mode: "test", command: "serve" });
const root = fileURLToPath(new URL("../..", import.meta.url));
const SETUP = "test/windows/setup.check.ts";
// Set-up's test empties this folder, so it is never the user's own.
const env = { ...base.test.env, DEVICELAB_HOME: process.env.GATE_HOME ?? `${root}.devicelab\\windows-gate` };

function project(name, groupOrder, files) {
  return { ...base, root, test: { ...base.test, name, env, sequence: { groupOrder }, ...files } };
}

export default {
  test: {
    projects: [
      project("set-up", 1, { include: [SETUP] }),
      project("windows", 2, { include: ["test/windows/*.check.ts"], exclude: [SETUP] }),
    ],
  },
};
