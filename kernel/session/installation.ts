// What differs when devicelab comes from its wheel, and not from npm. The wheel's Python starts Node with the
// variables that are read here: see python/devicelab/launch.py.
import { dirname, join } from "node:path";
import { platform } from "./platform";

/** The Python in whose environment the wheel is installed. */
export const wheelPython: string | undefined = process.env.DEVICELAB_PYTHON || undefined;

/** What the user types. Beside a wheel, npx would look for the name in npm's registry, where it is not ours. */
export const COMMAND: string = wheelPython ? "devicelab" : "npx devicelab";

/** The program and its arguments. In Node's wheel, the `npm` beside `node` is a broken copy of a link. */
export function npmCommand(args: string[]): [program: string, args: string[]] {
  if (!wheelPython) return ["npm", args];
  const prefix = join(dirname(process.execPath), platform.name === "windows" ? "." : "..");
  return [process.execPath, [join(prefix, "lib", "node_modules", "npm", "bin", "npm-cli.js"), ...args]];
}
