import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { getProxyForUrl } from "proxy-from-env";
import type { RefusedHost } from "../../domain/sandbox.ts";
import { allowsAddress, allowsName, type EgressPolicy, type Target } from "./policy.ts";

const CONNECT_TIMEOUT_MS = 30_000;

export class Refusal extends Error {
  readonly refused: RefusedHost;

  static of(target: Target): Refusal {
    return new Refusal(target, "reach", (line) => line);
  }

  static ofUpload(target: Target): Refusal {
    return new Refusal(target, "upload to", (line) => `${line}  # it is open for downloads only; this allows uploads`);
  }

  static ofPrivate(target: Target): Refusal {
    const fix = (line: string): string => `defaults: { ${line} }  # a private address, so in the operator's config`;
    return new Refusal(target, "reach", fix);
  }

  private constructor(target: Target, verb: string, fix: (line: string) => string) {
    const host = [80, 443].includes(target.port) ? target.host : `${target.host}:${target.port}`;
    super(`The sandbox may not ${verb} ${host}.`);
    this.refused = { host, fix: fix(`sandbox: { allowHosts: ["${host}"] }`) };
  }
}

/** The host's own proxy for a target, if it has one. */
export function upstreamProxy(scheme: "http" | "https", { host, port }: Target): URL | undefined {
  const proxy = getProxyForUrl(`${scheme}://${host}:${port}`);
  return proxy ? new URL(proxy) : undefined;
}

export function proxyCredentials({ username, password }: URL): Record<string, string> {
  const pair = Buffer.from(decodeURIComponent(`${username}:${password}`));
  return username ? { "proxy-authorization": `Basic ${pair.toString("base64")}` } : {};
}

/** Throws a `Refusal` unless the policy allows the target, and gives the addresses that were checked. */
export async function checkTarget(policy: EgressPolicy, target: Target, isProxied: boolean): Promise<LookupAddress[]> {
  // Before the look-up, which would itself carry the name out.
  if (!allowsName(policy, target)) throw Refusal.of(target);
  return checkAddresses(policy, target, isProxied);
}

export async function checkAddresses(
  policy: EgressPolicy,
  target: Target,
  isProxied: boolean,
): Promise<LookupAddress[]> {
  const addresses = await lookup(unbracketed(target.host), { all: true }).catch((error) => {
    // Behind a proxy, public names often resolve only there.
    if (isProxied) return [];
    throw error;
  });
  if (addresses.every(({ address }) => allowsAddress(policy, target, address))) return addresses;
  throw Refusal.ofPrivate(target);
}

/** Connects only to addresses that were checked, since a second look-up could give others. */
export async function dial(target: Target, addresses: LookupAddress[]): Promise<Duplex> {
  const socket = connect({
    host: unbracketed(target.host),
    port: target.port,
    allowHalfOpen: true,
    noDelay: true,
    autoSelectFamily: true,
    lookup: (_host, _options, done) => done(null, addresses),
  });
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
  } catch (error) {
    socket.destroy();
    throw error;
  }
  return socket;
}

export async function dialThrough(proxy: URL, { host, port }: Target): Promise<Duplex> {
  const { request } = await import(proxy.protocol === "https:" ? "node:https" : "node:http");
  const authority = `${host}:${port}`;
  const headers = { host: authority, ...proxyCredentials(proxy) };
  const sent = request(proxy.origin, { method: "CONNECT", path: authority, headers }).end();
  const [response, socket, head] = await once(sent, "connect", { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
  if (response.statusCode !== 200) {
    socket.destroy();
    throw new Error(`The host's proxy answered ${response.statusCode}`);
  }
  socket.unshift(head);
  return socket;
}

export function unbracketed(host: string): string {
  return host.replace(/^\[|\]$/g, "");
}
