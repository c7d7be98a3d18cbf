// The start and the end of a recording.

import { max } from "d3-array";
import { currentDevice, liveBytesByDevice } from "../../devices";
import { startClockOf } from "../../devices/dispatch/card-clock";
import { observe } from "../../devices/observer";
import { enterMark, originWatchers, watchOrigins } from "../../session/origin";
import { cursor, type SourceLine } from "../../session/position";
import { Recorder, type RecorderOptions } from "./recorder";
import type { LineSampler, Samples } from "./sampler";
import { watchUpdates } from "./updates";
import { tallyWork } from "./work";
import type { Work } from "../../session/throughput";
import { now, type OwnTime, watchOwnTime } from "../../session/clock";

/** All that a profile is made from. */
export interface Recorded {
  recorder: Recorder;
  /** Where the recording was started. */
  sourceLine: SourceLine;
  wallMs: number;
  /** The same on the real clock. */
  realMs: number;
  /** In the last barrier, which belongs to no line. */
  drainMs: number;
  /** Its JavaScript is known only on a modelled card's clock, or under `keepOwnTime`. */
  own: OwnTime;
  /** Updates by the busiest optimizer. */
  steps: number;
  /** What models and loaders counted. */
  work: Work;
  samples?: Samples;
}

export interface Recording {
  /** `drain` waits for the devices. It may throw, and the recording is still complete. */
  stop(drain?: () => void): { recorded: Recorded; failure?: { error: unknown } };
}

const active = new Set<Recorder>();

/** Opens a range in every recording, and returns the function that closes it. */
export function openMark(name: string): () => void {
  const { sourceLine } = cursor;
  const closers = [...active].map((recorder) =>
    recorder.marks.enter(name, (label, start, ms) =>
      recorder.spans.add({ name: label, track: "marks", sourceLine, start, ms }),
    ),
  );
  if (originWatchers.length > 0) closers.push(enterMark(name));
  return () => closers.forEach((close) => close());
}

/** The device is not waited for. By default it gives counts and copies alone, and times no op. */
export function recordSync(work: () => void, options: RecorderOptions = { timesOps: false }): Recorded {
  const recording = startRecording(options);
  try {
    work();
  } catch (error) {
    recording.stop();
    throw error;
  }
  return recording.stop().recorded;
}

export function startRecording(options: RecorderOptions, sampler?: LineSampler): Recording {
  const recorder = new Recorder(liveBytesByDevice(), options);
  const { sourceLine } = cursor;
  const countUpdates = watchUpdates();
  const finishWork = tallyWork();
  const { uuid } = recorder.device(currentDevice()).info;
  const stopSampling = sampler?.(uuid);
  const stopObserving = observe(recorder);
  const stopWatching =
    recorder.costs &&
    watchOrigins((event) => {
      recorder.costs!.note(event);
      recorder.memoryLog.note(event);
    });
  active.add(recorder);
  startClockOf();
  const readOwnTime = watchOwnTime();
  const realStart = performance.now();
  recorder.origin = now();
  return {
    stop(drain) {
      const drainStart = now();
      const own = readOwnTime();
      const samples = stopSampling?.();
      recorder.marks.closeAll();
      active.delete(recorder);
      stopWatching?.();
      let failure;
      try {
        drain?.();
      } catch (error) {
        failure = { error };
      }
      const end = now();
      recorder.ended = true;
      stopObserving();
      const realMs = performance.now() - realStart;
      recorder.memoryLog.finish();
      const queued = [...recorder.devices.values()].some((device) => device.queued);
      const drainMs = queued ? end - drainStart : 0;
      if (queued) recorder.spans.onHost("wait: end of profile", sourceLine, drainStart, drainMs);
      // Profiling's own time is cut out, but a queue may have been working meanwhile.
      const busiestMs = max(recorder.devices.values(), ({ busyMs }) => busyMs) ?? 0;
      const wallMs = Math.max(busiestMs, (queued ? end : drainStart) - recorder.origin);
      return {
        recorded: {
          recorder,
          sourceLine,
          wallMs,
          realMs,
          drainMs,
          own,
          steps: countUpdates(),
          work: finishWork(),
          samples,
        },
        failure,
      };
    },
  };
}
