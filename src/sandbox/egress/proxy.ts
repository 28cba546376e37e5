import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from "node:http";
import type { ClientHttp2Session } from "node:http2";
import type { Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { TLSSocket } from "node:tls";
import { messageOf } from "../../domain/errors.ts";
import type { RefusedHost } from "../../domain/sandbox.ts";
import { duplexOf } from "../guest/protocol.ts";
import { checkTarget, dial, dialThrough, Refusal, unbracketed, upstreamProxy } from "./dial.ts";
import { Forwarder } from "./forward.ts";
import {
  type EgressPolicy,
  inspectsAny,
  isInspected,
  loopbackTargets,
  passageFor,
  type Target,
  targetOf,
} from "./policy.ts";
import { proxyAuthority } from "./trust.ts";

const SPARE_TUNNELS = 8;
const MAX_TUNNELS = 256;
/** More than a client needs that keeps its connections. */
const TUNNELS_BEFORE_POOLING = 32;
const TLS_HANDSHAKE = 0x16;

export interface EgressOptions {
  policy: EgressPolicy;
  onRefusal(refused: RefusedHost): void;
}

/** The HTTP proxy that is a sandbox's only way out. It runs in the worker and listens on no port. */
export class EgressProxy {
  /** The hosts that the sandbox has connected to, other than by a grant. */
  readonly reached = new Set<string>();
  /** Answers a client that talks to the proxy's port as to a server, rather than through it. */
  local?: (incoming: IncomingMessage, response: ServerResponse) => void;
  readonly #onRefusal: EgressOptions["onRefusal"];
  readonly #server: Server;
  readonly #upstreams = new Set<Duplex>();
  /** For a connection whose requests we read: the one origin that they can go to. */
  readonly #origins = new WeakMap<Duplex, string>();
  /** By target, while connections are pooled. */
  #tunnelCounts?: Map<string, number>;
  #policy: EgressPolicy;
  #forwarder: Forwarder;

  constructor({ policy, onRefusal }: EgressOptions) {
    this.#policy = policy;
    this.#onRefusal = onRefusal;
    this.#forwarder = new Forwarder(policy);
    this.#server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (incoming, response) => {
      this.#forward(incoming, response).catch((error) => {
        if (response.headersSent) return void response.destroy();
        const { status, text } = this.#explain(error);
        response.writeHead(status, { "content-type": "text/plain" }).end(text);
      });
    });
    this.#server.on("connect", (incoming, client, head) => {
      this.#tunnel(incoming, client, head).catch((error) => {
        const { status, text } = this.#explain(error);
        client.resume().end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\n\r\n${text}`);
      });
    });
  }

  /** Keeps requests open to the guest, which answers one for each connection to a port that it listens on for us. */
  serve(session: ClientHttp2Session): void {
    // Programs skip the proxy for loopback, so a registry on the worker's own appears at the same port inside.
    const loopback = loopbackTargets(this.#policy);
    for (const { port } of loopback) session.request({ ":path": "/listen", port }).on("error", () => {});
    let spare = 0;
    let open = 0;
    const refill = (): void => {
      for (; spare < SPARE_TUNNELS && open < MAX_TUNNELS && !session.destroyed && !session.closed; spare++, open++) {
        const stream = session.request({ ":method": "POST", ":path": "/accept" }).on("error", () => {});
        stream.once("response", (headers) => {
          spare--;
          const client = duplexOf(stream, stream).on("error", () => {});
          const target = loopback.find(({ port }) => String(port) === headers.port);
          if (target) this.#inspect(client, target);
          else this.#server.emit("connection", client);
          refill();
        });
        stream.once("close", () => {
          open--;
          setImmediate(refill);
        });
      }
    };
    refill();
  }

  /** Opens every public host to one of our own commands. No code of the repository's may have run in the sandbox yet. */
  async whileOpen<Result>(run: () => Promise<Result>): Promise<Result> {
    const policy = this.#policy;
    // In the way that the sandbox's authorities allow: it may trust ours alone, or not at all.
    this.#replacePolicy({ ...policy, ...(inspectsAny(policy) ? { downloads: ["*"] } : { anyPublicHost: true }) });
    try {
      return await run();
    } finally {
      this.#replacePolicy(policy);
      this.reached.clear();
    }
  }

  /** From now on, ends TLS for an open host that gets connection after connection, and passes its requests over a few. */
  poolConnections(): void {
    this.#tunnelCounts = new Map();
  }

  close(): void {
    for (const upstream of this.#upstreams) upstream.destroy();
    this.#forwarder.close();
  }

  #replacePolicy(policy: EgressPolicy): void {
    this.close();
    this.#policy = policy;
    this.#forwarder = new Forwarder(policy);
  }

  async #tunnel(incoming: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const target = targetOf(new URL(`https://${incoming.url}`));
    const accept = (): void => {
      client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      if (head.length > 0) client.unshift(head);
    };
    const key = `${target.host}:${target.port}`;
    const earlier = this.#tunnelCounts?.get(key) ?? 0;
    this.#tunnelCounts?.set(key, earlier + 1);
    if (isInspected(this.#policy, target) || earlier >= TUNNELS_BEFORE_POOLING) {
      accept();
      return this.#inspect(client, target);
    }
    const proxy = upstreamProxy("https", target);
    const addresses = await checkTarget(this.#policy, target, proxy !== undefined);
    const upstream = await (proxy ? dialThrough(proxy, target) : dial(target, addresses));
    this.reached.add(target.host);
    this.#upstreams.add(upstream.once("close", () => this.#upstreams.delete(upstream)));
    accept();
    pipeline(client, upstream, client, () => {});
  }

  /** Plays the target's part, so that each request can be judged. Some clients tunnel plain HTTP too. */
  #inspect(client: Duplex, { host, port }: Target): void {
    const adopt = async (): Promise<void> => {
      await once(client, "readable");
      const first: Buffer | null = client.read();
      if (!first) return void client.destroy();
      client.unshift(first);
      const isTls = first[0] === TLS_HANDSHAKE;
      const secureContext = isTls && (await (await proxyAuthority()).contextFor(unbracketed(host)));
      const connection = secureContext
        ? new TLSSocket(client as Socket, { isServer: true, secureContext, ALPNProtocols: ["http/1.1"] })
        : duplexOf(client, client);
      this.#origins.set(connection, `${isTls ? "https" : "http"}://${host}:${port}`);
      this.#server.emit(
        "connection",
        connection.on("error", () => client.destroy()),
      );
    };
    adopt().catch(() => client.destroy());
  }

  async #forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = "", headers, url: given = "" } = incoming;
    const origin = this.#origins.get(incoming.socket);
    if (this.local && !origin && given.startsWith("/")) return this.local(incoming, response);
    const url = new URL(origin && given.startsWith("/") ? origin + given : given);
    if (!/^https?:$/.test(url.protocol)) throw new Error("Use CONNECT for anything but HTTP");
    const target = targetOf(url);
    const passage = passageFor(this.#policy, { method, url, headers });
    if (passage === "closed") throw Refusal.of(target);
    if (passage === "upload") throw Refusal.ofUpload(target);
    await this.#forwarder.forward(url, passage, incoming, response);
    if (!passage.grant) this.reached.add(target.host);
  }

  #explain(error: unknown): { status: number; text: string } {
    if (!(error instanceof Refusal)) return { status: 502, text: `${messageOf(error)}\n` };
    this.#onRefusal(error.refused);
    return { status: 403, text: `${error.message}\n` };
  }
}
