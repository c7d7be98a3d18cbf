// The Markdown tables that labs 11 and 12 show.

/** Each column's cells, by its title. */
export function columnsOf(text: string): Record<string, string[]> {
  const [titles, , ...rows] = text
    .split("\n")
    .filter((line) => line.startsWith("| "))
    .map((line) => line.slice(2, -2).split(" | "));
  return Object.fromEntries(titles.map((title, at) => [title, rows.map((row) => row[at])]));
}

/** Each column's numbers, without their units. A cell with no number is NaN. */
export function figuresIn(text: string): Record<string, number[]> {
  const toNumber = (cell: string) => parseFloat(cell.replaceAll(",", ""));
  return Object.fromEntries(
    Object.entries(columnsOf(text)).map(([title, cells]) => [title, cells.map(toNumber)]),
  );
}

/** Each value divided by the one before it. */
export const gains = (values: number[]) => values.slice(1).map((value, at) => value / values[at]);
