/** Changes of memory, oldest first. They are kept by column, since an object for each slows a profiled step. */
export class Changes<Buffer> {
  readonly ms: number[] = [];
  /** NaN where only a buffer's use changes. */
  readonly liveBytes: number[] = [];
  readonly buffers: Buffer[] = [];
  readonly isLive: boolean[] = [];

  get length(): number {
    return this.ms.length;
  }

  add(ms: number, buffer: Buffer, isLive: boolean, liveBytes = NaN): void {
    this.ms.push(ms);
    this.liveBytes.push(liveBytes);
    this.buffers.push(buffer);
    this.isLive.push(isLive);
  }

  dropOldest(count: number): void {
    for (const column of [this.ms, this.liveBytes, this.buffers, this.isLive]) column.splice(0, count);
  }
}
