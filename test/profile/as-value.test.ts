import { expect, test } from "vitest";
import { PROFILE_MIME } from "../../kernel/shared/profile";
import { useProfilingKernel } from "../support/profile";

const { run } = useProfilingKernel();
const WORK = "() => tf.ones([8]).sum().dispose()";

async function profilesShownBy(code: string): Promise<number> {
  const { outputs, text } = await run(code);
  expect(text).not.toContain("wallMs");
  return outputs.filter(({ data }) => data?.[PROFILE_MIME]).length;
}

test("a cell that ends in a profile shows it as a profile, once", async () => {
  expect(await profilesShownBy(`await lab.profile(${WORK})`)).toBe(1);
  expect(await profilesShownBy(`await lab.profile(${WORK}, { show: true })`)).toBe(1);
  expect(await profilesShownBy("lab.lastProfile()")).toBe(1);
  expect((await run("({ ...lab.lastProfile() })")).value).toContain("wallMs");
});
