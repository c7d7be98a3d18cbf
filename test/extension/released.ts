import { readFileSync } from "node:fs";
import { type Profile, PROFILE_MIME } from "../../kernel/shared/profile";
import type { Bundle } from "../support/notebook-page";

/** A training run and a sweep, as the first release saved them. */
export function releasedBundles(): Bundle[] {
  const { cells } = JSON.parse(readFileSync("test/fixtures/profile-v1.ipynb", "utf8"));
  return cells
    .flatMap((cell) => cell.outputs ?? [])
    .flatMap(({ data }) => (data?.[PROFILE_MIME] ? data : []));
}

export const releasedProfiles = () => releasedBundles().map((bundle) => bundle[PROFILE_MIME] as Profile);
