// What a run of a lab showed, and ways to read it.
import { expect } from "vitest";
import { type Profile, PROFILE_MIME } from "../../kernel/shared/profile";
import type { TestKernel } from "../support/kernel";

export type Result = Awaited<ReturnType<TestKernel["run"]>>;

/** Cells are named by their ids. */
export interface Shown {
  /** What `gpu,sim:t4` chose: "sim:t4:0", "cuda:0" or "webgpu". */
  device: string;
  /** Whether that device's times mean anything. A stand-in driver's and a software adapter's do not. */
  modelled: boolean;
  text(id: string): string;
  profile(id: string): Profile;
  outputs(id: string): Result["outputs"];
}

export const findings = (profile: Profile) => profile.findings.map(({ id }) => id);
export const calls = (profile: Profile) => profile.ops.reduce((sum, op) => sum + op.calls, 0);
/** The first group of each match, which may have commas between its thousands. */
export const numbers = (text: string, pattern: RegExp) =>
  [...text.matchAll(pattern)].map((match) => Number(match[1].replaceAll(",", "")));

const MS = { ns: 1e-6, µs: 1e-3, ms: 1, s: 1e3 };
/** In milliseconds, each time that follows `label`, as in "total 1.2 s". */
export const timesAfter = (text: string, label: string) =>
  [...text.matchAll(new RegExp(`${label}([\\d.]+) (ns|µs|ms|s)\\b`, "gm"))].map(
    ([, time, unit]) => Number(time) * MS[unit],
  );
/** Matches a modelled figure, which is the same in every run to within 2%. */
export const about = (figure: number) => expect.closeTo(figure, -Math.log10(2 * 0.02 * figure));
/** One row of a comparison. */
export const runOf = (profile: Profile, device: string, value?: unknown) =>
  profile.comparison!.runs.find((run) => run.device === device && run.value === value)!;

const profileOf = ({ outputs }: Result): Profile | undefined =>
  outputs.find((output) => output.data?.[PROFILE_MIME])?.data[PROFILE_MIME];

export function toShown(results: Map<string, Result>, device: string): Shown {
  function resultOf(id: string) {
    if (!results.has(id)) throw new Error(`The lab has no code cell with the id ${id}.`);
    return results.get(id)!;
  }
  return {
    device,
    modelled: device.startsWith("sim"),
    text: (id) => resultOf(id).text,
    profile: (id) => profileOf(resultOf(id))!,
    outputs: (id) => resultOf(id).outputs,
  };
}

/** What must be the same in every run: a profile's counts, or else the text without times and cell numbers. */
export function figuresOf(result: Result) {
  const profile = profileOf(result);
  if (!profile) {
    return result.text
      .replace(/^(The slowest run took|Nothing to free:) .*\n/gm, "")
      .replace(/[\d.,]+ ?(ns|µs|ms|s|times)\b/g, "TIME")
      .replace(/cell \d+/g, "cell")
      .replace(/ +/g, " ");
  }
  const { h2d, d2h, d2d } = profile.transfers;
  return {
    calls: calls(profile),
    copies: [h2d, d2h, d2d].map(({ count, bytes }) => [count, bytes]),
    // Other cells' small tensors come and go, so the peak is compared in steps of 10 MB.
    peak: profile.comparison ? undefined : Math.round(profile.memory.peakBytes / 10e6),
    runs: profile.comparison?.runs.map((run) => [run.h2dBytes, run.error !== undefined]),
  };
}
