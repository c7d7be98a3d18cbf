// A real JupyterHub on one of the example configurations, driven through its API.
import { randomUUID } from "node:crypto";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { type Kernel, KernelManager, ServerConnection } from "@jupyterlab/services";
import { expect, vi } from "vitest";
import WebSocket from "ws";
import { packageRoot } from "../../kernel/paths";
import { freePorts, startServer } from "./tools";

interface HubOptions {
  env: NodeJS.ProcessEnv;
  /** Variables that students' servers inherit. */
  keep?: string[];
  /** A command to start the hub under. */
  under?: string[];
}

export type Hub = Awaited<ReturnType<typeof startHub>>;

/** `folder` holds a copy of the example. */
export async function startHub(folder: string, { env, keep = [], under = [] }: HubOptions) {
  cpSync(join(packageRoot, "test", "classroom", "loopback_config.py"), join(folder, "loopback_config.py"));
  const [ports, token] = [await freePorts(3), randomUUID()];
  const url = `http://127.0.0.1:${ports[0]}`;
  const headers = { authorization: `token ${token}` };
  const request = (path: string, method = "GET") => fetch(url + path, { method, headers });
  const managers: KernelManager[] = [];
  const server = await startServer(
    [...under, "jupyterhub", "-f", "loopback_config.py"],
    /JupyterHub is now running/,
    { env: { ...env, HUB_TEST: JSON.stringify({ ports, token, keep }) }, cwd: folder },
  );

  /** The hub takes no token in a URL, and this proxy passes no subprotocol on. */
  class Authorized extends WebSocket {
    constructor(address: string) {
      super(address, { headers });
    }
  }

  return {
    log: server.log,
    request,
    /** Starts their server, and a kernel in it. */
    async startStudent(name: string) {
      await request(`/hub/api/users/${name}/server`, "POST");
      // The stream of progress is no use here, since this proxy drops a request after 20 s.
      const stateOf = async () => (await (await request(`/hub/api/users/${name}`)).json()).servers[""];
      await vi.waitUntil(async () => !(await stateOf())?.pending, { timeout: 240_000, interval: 250 });
      expect(await stateOf(), server.log()).toMatchObject({ ready: true });
      const serverSettings = ServerConnection.makeSettings({
        baseUrl: `${url}/user/${name}/`,
        token,
        appendToken: false,
        WebSocket: Authorized,
      });
      managers.push(new KernelManager({ serverSettings }));
      return managers.at(-1)!.startNew({ name: "devicelab" });
    },
    /** The first file of the extension, as their JupyterLab serves it. */
    async extensionOf(name: string) {
      const page = await (await request(`/user/${name}/lab`)).text();
      const config = JSON.parse(/id="jupyter-config-data"[^>]*>([^]*?)<\/script>/.exec(page)![1]);
      const { load } = config.federated_extensions.find(({ name }) => name === "devicelab");
      const served = await (await request(`${config.fullLabextensionsUrl}/devicelab/${load}`)).text();
      return { load, served };
    },
    /** Leaves the kernels running. */
    disconnect: () => managers.splice(0).forEach((manager) => manager.dispose()),
    async stop() {
      for (const manager of managers) await manager.shutdownAll();
      this.disconnect();
      await server.stop();
    },
  };
}

/** All that the cell printed, or its error. */
export async function execute(kernel: Kernel.IKernelConnection, code: string): Promise<string> {
  const future = kernel.requestExecute({ code, stop_on_error: false });
  let text = "";
  future.onIOPub = ({ content }) => {
    const { ename, evalue, text: printed, data } = content as Record<string, string>;
    text += ename ? `${ename}: ${evalue}` : (printed ?? data?.["text/plain"] ?? "");
  };
  await future.done;
  return text.trim();
}
