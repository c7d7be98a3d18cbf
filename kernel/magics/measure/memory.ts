import { UsageError } from "../../session/errors";
import { show } from "../../session/output";
import type { Magic } from "../magic";

const ACTIONS = ["", "free", "auto", "auto on", "auto off"];
const NEXT_WORDS = new Map([
  ["", ["free", "auto"]],
  ["auto", ["on", "off"]],
]);

export const memoryMagic: Magic = {
  name: "memory",
  summary: "List live tensors, and free those that nothing reaches.",
  forms: [
    {
      usage: "%memory",
      help: "Lists live tensors by variable and line, and then the orphans.",
    },
    {
      usage: "%memory free",
      help: "Frees the orphans: tensors that no variable, closure, model or optimizer reaches.",
    },
    {
      usage: "%memory auto on|off",
      help: "Keeps freeing them, even inside a loop. Off by default.",
    },
    { usage: "%memory auto", help: "Shows that setting." },
  ],
  kinds: ["line"],
  suggest: (words) => NEXT_WORDS.get(words.join(" ").toLowerCase()) ?? [],
  async run({ words }) {
    const action = words.join(" ").toLowerCase();
    if (!ACTIONS.includes(action)) {
      throw new UsageError(
        `%memory does not take "${words.join(" ")}". Use %memory to list, %memory free to release, or %memory auto on|off.`,
      );
    }
    const { describeAutoFree, describeMemory, freeUnreachable, switchAutoFree } =
      await import("../../measure/memory");
    if (action === "auto on" || action === "auto off") switchAutoFree(action === "auto on");
    const describe = action === "" ? describeMemory : action === "free" ? freeUnreachable : describeAutoFree;
    show({ "text/plain": await describe() });
    return undefined;
  },
};
