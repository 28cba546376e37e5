import { once } from "node:events";
import { readFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import type { Config } from "../domain/config.ts";
import { InputError, messageOf } from "../domain/errors.ts";
import type { Api } from "./context.ts";

// How the API meets the outside: behind a proxy, or with its own certificate.

/** The path of `publicUrl`, such as "/pullwright", or "". */
function prefixOf({ publicUrl }: Config): string {
  return publicUrl ? new URL(publicUrl).pathname.replace(/\/$/, "") : "";
}

/** For a proxy that passes the prefix on. One that takes it off needs nothing from us. */
export function proxyOptions(config: Config): {
  trustProxy: string[] | false;
  rewriteUrl(raw: IncomingMessage): string;
} {
  const [prefix, { trustedProxies }] = [prefixOf(config), config.server];
  return {
    trustProxy: trustedProxies.length > 0 && trustedProxies,
    rewriteUrl: ({ url = "/" }) => (prefix && url.startsWith(`${prefix}/`) ? url.slice(prefix.length) : url),
  };
}

/** Routes name what they made by its path here, which from outside lies under the prefix. */
export function prefixLocations(api: Api, config: Config): void {
  api.addHook("onSend", async (_request, reply) => {
    const location = reply.getHeader("location")?.toString();
    if (location?.startsWith("/")) reply.header("location", prefixOf(config) + location);
  });
}

/**
 * Gives the URL for commands on this machine. With a certificate that is a second, plain port on loopback, since the
 * certificate is for another name and perhaps from an authority that they do not know.
 */
export async function listen(
  api: Api,
  config: Config,
  { isCommand, ...address }: { host?: string; port?: number; isCommand: boolean },
): Promise<string> {
  // A command serves only itself, and must work where the certificate cannot be read.
  const tls = isCommand ? undefined : config.server.tls;
  const cannotListen = (cause: unknown): never => {
    throw new InputError(`Could not listen: ${messageOf(cause)}. Choose another --host or --port.`, { cause });
  };
  if (!tls) return api.listen(address).catch(cannotListen);
  if (!config.publicUrl) throw new InputError("server.tls needs publicUrl: the https URL that the certificate is for.");
  const { createServer } = await import("node:https");
  const secure = await Promise.all([readFile(tls.certFile), readFile(tls.keyFile)])
    .then(([cert, key]) => createServer({ cert, key }, api.routing))
    .catch((cause) => {
      throw new InputError(`server.tls: ${messageOf(cause)}. Name a PEM certificate and its key.`, { cause });
    });
  api.addHook("onClose", async () => secure.close().closeAllConnections());
  await api.ready();
  await once(secure.listen(address), "listening").catch(cannotListen);
  api.log.info(`Server listening at https://${address.host}:${(secure.address() as AddressInfo).port}`);
  return api.listen({ host: "127.0.0.1", port: 0, listenTextResolver: (url) => `Commands on this machine use ${url}` });
}
