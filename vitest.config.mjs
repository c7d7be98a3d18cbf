import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

// Built by `npm run build`, as for the kernel itself.
const tfjs = fileURLToPath(new URL("dist/tfjs.cjs", import.meta.url));

/** Each takes a minute or more. `npm run test:long` runs these, and `npm test` the rest. */
const LONG = [
  "test/classroom/{hub,gateway,nbgrader,slurm}.test.ts",
  "test/cli/setup.test.ts",
  "test/course/*.test.ts",
  "test/docs/examples.test.ts",
  "test/engines/*/suite.test.ts",
  "test/examples/*.test.ts",
  "test/language/{background,course}.test.ts",
  "test/nn/{blocks,long-attention,optimizers,transformer}.test.ts",
  "test/oracle/slow.test.ts",
  "test/scripts/pack-selftest.test.ts",
  "test/tfjs/autograd/differences.test.ts",
];

export default defineConfig(({ mode }) => ({
  resolve: { alias: [{ find: /^@tensorflow\/tfjs(-core)?$/, replacement: tfjs }] },
  test: {
    server: { deps: { external: [/dist.tfjs\.cjs$/] } },
    ...(mode === "long" ? { include: LONG } : { include: ["test/**/*.test.ts"], exclude: LONG }),
    // Generous, because a limit here only guards against a hang. Speed is measured in bench/.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    env: { DEVICELAB_OFFLINE: "1" },
    pool: "forks",
    // Most tests wait on another process, so a worker for each core is not too many.
    maxWorkers: Math.min(4, availableParallelism()),
    execArgv: ["--expose-gc"],
  },
}));
