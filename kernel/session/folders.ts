import { readdirSync } from "node:fs";

/** A folder's entries, or none when it cannot be read. */
export function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch {
    return [];
  }
}
