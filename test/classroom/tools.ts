// JupyterHub, the kernel gateway and nbgrader. They get an environment of their own on top of the tests'
// Python, because nbgrader would otherwise add its menus to the JupyterLab of `npm start`.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { withLock } from "../../kernel/cli/setup/lock";
import { platform } from "../../kernel/session/platform";
import { writableHome } from "../../kernel/session/home";
import { packageRoot } from "../../kernel/paths";
import { testJupyter } from "../support/python";

/** For a hook that may have to download the tools. */
export const PROVIDING_MS = 600_000;

export const run = promisify(execFile);

/** As `testJupyter`, with the tools' commands on its PATH. */
export async function classroomJupyter() {
  const folder = join(writableHome(), "classroom");
  const prefix = join(folder, "python");
  const jupyter = testJupyter({ extension: false });
  const base = jupyter.python;
  const requirements = join(packageRoot, "test", "classroom", "requirements.txt");
  const stamp = join(prefix, "provided.txt");
  const wanted = `${base}\n${readFileSync(requirements, "utf8")}`;
  await withLock(folder, async () => {
    if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;
    await run(base, ["-m", "venv", "--clear", "--without-pip", prefix]);
    const packages = await evaluate(platform.pythonIn(prefix), "site.getsitepackages()[0]");
    writeFileSync(join(packages, "base.pth"), await evaluate(base, "'\\n'.join(filter(None, sys.path))"));
    await run(platform.pythonIn(prefix), [
      "-m",
      "pip",
      "install",
      "--quiet",
      "--no-input",
      "--no-compile",
      "-r",
      requirements,
    ]);
    writeFileSync(stamp, wanted);
  });
  // JupyterLab's pages and nbconvert's templates stay where they were installed.
  const baseData = join(await evaluate(base, "sys.prefix"), "share", "jupyter");
  const env: NodeJS.ProcessEnv = {
    ...jupyter.env,
    PATH: [join(prefix, "bin"), process.env.PATH].join(delimiter),
    JUPYTER_PATH: [jupyter.env.JUPYTER_PATH, baseData].join(delimiter),
    JUPYTERLAB_DIR: join(baseData, "lab"),
  };
  return { ...jupyter, python: platform.pythonIn(prefix), env };
}

async function evaluate(python: string, expression: string): Promise<string> {
  return (await run(python, ["-c", `import site, sys; print(${expression})`])).stdout.trim();
}

/** Distinct ports of the loopback address, free a moment ago. */
export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** Resolves once the server has logged `ready`. */
export async function startServer(
  command: string[],
  ready: RegExp,
  options: { env: NodeJS.ProcessEnv; cwd: string },
) {
  const child = spawn(command[0], command.slice(1), { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const exited = once(child, "exit");
  let log = "";
  await new Promise<void>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (text) => ready.test((log += text)) && resolve());
    exited.then(() => reject(new Error(`${command.join(" ")} stopped:\n${log}`)), reject);
  });
  return {
    log: () => log,
    async stop() {
      child.kill();
      await exited;
    },
  };
}
