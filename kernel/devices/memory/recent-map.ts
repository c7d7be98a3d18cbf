const SLOTS = 1024;

/**
 * A map by rising id, for entries of which most are deleted soon. Those never enter the `Map`, whose table would be
 * built anew every few ops, and would keep them from dying young.
 */
export class RecentMap<T extends { readonly id: number }> {
  size = 0;
  private readonly recent = new Array<T | undefined>(SLOTS).fill(undefined);
  private readonly older = new Map<number, T>();

  /** Its id must not be here already. */
  add(entry: T): void {
    const slot = entry.id & (SLOTS - 1);
    const previous = this.recent[slot];
    if (previous) this.older.set(previous.id, previous);
    this.recent[slot] = entry;
    this.size++;
  }

  get(id: number): T | undefined {
    const entry = this.recent[id & (SLOTS - 1)];
    return entry && entry.id === id ? entry : this.older.get(id);
  }

  has(id: number): boolean {
    return this.get(id) !== undefined;
  }

  delete(id: number): boolean {
    const slot = id & (SLOTS - 1);
    const entry = this.recent[slot];
    if (entry && entry.id === id) this.recent[slot] = undefined;
    else if (!this.older.delete(id)) return false;
    this.size--;
    return true;
  }

  keys(): IterableIterator<number> {
    return this.settle().keys();
  }

  values(): IterableIterator<T> {
    return this.settle().values();
  }

  private settle(): Map<number, T> {
    const entries = this.recent.filter((entry) => entry !== undefined).sort((a, b) => a.id - b.id);
    for (const entry of entries) this.older.set(entry.id, entry);
    this.recent.fill(undefined);
    return this.older;
  }
}
