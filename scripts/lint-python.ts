// Runs ruff and mypy, as pyproject.toml sets them up. They go beside JupyterLab, whose packages mypy needs.
import { spawnSync } from "node:child_process";
import { ensureJupyterLab } from "../kernel/cli/setup/jupyter";
import { packageRoot } from "../kernel/paths";

const TOOLS = ["ruff==0.17.8", "mypy==2.5.0", "hatchling>=1.27,<2"];
const CHECKS = ["ruff check", "ruff format --check", "mypy", "mypy --platform win32"];

void ensureJupyterLab(TOOLS).then(({ python }) => {
  for (const check of CHECKS) {
    const { status } = spawnSync(python, ["-m", ...check.split(" ")], { cwd: packageRoot, stdio: "inherit" });
    if (status !== 0) process.exitCode = 1;
  }
});
