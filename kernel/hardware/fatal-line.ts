const FATAL_LINE =
  /^(?:F\d{4} .*?\] |.*: F \S+\] |\s*what\(\): +|FATAL ERROR: )(.+)$|^(.*(?:CUDA_ERROR_|Assertion .* failed|Check failed).*|\w*Error: .*)$/gm;

/** The message with which a process ended. It is seldom the last line, since a stack trace follows it. */
export function findFatalLine(stderr: string): string | undefined {
  const fatal = [...stderr.matchAll(FATAL_LINE)].at(-1);
  return fatal && (fatal[1] ?? fatal[2]).trim();
}
