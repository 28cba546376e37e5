import type { Socket } from "node:net";
import { Agent, buildConnector, fetch } from "undici";
import { checkTarget, dial, dialThrough, upstreamProxy } from "../../sandbox/egress/dial.ts";

/** A `fetch` under the sandbox's rule for addresses, so that a job cannot point the worker at its own network. */
export function publicFetch(operatorHosts: string[], ended: AbortSignal): typeof globalThis.fetch {
  const policy = { anyPublicHost: true, hosts: [], operatorHosts };
  const secure = buildConnector({});
  const open = async ({ protocol, host = "" }: buildConnector.Options): Promise<Socket> => {
    const scheme = protocol === "https:" ? "https" : "http";
    const url = new URL(`${scheme}://${host}`);
    const target = { host: url.hostname, port: Number(url.port || (scheme === "https" ? 443 : 80)) };
    const proxy = upstreamProxy(scheme, target);
    const addresses = await checkTarget(policy, target, proxy !== undefined);
    return (await (proxy ? dialThrough(proxy, target) : dial(target, addresses))) as Socket;
  };
  const dispatcher = new Agent({
    connect: (options, done) =>
      void open(options).then(
        (socket) =>
          options.protocol === "https:" ? secure({ ...options, httpSocket: socket }, done) : done(null, socket),
        (error) => done(error, null),
      ),
  });
  ended.addEventListener("abort", () => void dispatcher.destroy());
  return ((url: string, init: object) => fetch(url, { ...init, dispatcher })) as unknown as typeof globalThis.fetch;
}
