// Usage, under Wine: node relay.cjs FOLDER PROGRAM ARGS...
// Windows' Node cannot open a Linux pipe as a stream, though it can write to one. So the program gets pipes of
// Windows' own, which are copied to ours.
const { writeSync } = process.getBuiltinModule("node:fs");
const { spawn } = process.getBuiltinModule("node:child_process");

// Node opens its own stderr whenever a pipe closes.
Object.defineProperty(process, "stderr", { value: undefined });

const [cwd, program, ...args] = process.argv.slice(2);
const child = spawn(program, args, { cwd, stdio: ["ignore", "pipe", "pipe"] });
for (const fd of [1, 2]) {
  child.stdio[fd].on("data", (bytes) => {
    for (let written = 0; written < bytes.length;) written += writeSync(fd, bytes, written);
  });
}
child.on("error", (error) => writeSync(2, `${program} could not start: ${error.message}\n`));
// Ctrl-C reaches the program as well.
process.on("SIGINT", () => {});
// Linux keeps only 8 bits of a status, and a crash must not become a success.
child.on("close", (status) => process.exit(status >= 0 && status < 256 ? (status ?? 1) : 255));
