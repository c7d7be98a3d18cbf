// To add a finding, write a Rule, list it here, and describe it in docs/profiling.md.

import type { Finding, Profile } from "../../shared/profile";
import type { Recorded } from "../record/recording";
import { implicitTransfer, syncInLoop, transferBound } from "./copies";
import { idleGpu, inputBound, smallBatch } from "./feeding";
import { leak, nearMemoryLimit } from "./memory";
import { cpuFallback, tinyOps, warmUp } from "./ops";
import type { Rule } from "./rule";

/** Causes come before their symptoms. */
const RULES: Rule[] = [
  leak,
  nearMemoryLimit,
  syncInLoop,
  implicitTransfer,
  cpuFallback,
  transferBound,
  inputBound,
  smallBatch,
  tinyOps,
  idleGpu,
  warmUp,
];

export async function diagnose(profile: Profile, recorded: Recorded): Promise<Finding[]> {
  const lines = [...recorded.recorder.lines.values()];
  const findings: Finding[] = [];
  const steadyMs = profile.wallMs - profile.time!.firstRunMs;
  const evidence = { ...recorded, profile, lines, steadyMs, earlier: findings };
  for (const rule of RULES) findings.push(...(await rule(evidence)));
  return findings;
}
