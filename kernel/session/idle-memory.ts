// Gives the system back what cells have freed, while the student reads. V8 and glibc would keep it, about 35 MB in
// each kernel of a class.
import { getHeapStatistics } from "node:v8";
import { compactHeap, trimNativeHeap } from "./garbage";
import { onCell } from "./lifecycle";

const IDLE_MS = 2000;
const MIN_GROWTH_BYTES = 8e6;
/** Collecting a larger heap could keep the next cell waiting. */
const MAX_HEAP_BYTES = 150e6;

export function releaseMemoryWhenIdle(): void {
  let timer: NodeJS.Timeout | undefined;
  let residentBytes = 0;
  const later = (work: () => void): void => void (timer = setTimeout(work, IDLE_MS).unref());
  const trim = (): void => {
    trimNativeHeap();
    residentBytes = process.memoryUsage.rss();
  };
  const collect = (): void => {
    if (process.memoryUsage.rss() < residentBytes + MIN_GROWTH_BYTES) return;
    if (getHeapStatistics().used_heap_size < MAX_HEAP_BYTES) compactHeap();
    // V8 frees what it has collected on other threads.
    later(trim);
  };
  onCell({ start: () => clearTimeout(timer), end: () => later(collect) });
}
