import { expect, test } from "vitest";
import { PROFILE_MIME } from "../../kernel/shared/profile";
import { useProfilingKernel } from "../support/profile";

const { run, read } = useProfilingKernel();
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

test.each(["cpu", "sim"])(
  "a profile inside another gives both the time of its ops, on %s",
  async (device) => {
    await run(`%device ${device}`);
    const inside = "() => tf.tidy(() => void tf.ones([64, 64]).matMul(tf.ones([64, 64])))";
    await run(
      `let inner; const outer = await lab.profile(async () => { inner = await lab.profile(${inside}); });`,
    );
    const products = await read(
      `[inner, outer].map(({ ops }) => ops.find(({ name }) => name === "BatchMatMul"))`,
    );
    expect(products[0].ms).toBeGreaterThan(0);
    expect(products[1]).toMatchObject({ calls: 1, ms: products[0].ms });
  },
);
