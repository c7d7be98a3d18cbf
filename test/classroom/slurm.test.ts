// The Slurm examples on a real Slurm, whose node has two cards of the stand-in driver.
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { copyExtension } from "../../kernel/cli/kernelspec";
import { packageRoot } from "../../kernel/paths";
import { provideStandIn } from "../cuda/stand-in";
import { readBlocks } from "../docs/blocks";
import { notebookOf } from "../support/notebook";
import { execute, startHub } from "./hub";
import { hasSlurm, type Slurm, startSlurm } from "./slurm";
import { classroomJupyter, PROVIDING_MS, run } from "./tools";

const WAITING = { timeout: 280_000, interval: 250 };

// Only root's slurmd can start a job as a student.
describe.runIf(process.getuid?.() === 0 && (hasSlurm || process.env.CI))(
  "on Slurm",
  { timeout: 300_000 },
  () => {
    let jupyter, slurm: Slurm, install: string, folder: string;

    /** As a user on the login node, who has activated the environment. Gives the id of the job. */
    async function submit(commands: string) {
      const PATH = join(install, "bin") + delimiter + process.env.PATH;
      const env = { ...jupyter.env, ...slurm.env, PATH, DEVICELAB_OFFLINE: "" };
      const { stdout } = await run("bash", ["-ec", commands], { env, cwd: folder });
      return /Submitted batch job (\d+)/.exec(stdout)![1];
    }

    async function finalState(job: string) {
      await vi.waitUntil(
        async () => (await slurm.ask("squeue", "--noheader", `--jobs=${job}`)) === "",
        WAITING,
      );
      return slurm.ask("squeue", "--noheader", "--states=all", "--format=%T", `--jobs=${job}`);
    }

    const read = (name: string) => readFileSync(join(folder, name), "utf8");
    const outputsIn = (name: string) => JSON.parse(read(name)).cells.flatMap(({ outputs = [] }) => outputs);
    const printedIn = (name: string) =>
      outputsIn(name)
        .flatMap(({ text = [] }) => text)
        .join("");
    const isAlive = (pid: string) =>
      /^State:\s+[^Z]/m.test(existsSync(`/proc/${pid}`) ? readFileSync(`/proc/${pid}/status`, "utf8") : "");

    function writeNotebook(name: string, ...cells: string[]) {
      writeFileSync(join(folder, name), JSON.stringify(notebookOf(...cells)));
    }

    beforeAll(async () => {
      jupyter = await classroomJupyter();
      const { STAND_IN_FAILURES: _, ...driver } = await provideStandIn();
      slurm = await startSlurm({ ...driver, DEVICELAB_WEBGPU: "none" });
      [install, folder] = ["shared install", "my work"].map((name) => join(jupyter.prefix, name));
      cpSync(join(packageRoot, "examples", "slurm"), folder, { recursive: true });
      // The commands that the wheel, JupyterHub and batchspawner put in an environment.
      const bin = join(install, "bin");
      mkdirSync(bin, { recursive: true });
      symlinkSync(process.execPath, join(bin, "node"));
      symlinkSync(join(packageRoot, "kernel", "cli", "devicelab.mjs"), join(bin, "devicelab"));
      for (const name of ["jupyterhub-singleuser", "batchspawner-singleuser"])
        symlinkSync(join(dirname(jupyter.python), name), join(bin, name));
    }, 2 * PROVIDING_MS);

    beforeEach(({ onTestFailed }) => onTestFailed(() => console.error(slurm.log())));

    afterAll(async () => {
      await slurm?.stop();
      jupyter?.remove();
    });

    test("the documented job runs a lab on its card, and saves the notebook", async () => {
      const { code } = readBlocks("docs/clusters.md").find(({ mark }) => mark.endsWith("slurm.test.ts"))!;
      const job = await submit(code);
      expect(await finalState(job), read(`slurm-${job}.out`)).toBe("COMPLETED");
      const outputs = outputsIn(`${/course\/(.*)\.ipynb/.exec(code)![1]}-${job}.ipynb`);
      expect(outputs.filter(({ ename }) => ename)).toEqual([]);
      expect(JSON.stringify(outputs)).toContain('"device":"cuda:0"');
    });

    test("jobs get a card each or wait for one, and a cancelled job keeps its finished cells", async () => {
      writeNotebook(
        "endless run.ipynb",
        `const cards = require("devicelab").devices().filter(({ kind }) => kind === "cuda");
      console.log(process.pid, "has", cards.map(({ description }) => description).join());`,
        `console.log("looping"); while (true) await new Promise((resolve) => setTimeout(resolve, 100));`,
      );
      // With fewer processors and less memory than the node has left, the third can only wait for a card.
      const command = 'sbatch --cpus-per-task=1 --mem=1G notebook.sbatch "endless run.ipynb"';
      const jobs = [await submit(command), await submit(command)];
      const third = await submit(command);
      for (const name of jobs.map((job) => `slurm-${job}.out`))
        await vi.waitUntil(() => existsSync(join(folder, name)) && /^looping/m.test(read(name)), WAITING);
      expect(await slurm.ask("squeue", "--noheader", "--format=%T", `--jobs=${third}`)).toBe("PENDING");
      await slurm.ask("scancel", third);
      await slurm.ask("scancel", ...jobs);
      for (const job of jobs) expect(await finalState(job)).toBe("CANCELLED");
      const seen = jobs.map((job) => /(\d+) has (.*)/.exec(printedIn(`endless run-${job}.ipynb`))!);
      expect(seen.map(([, , cards]) => cards).sort()).toEqual(["Stand-in A100", "Stand-in T4"]);
      expect(seen.map(([, pid]) => pid).filter(isAlive)).toEqual([]);
    });

    test("on a node whose driver is broken, the job fails and says why", async () => {
      writeNotebook("sum.ipynb", "%device gpu,sim:t4");
      const job = await submit("STAND_IN_FAILURES=';cuInit=803;' sbatch notebook.sbatch sum.ipynb");
      expect(await finalState(job)).toBe("FAILED");
      expect(read(`slurm-${job}.out`)).toMatch(/cuda is not available/);
    });

    test("a job can ask for no card", async () => {
      writeNotebook("plain.ipynb", 'console.log(require("devicelab").currentDevice())');
      const job = await submit("sbatch --gres=none notebook.sbatch plain.ipynb --device cpu");
      expect(await finalState(job)).toBe("COMPLETED");
      expect(printedIn(`plain-${job}.ipynb`)).toBe("cpu\n");
    });

    test("the hub gives a student a job with a card, the labs and the extension, and ends it", async () => {
      mkdirSync(join(folder, "home"));
      copyExtension(join(jupyter.prefix, "share", "jupyter"));
      const env = { ...jupyter.env, ...slurm.env, DEVICELAB_PREFIX: install };
      const keep = Object.keys(env).filter((name) => /^(SLURM_CONF|JUPYTER_|IPYTHON)/.test(name));
      const hub = await startHub(folder, { env, keep });
      onTestFinished(() => hub.stop());
      const student = userInfo().username;
      await hub.request(`/hub/api/users/${student}`, "POST");
      const kernel = await hub.startStudent(student);
      await execute(kernel, "%device gpu,sim:t4");
      const printed = await execute(
        kernel,
        `import * as tf from "@tensorflow/tfjs";
      const total = tf.ones([100]).sum();
      console.log(process.env.SLURM_JOB_ID, process.pid, total.device, total.dataSync()[0]);`,
      );
      const [job, pid, ...computed] = printed.split(" ");
      expect(computed, printed).toEqual(["cuda:0", "100"]);
      expect(await slurm.ask("squeue", "--noheader", "--format=%T %b %c %m", `--jobs=${job}`)).toMatch(
        /^RUNNING gres.gpu:1 4 8G$/,
      );
      expect(existsSync(join(folder, "home", "course", "01-where-code-runs.ipynb"))).toBe(true);
      expect((await hub.extensionOf(student)).served).toContain("devicelab");
      hub.disconnect();
      await hub.request(`/hub/api/users/${student}/server`, "DELETE");
      expect(await finalState(job)).toBe("CANCELLED");
      await vi.waitUntil(() => !isAlive(pid), WAITING);
    });
  },
);
