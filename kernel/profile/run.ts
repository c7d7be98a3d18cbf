// Runs code once under the recorder.

import { barrier } from "../devices";
import { InterruptError } from "../session/interrupt";
import { cursor } from "../session/position";
import type { Profile, Timeline } from "../shared/profile";
import type { Card } from "../costs/cards";
import { compact } from "./compact";
import { diagnose } from "./findings";
import { profileNotes } from "./notes";
import { findMfu } from "./peak";
import type { Work } from "../session/throughput";
import { assemble } from "./record/assemble";
import type { RecorderOptions } from "./record/recorder";
import { type Recorded, type Recording, startRecording } from "./record/recording";
import { loadSampler } from "./record/sampler";
import { addRoofline } from "./roofline";
import { registerCleanup } from "../session/cleanup";

export interface RunOptions extends RecorderOptions {
  card?: Card;
  /** What the user says that the code works on. It replaces what was counted. */
  work?: Work;
}

export interface RecordedRun<T> {
  recorded: Recorded;
  value?: T;
  /** What the code threw, or the late error that the last barrier raised. */
  failure?: { error: unknown };
}

export async function record<T>(code: () => T | Promise<T>, options: RunOptions): Promise<RecordedRun<T>> {
  const { sourceLine } = cursor;
  const sampler = await loadSampler();
  cursor.sourceLine = sourceLine;
  barrier();
  const recording = startRecording(options, sampler);
  let stopped: ReturnType<Recording["stop"]>;
  let drain: (() => void) | undefined;
  const stop = registerCleanup(() => (stopped = recording.stop(drain)));
  let value, thrown;
  try {
    value = await code();
  } catch (error) {
    thrown = { error };
  }
  if (!thrown) cursor.sourceLine = sourceLine;
  // An interrupt should not have to wait for a long queue.
  if (!(thrown?.error instanceof InterruptError)) drain = barrier;
  stop();
  return { recorded: stopped!.recorded, value, failure: thrown ?? stopped!.failure };
}

export async function buildProfile(
  { recorded, failure }: RecordedRun<unknown>,
  options: RunOptions,
): Promise<Profile> {
  const profile = assemble(recorded);
  if (failure) profile.stopped = failure.error instanceof InterruptError ? "interrupted" : "failed";
  profile.mfu = findMfu([...recorded.recorder.devices.values()], profile.wallMs);
  // Code that stopped early did not do all that it was said to.
  const { tokens = recorded.work.tokens, examples = recorded.work.examples } = options.work ?? {};
  if (!failure) profile.throughput = throughputOf({ tokens, examples }, profile.wallMs);
  profile.notes = profileNotes(profile, recorded.recorder);
  addRoofline(profile, options.card);
  profile.findings = await diagnose(profile, recorded);
  return compact(profile);
}

export function throughputOf({ tokens, examples }: Work, ms: number): Profile["throughput"] {
  if (!(tokens || examples) || ms <= 0) return undefined;
  const rate = (count?: number): number | undefined => count && (1e3 * count) / ms;
  return { tokens, examples, tokensPerSecond: rate(tokens), examplesPerSecond: rate(examples) };
}

/** The profile with the long log of events in place of the short one. */
export function withFullTrace(profile: Profile, { recorder }: Recorded): Profile {
  const { trace } = recorder.spans;
  if (!trace) return profile;
  const { memory, transfers } = profile.timeline as Timeline;
  return { ...profile, timeline: { memory, transfers, ...trace.finish() } };
}
