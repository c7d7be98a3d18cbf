// Filters what native code writes to stderr. TensorFlow's logs and Node's crash dumps go to Jupyter's log,
// and the rest goes to the notebook. The last part is kept, to explain a crash.

const TAIL_CHARACTERS = 32_000;
const LIBRARY_LOG = new RegExp(
  "^(?:" +
    [
      String.raw`WARNING: All log messages before absl::`,
      String.raw`[IWEF]\d{4} [\d:.]+ +\d+ \S+:\d+\] `,
      String.raw`\d{4}-\d\d-\d\d [\d:.]+: [IWEF] \S+:\d+\] `,
      String.raw`To enable the following instructions: `,
    ].join("|") +
    String.raw`).*\r?\n?`,
  "gm",
);
const CRASH_DUMP =
  /[\r\n]*(<--- Last few GCs --->|-+ Native stack trace -+|\*\*\* Check failure stack trace)/;

export class NativeLog {
  tail = "";
  private dumping = false;

  /** Returns the part that belongs in the notebook. */
  filter(text: string): string {
    this.tail = (this.tail + text).slice(-TAIL_CHARACTERS);
    const dumpStart = this.dumping ? 0 : text.search(CRASH_DUMP);
    this.dumping = dumpStart >= 0;
    const shown = (this.dumping ? text.slice(0, dumpStart) : text).replace(LIBRARY_LOG, (line) => {
      process.stderr.write(line);
      return "";
    });
    if (this.dumping) process.stderr.write(text.slice(dumpStart));
    return shown;
  }

  /** Call this when a cell has ended: earlier output cannot explain a later crash. */
  reset(): void {
    this.tail = "";
    this.dumping = false;
  }
}
