// The parts of nbformat 4 that `devicelab run` uses. Fields that it does not know pass through.

export interface Output {
  output_type: "stream" | "display_data" | "execute_result" | "error";
  name?: string;
  text?: string;
  data?: Record<string, unknown>;
  metadata?: Record<string, unknown>;
  execution_count?: number;
  ename?: string;
  evalue?: string;
  traceback?: string[];
}

export interface Cell {
  cell_type: string;
  id?: string;
  source: string | string[];
  metadata: { tags?: string[] };
  execution_count?: number | null;
  outputs?: Output[];
  /** By name, then by MIME type. */
  attachments?: Record<string, Record<string, string | string[]> | undefined>;
}

export interface Notebook {
  cells: Cell[];
  metadata: Record<string, unknown> & { kernelspec?: { name?: string; language?: string } };
  nbformat: 4;
  nbformat_minor: number;
}

/** A cell's text, with the line endings that an editor would show. */
export function sourceOf(cell: Cell): string {
  return [cell.source].flat().join("").replace(/\r\n?/g, "\n");
}

export function hasTag(cell: Cell, tag: string): boolean {
  return cell.metadata.tags?.includes(tag) ?? false;
}
