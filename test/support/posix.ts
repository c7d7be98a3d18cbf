import { test } from "vitest";
import { onWindows } from "../../kernel/hardware/windows";

/** For a test that needs signals, sh, CUDA or Unix's ways with files. test/windows has Windows' own. */
export const posixTest = test.skipIf(onWindows);
