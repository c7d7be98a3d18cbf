import { randomUUID } from "node:crypto";
import { closeSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { registerCleanup } from "./cleanup";

/** A file that is written in parts beside its path, and appears there only once it is whole. */
export class PartialFile {
  /** Call it at the end in any case. After `finish`, it changes nothing. */
  readonly discard: () => void;
  private readonly partial: string;
  private descriptor: number | undefined;

  constructor(
    private readonly path: string,
    mode?: number,
  ) {
    this.partial = `${path}.${randomUUID().slice(0, 8)}.partial`;
    mkdirSync(dirname(path), { recursive: true });
    this.descriptor = openSync(this.partial, "wx", mode);
    this.discard = registerCleanup(() => {
      this.close();
      rmSync(this.partial, { force: true });
    });
  }

  append(data: string | Uint8Array): void {
    writeFileSync(this.descriptor!, data);
  }

  finish(): void {
    this.close();
    renameSync(this.partial, this.path);
  }

  private close(): void {
    const { descriptor } = this;
    this.descriptor = undefined;
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Readers see the old file or the new one, never a part, even if several processes write at once. */
export function writeAtomically(
  path: string,
  data: string | Uint8Array | Generator<Uint8Array>,
  mode?: number,
): void {
  const file = new PartialFile(path, mode);
  try {
    for (const part of typeof data === "string" || ArrayBuffer.isView(data) ? [data] : data)
      file.append(part);
    file.finish();
  } finally {
    file.discard();
  }
}
