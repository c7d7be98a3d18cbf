// Usage: npm run package -- [--platform linux-x64] [--output FOLDER]
// `npm run package` builds the wheel as `pip install` of a clone does, through pyproject.toml.
import { parseArgs } from "node:util";
import { withLock } from "../../kernel/cli/setup/lock";
import { pip } from "../../kernel/cli/setup/pip";
import { packageRoot } from "../../kernel/paths";
import { messageOf } from "../../kernel/session/errors";
import { writableHome } from "../../kernel/session/home";
import { version } from "../../package.json";
import { findTarget } from "./platforms";

async function main(): Promise<void> {
  const options = { platform: { type: "string" }, output: { type: "string", default: packageRoot } } as const;
  const { platform, output } = parseArgs({ options }).values;
  const { os, cpu, tag } = findTarget(platform);
  process.env.DEVICELAB_WHEEL_PLATFORM = `${os}-${cpu}`;
  const home = writableHome();
  await withLock(home, () => pip(home, ["wheel", "--no-deps", "--wheel-dir", output, packageRoot]));
  console.log(`devicelab-${version}-py3-none-${tag}.whl`);
}

main().catch((error: unknown) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});
