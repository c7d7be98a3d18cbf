import { test } from "vitest";

/** For a test that needs signals, sh, CUDA or Unix's ways with files. test/windows has Windows' own. */
export const posixTest = test.skipIf(process.platform === "win32");
