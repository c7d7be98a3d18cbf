// A `%time` or `%timeit` that is part of other code. Its own code is compiled in place, so that it sees the
// names around it, and it awaits only where it may.

import type { MagicCall } from "../magics/magic";
import { readRepeats, reportRuns } from "../magics/measure/time";
import type * as Timing from "../measure/timing";
import { UsageError } from "../session/errors";
import { show } from "../session/output";
import type { InlineCode } from "./inline-code";
import { interruptible } from "./interrupts";
import type { Directive } from "./split";
import { findMistake } from "./syntax";

/** What stands for a directive. */
export interface Replacement {
  /** `call` is a call of `action`, without its closing bracket. The result must stay on one line. */
  write(call: string, index: number): string;
  /** `values` are those of the `{expressions}` in its arguments. */
  action(values: unknown[], ...more: never[]): unknown;
}

type Placement = NonNullable<Directive["inline"]>;
/** Functions that read variables, by name. */
type Readers = Record<string, () => unknown>;

// eslint-disable-next-line @typescript-eslint/no-require-imports -- lazy, yet synchronous
const timing = (): typeof Timing => require("../measure/timing") as typeof Timing;

export function inlineTime({ text, kind }: InlineCode, { isValue }: Placement): Replacement {
  checkStays("time", text);
  if (isValue && kind !== "expression") {
    throw new UsageError("To give a value, %time takes one expression, as in const y = %time f(x)");
  }
  return {
    write(call, index) {
      if (kind === "expression") return `${call})((${text}));`;
      const statements = `const $dlStop${index} = ${call}); ${text}; $dlStop${index}();`;
      return kind === "declaration" ? statements : `{ ${statements} }`;
    },
    action() {
      const stop = timing().startTimer();
      return (value: unknown) => (show({ "text/plain": stop(value) }), value);
    },
  };
}

export function inlineTimeit(
  { text, kind, awaits, assigned }: InlineCode,
  { isValue, canAwait }: Placement,
  callWith: (values: unknown[]) => MagicCall,
): Replacement {
  checkStays("timeit", text);
  if (isValue && !callWith([]).options.o) {
    throw new UsageError("%timeit gives a value only with -o, as in const t = %timeit -o f(x)");
  }
  const body = `${awaits && canAwait ? "async " : ""}() => ${kind === "expression" ? `(${text})` : `{ ${text} }`}`;
  const readers = assigned.map((name) => `${name}: () => ${name}`);
  return {
    write: (call) => `${canAwait ? "await " : ""}${call}, ${body}, { ${readers.join(", ")} });`,
    action(values, run: () => unknown, read: Readers) {
      const call = callWith(values);
      const repeats = { ...readRepeats(call), locals: entriesOf(read) };
      if (!canAwait) return reportRuns(call, timing().timeRepeatedlySync(run, repeats));
      // After an interrupt, the loop must close its scope before the cell ends.
      const guarded = (): unknown => {
        const result = run();
        return result instanceof Promise ? interruptible(result) : result;
      };
      return timing()
        .timeRepeatedly(guarded, repeats)
        .then((runs) => reportRuns(call, runs));
    },
  };
}

/** A jump out of the code would skip the report. */
function checkStays(magic: string, code: string): void {
  if (!/^Illegal(Return|BreakContinue)$/.test(findMistake(code)?.reasonCode ?? "")) return;
  throw new UsageError(
    `The code after %${magic} cannot return, break or continue. Put that on its own line, or write return %time f(x)`,
  );
}

/** Leaves out a name that exists only deeper inside the timed code. */
function entriesOf(readers: Readers): () => [string, unknown][] {
  const readable = Object.entries(readers).filter(([, read]) => {
    try {
      return (read(), true);
    } catch {
      return false;
    }
  });
  return () => readable.map(([name, read]) => [name, read()]);
}
