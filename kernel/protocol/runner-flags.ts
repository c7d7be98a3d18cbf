/** V8's options for the process that runs cells. */
export const RUNNER_FLAGS = [
  // The young heap would otherwise grow by 20 MB or more in every kernel, and never shrink.
  "--max-semi-space-size=4",
  // Node 20 optimises code that runs once a step only after thousands of steps. Later ones lack this option.
  ...(process.versions.node.startsWith("20.") ? ["--interrupt-budget=6000"] : []),
];
