import { createServer, type IncomingMessage, request, type Server, type ServerResponse, STATUS_CODES } from "node:http";
import type { ClientHttp2Session } from "node:http2";
import { request as requestOverTls } from "node:https";
import { Duplex, pipeline } from "node:stream";
import { messageOf } from "../../domain/errors.ts";
import type { RefusedHost } from "../../domain/sandbox.ts";
import { checkTarget, dial, dialThrough, proxyCredentials, Refusal, upstreamProxy } from "./dial.ts";
import type { EgressPolicy, Target } from "./policy.ts";

const SPARE_TUNNELS = 8;
const MAX_TUNNELS = 256;

export interface EgressOptions {
  policy: EgressPolicy;
  onRefusal(refused: RefusedHost): void;
}

/** The HTTP proxy that is a sandbox's only way out. It runs in the worker and listens on no port. */
export class EgressProxy {
  /** The hosts that the sandbox has connected to. */
  readonly reached = new Set<string>();
  readonly #options: EgressOptions;
  readonly #server: Server;
  readonly #upstreams = new Set<Duplex>();

  constructor(options: EgressOptions) {
    this.#options = options;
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

  /** Keeps requests open to the guest, which answers one for each connection to its proxy port. */
  serve(session: ClientHttp2Session): void {
    let spare = 0;
    let open = 0;
    const refill = (): void => {
      for (; spare < SPARE_TUNNELS && open < MAX_TUNNELS && !session.destroyed && !session.closed; spare++, open++) {
        const stream = session.request({ ":method": "POST", ":path": "/accept" }).on("error", () => {});
        stream.once("response", () => {
          spare--;
          this.#server.emit(
            "connection",
            Duplex.from({ readable: stream, writable: stream }).on("error", () => {}),
          );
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

  close(): void {
    for (const upstream of this.#upstreams) upstream.destroy();
  }

  async #tunnel(incoming: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const target = targetOf(new URL(`https://${incoming.url}`));
    const proxy = upstreamProxy("https", target);
    const addresses = await checkTarget(this.#options.policy, target, proxy !== undefined);
    const upstream = this.#track(target, await (proxy ? dialThrough(proxy, target) : dial(target, addresses)));
    client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    upstream.write(head);
    pipeline(client, upstream, client, () => {});
  }

  async #forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(incoming.url ?? "");
    if (url.protocol !== "http:") throw new Error("Use CONNECT for anything but plain HTTP");
    const target = targetOf(url);
    const proxy = upstreamProxy("http", target);
    const addresses = await checkTarget(this.#options.policy, target, proxy !== undefined);
    const { "proxy-authorization": _credentials, "proxy-connection": _connection, ...passed } = incoming.headers;
    // The checked host, whatever the client's own header says.
    const headers = { ...passed, host: url.host, connection: "close", ...(proxy && proxyCredentials(proxy)) };
    const socket = proxy ? undefined : await dial(target, addresses);
    const options = { method: incoming.method, headers };
    const sent = proxy
      ? (proxy.protocol === "https:" ? requestOverTls : request)(proxy.origin, { ...options, path: url.href })
      : request(url, { ...options, createConnection: () => socket });
    sent.once("socket", (upstream) => this.#track(target, upstream));
    response.once("close", () => sent.destroy());
    incoming.pipe(sent);
    const answer = await new Promise<IncomingMessage>((resolve, reject) =>
      sent.on("response", resolve).on("error", reject),
    );
    const { connection: _closing, ...answered } = answer.headers;
    pipeline(answer, response.writeHead(answer.statusCode ?? 502, answered), () => {});
  }

  #track(target: Target, upstream: Duplex): Duplex {
    this.reached.add(target.host);
    this.#upstreams.add(upstream);
    return upstream.once("close", () => this.#upstreams.delete(upstream));
  }

  #explain(error: unknown): { status: number; text: string } {
    if (!(error instanceof Refusal)) return { status: 502, text: `${messageOf(error)}\n` };
    this.#options.onRefusal(error.refused);
    return { status: 403, text: `${error.message}\n` };
  }
}

function targetOf(url: URL): Target {
  return { host: url.hostname.replace(/\.$/, ""), port: Number(url.port || (url.protocol === "https:" ? 443 : 80)) };
}
