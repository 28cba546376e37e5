// Node's fetch does not suit a model's provider. It drops a connection that rests for 4 s, as one does during any test
// run, and gives up on a slow model after 5 minutes, whatever `stallSeconds` says.
import http, { type ClientRequestArgs, type IncomingMessage, type RequestOptions } from "node:http";
import https from "node:https";
import { isIPv6 } from "node:net";
import type { Duplex } from "node:stream";
import { dialThrough, upstreamProxy } from "../../sandbox/egress/dial.ts";

/** Under the minute after which load balancers close a resting connection. It also limits the time to connect. */
const IDLE_MS = 50_000;
const LOOPBACK = ["localhost", "127.0.0.1", "::1"];

const CLIENTS = { http: clientOf("http", http), https: clientOf("https", https) };

/** Gives the answer as soon as its headers have come. It follows no redirect, so a key goes only where it is meant to. */
export function sendRequest(url: string, options: RequestOptions, body?: string): Promise<IncomingMessage> {
  const target = new URL(url);
  const { request, agent } = CLIENTS[target.protocol === "https:" ? "https" : "http"];
  return new Promise((resolve, reject) => {
    const sent = request(target, { ...options, agent }, resolve);
    sent.on("timeout", () => sent.socket?.connecting && sent.destroy(new Error("It accepts no connection")));
    sent.on("error", reject).end(body);
  });
}

type Connect = (options: ClientRequestArgs, done?: (error: Error | null, socket?: Duplex) => void) => Duplex | void;

/** Its connections are kept for the next request, and go through the host's own proxy if there is one. */
function clientOf(
  scheme: "http" | "https",
  { request, Agent }: typeof http | typeof https,
): { request: typeof http.request; agent: http.Agent } {
  const agent = new Agent({ keepAlive: true, timeout: IDLE_MS });
  const connect = (Agent.prototype as { createConnection: Connect }).createConnection.bind(agent);
  const createConnection: Connect = (options, done) => {
    const name = String(options.host);
    const target = { host: isIPv6(name) ? `[${name}]` : name, port: Number(options.port) };
    const proxy = !LOOPBACK.includes(name) && upstreamProxy(scheme, target);
    if (!proxy) return connect(options);
    dialThrough(proxy, target)
      .then((socket) => (scheme === "https" ? connect({ ...options, socket } as ClientRequestArgs) : socket))
      .then((socket) => done?.(null, socket as Duplex), done);
  };
  return { request, agent: Object.assign(agent, { createConnection }) };
}
