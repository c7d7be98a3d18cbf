import { connectKernel } from "../kernel/protocol/client";

export interface CellRunner {
  /** Gives the number that the code prints, or NaN. */
  evaluate(code: string): Promise<number>;
  stop(): Promise<void>;
}

/** A real kernel that has run `setUp`. */
export async function startKernel(device: string, setUp: string): Promise<CellRunner> {
  const kernel = await connectKernel({ env: { DEVICELAB_DEVICE: device } });
  const evaluate = async (code: string): Promise<number> => {
    let text = "";
    const reply = await kernel.request(
      "execute_request",
      { code },
      { onMessage: ({ content }) => (text += content.text ?? "") },
    );
    if (reply.status !== "ok") throw new Error(`${reply.ename}: ${reply.evalue}`);
    return parseFloat(text);
  };
  try {
    await evaluate(setUp);
  } catch (error) {
    await kernel.stop();
    throw error;
  }
  return { evaluate, stop: () => kernel.stop() };
}
