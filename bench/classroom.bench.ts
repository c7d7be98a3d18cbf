import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writeKernelspec } from "../kernel/cli/kernelspec";
import { type Notebook, sourceOf } from "../kernel/cli/notebook/format";
import { readNotebook } from "../kernel/cli/notebook/read";
import { findPython } from "../kernel/hardware/python";
import { packageRoot } from "../kernel/paths";
import { askClient, type Step } from "./kernels";
import type { Row, Suite } from "./suite";

interface Stage {
  /** For each student. */
  ms: number[];
  /** Of all the kernels together. */
  megabytes: number;
}

const FIRST: Step[] = [{ cell: "1 + 1" }];

export const suite: Suite = {
  summary: "a class starts its kernels at the same moment, and then all run lab 1",
  async run({ quick }): Promise<Row[]> {
    const count = quick ? 3 : 20;
    const lab: Notebook = readNotebook(join(packageRoot, "notebooks", "01-where-code-runs.ipynb"));
    const cells = lab.cells
      .filter((cell) => cell.cell_type === "code")
      .map((cell) => ({ cell: sourceOf(cell) }));
    // The completion waits for the type checker, so that its memory is counted.
    const [started, worked] = runClass("devicelab", count, [FIRST, [...cells, { complete: "tf.layers.de" }]]);
    const [python] = runClass("python3", count, [FIRST]);
    return [
      {
        measure: `until all ${count} have a first result`,
        unit: "ms",
        value: Math.max(...started.ms),
        peers: { ipykernel: Math.max(...python.ms) },
        target: { peer: "ipykernel", atMost: 1.5 },
      },
      {
        measure: "memory for each student then",
        unit: "MB",
        value: started.megabytes / count,
        peers: { ipykernel: python.megabytes / count },
      },
      { measure: `until all ${count} have run lab 1`, unit: "s", value: Math.max(...worked.ms) / 1000 },
      {
        measure: "memory for each student after it",
        unit: "MB",
        value: worked.megabytes / count,
        target: quick ? undefined : { atMost: 338 },
      },
    ];
  },
};

function runClass(kernel: string, count: number, stages: Step[][]): Stage[] {
  const python = findPython(["jupyter_client", "ipykernel", "psutil"])?.python;
  if (!python) throw new Error("no Python has jupyter_client, ipykernel and psutil. Run `npm run setup`.");
  const folder = mkdtempSync(join(tmpdir(), "devicelab-bench-"));
  try {
    writeKernelspec(folder);
    const env = { ...process.env, JUPYTER_PATH: folder, IPYTHONDIR: join(folder, "ipython") };
    return askClient(python, "classroom_client.py", { kernel, count, stages }, { cwd: folder, env });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
