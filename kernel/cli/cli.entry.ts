// The `devicelab` command. Each subcommand loads only when it is called.
import { Command, Option } from "commander";
import { description, version } from "../../package.json";
import { ExplainedError } from "../session/errors";
import { expandHome } from "../session/home";

const toPath = (given: string): string => expandHome(given);

const RUN_HELP = `
Cells run in the notebook's folder, up to the first that fails, and none does if --device is not available.
A cell tagged raises-exception may fail, and one tagged skip-execution is not run. Work that a cell did not
await gets 10 s more, or --timeout, and an uncaught error there is a failure.

As in papermill, parameters go in a cell tagged injected-parameters, just after the one tagged parameters,
so compute nothing from them in that one. Without it they go at the top, with a warning.
A value is a number (1e-3, .5, 10_000; an integer past 2^53 is refused), JSON, True, False or None.
Anything else is a string, as is 007.

--output is written also after a failure or a signal, and to a temporary file if it must be. It cannot be the input.
The exit status is 1 after a failed cell, 130 after Ctrl-C, 143 after SIGTERM and 129 after SIGHUP.
A second Ctrl-C stops the kernel at once. A notebook is nbformat 4 in UTF-8 or UTF-16, of up to 256 MB.`;

const program = new Command("devicelab").description(description).version(version).enablePositionalOptions();

program
  .command("lab")
  .description("open JupyterLab with the kernel and the extension, installing whatever is missing")
  .usage("[DIR] [JupyterLab's options]")
  .argument("[arguments...]")
  .allowUnknownOption()
  .passThroughOptions()
  .action(async (args: string[]) => {
    process.exitCode = await (await import("./lab")).lab(args);
  });

program
  .command("labs")
  .description("copy the course to a folder, never over a changed file")
  .argument("<DIR>", "", toPath)
  .option("--solutions", "copy the solutions too")
  .option(
    "--hosted <SOURCE>",
    "write Python notebooks for Colab or Kaggle, which install this wheel or git URL",
  )
  .action(async (folder: string, options) => (await import("./labs")).labs(folder, options));

program
  .command("run")
  .description("run a notebook with no browser and print its text")
  .argument("<NOTEBOOK>", "", toPath)
  .option("--device <D>", "start on this device: cpu, cuda, webgpu, sim, gpu, auto or a list")
  .option("-o, --output <FILE>", "write the notebook with its outputs", toPath)
  .option("-p, --parameter <name=value>", 'override a value of the cell tagged "parameters"', append)
  .option("-r, --raw-parameter <name=value>", "the same, always as a string", append)
  .option("--timeout <SECONDS>", "fail a cell that takes longer", Number)
  .option("--keep-going", "run the cells after a failed one")
  .addHelpText("after", ({ error }) => (error ? "" : RUN_HELP))
  .showHelpAfterError()
  .action(async (notebook: string, options) => {
    process.exitCode = await (await import("./run")).run(notebook, options);
  });

withPlace(program.command("install"))
  .description("add the kernel and the extension to a Jupyter of your own")
  .action(async (options) => (await import("./install")).install(options));

withPlace(program.command("uninstall"))
  .description("remove what install added")
  .action(async (options) => (await import("./install")).uninstall(options));

program
  .command("setup")
  .description("download whatever is missing now, and retry what failed before")
  .option("--cuda", "install the CUDA builds even if this machine has no card")
  .option("--no-cuda", "leave out the CUDA builds")
  .option("--no-jupyter", "leave out JupyterLab")
  .option("-r, --requirements <FILE>", "Python packages to have beside JupyterLab, one a line", toPath)
  .action(async (options) => (await import("./setup")).setup(options));

program
  .command("doctor")
  .description("check each part from card to Jupyter, with a remedy for each broken one")
  .action(async () => {
    process.exitCode = await (await import("./doctor")).doctor();
  });

program
  .command("selftest")
  .description("run the hardware checks on this machine's devices, and write a report")
  .option("--device <D>", "check only this device, or each of a list")
  .option("-o, --output <FILE>", "where to write the report", toPath)
  .action(async (options) => {
    process.exitCode = await (await import("../diagnostics/selftest")).selftest(options);
  });

function append(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function withPlace(command: Command): Command {
  return command
    .addOption(new Option("--user", "for this user (the default)").conflicts(["sysPrefix", "prefix"]))
    .addOption(new Option("--sys-prefix", "in the active Python environment").conflicts("prefix"))
    .option("--prefix <DIR>", "under DIR/share/jupyter", toPath);
}

/** A system error, such as a full disk, names its file and needs no stack. */
function describeFailure(error: unknown): unknown {
  if (error instanceof ExplainedError) return `devicelab: ${error.message}`;
  if (!(error instanceof Error && "syscall" in error)) return error;
  const denied = /^(EACCES|EPERM|EROFS)/.test(error.message);
  return `devicelab: ${error.message}${denied ? "\nChoose a place that you may read and write." : ""}`;
}

program.parseAsync().catch((error: unknown) => {
  console.error(describeFailure(error));
  process.exitCode = 1;
});
