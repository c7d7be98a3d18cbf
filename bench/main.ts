import { availableParallelism, cpus, loadavg, totalmem } from "node:os";
import { messageOf } from "../kernel/session/errors";
import { formatBytes } from "../kernel/shared/format/units";
import { formatRows, judge } from "./report";
import type { Suite, SuiteOptions } from "./suite";

/** Prints its table. False if it failed or missed a target. */
export async function runSuite(name: string, suite: Suite, options: SuiteOptions): Promise<boolean> {
  console.log(`\n${name}: ${suite.summary}`);
  console.log(
    `${cpus()[0]?.model ?? process.arch}, ${availableParallelism()} cores, ${formatBytes(totalmem())}, ` +
      `load ${loadavg()[0].toFixed(1)}; Node ${process.versions.node} on ${process.platform}; ` +
      `device ${options.device}${options.quick ? "; a quick run, too short to quote" : ""}`,
  );
  try {
    const rows = await suite.run(options);
    console.log(formatRows(rows));
    return !rows.some((row) => judge(row) === "MISSED");
  } catch (error) {
    console.error(`The ${name} suite failed: ${messageOf(error)}`);
    return false;
  }
}
