import { onCell } from "../session/lifecycle";
import { type MimeBundle, show } from "../session/output";
import { profileHtml } from "../shared/profile/html";
import { type Profile, PROFILE_MIME } from "../shared/profile";
import { profileText } from "../shared/profile/text";

let latest: Profile | undefined;
let shownInCell: Profile | undefined;

onCell({ start: () => (shownInCell = undefined) });

export function latestProfile(): Profile | undefined {
  return latest;
}

/** As a cell's value it then shows as a profile, where the plain object would print a thousand lines. */
export function keepProfile(profile: Profile): void {
  const value = (): MimeBundle =>
    profile === shownInCell ? { "text/plain": "[the profile above]" } : bundleOf(profile);
  latest = Object.defineProperty(profile, Symbol.for("Jupyter.display"), { value });
}

export function showProfile(profile: Profile): void {
  shownInCell = profile;
  show(bundleOf(profile));
}

function bundleOf(profile: Profile): MimeBundle {
  return { "text/plain": profileText(profile), "text/html": profileHtml(profile), [PROFILE_MIME]: profile };
}
