// Apart from `npm test`, because these install from the registries and take minutes.
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/package/*.check.ts"],
    testTimeout: 900_000,
    hookTimeout: 900_000,
    // Both builds of the wheel, and npm pack, read and write dist/.
    fileParallelism: false,
    reporters: "verbose",
  },
});
