// Limits the compiler's memory. It is the largest part of a kernel, and a server may run one per student.
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { collectGarbage } from "../session/garbage";

const SLACK_BYTES = 12e6;

let liveBytes = 0;

/**
 * Optimising the compiler's code takes as much processor time as it saves, on threads that compete
 * with cells, and leaves memory behind. The flag holds for the whole supervisor.
 */
export function stopOptimising(): void {
  setFlagsFromString("--no-opt");
}

/** V8 would keep the garbage of a check for as long as the worker is idle. False if there was too little. */
export function releaseGarbage(): boolean {
  if (getHeapStatistics().used_heap_size <= liveBytes + SLACK_BYTES) return false;
  collectGarbage();
  liveBytes = getHeapStatistics().used_heap_size;
  return true;
}
