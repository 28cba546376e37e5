import {
  Agent,
  type ClientRequestArgs,
  type IncomingHttpHeaders,
  type IncomingMessage,
  request,
  type ServerResponse,
} from "node:http";
import { request as requestOverTls } from "node:https";
import { isIP } from "node:net";
import { type Duplex, pipeline, Transform } from "node:stream";
import { connect, createSecureContext, type SecureContext } from "node:tls";
import { Redactor } from "../../domain/redactor.ts";
import { checkAddresses, dial, dialThrough, proxyCredentials, unbracketed, upstreamProxy } from "./dial.ts";
import { type Credential, type EgressPolicy, type Passage, targetOf } from "./policy.ts";
import { hostCertificates } from "./trust.ts";

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|upgrade|te|trailer|expect)$/;
/** These make some servers treat a request as another method, or as one for another path or host. */
const OVERRIDES = /^x-(http-method.*|method-override|(original|rewrite)-url|forwarded-.*)$/;
/** The sandbox's own, which hold a placeholder at best. */
const OWN_CREDENTIALS = /^(authorization|cookie)$/;

let hostTrust: SecureContext | undefined;

/** Passes a sandbox's requests on, over connections that it keeps for the next. */
export class Forwarder {
  readonly #policy: EgressPolicy;
  readonly #agents = new Map<string, Agent>();

  constructor(policy: EgressPolicy) {
    this.#policy = policy;
  }

  async forward(url: URL, passage: Passage, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const credential = await passage.grant?.credential(url);
    const dropped = [HOP_BY_HOP, ...(passage.isOpen ? [] : [OVERRIDES]), ...(credential ? [OWN_CREDENTIALS] : [])];
    const headers = {
      ...without(incoming.headers, dropped),
      // The checked host, whatever the client's own header says.
      host: url.host,
      // Uncompressed, so that the answer can be searched for the secret.
      ...(credential && { [credential.header]: credential.value, "accept-encoding": "identity" }),
    };
    const options = { method: incoming.method, headers, path: url.pathname + url.search };
    const proxy = url.protocol === "http:" ? upstreamProxy("http", targetOf(url)) : undefined;
    if (proxy) await checkAddresses(this.#policyFor(url, passage), targetOf(url), true);
    const sent = proxy
      ? (proxy.protocol === "https:" ? requestOverTls : request)(proxy.origin, {
          ...{ ...options, path: url.href },
          headers: { ...headers, ...proxyCredentials(proxy) },
        })
      : request({ ...options, agent: this.#agentFor(url, passage) });
    response.once("close", () => response.writableFinished || sent.destroy());
    incoming.pipe(sent);
    const answer = await new Promise<IncomingMessage>((resolve, reject) =>
      sent.on("response", resolve).on("error", reject),
    );
    const answered = without(answer.headers, [HOP_BY_HOP, ...(credential ? [/^set-cookie$/] : [])]);
    const guards = credential ? [withholding(credential, JSON.stringify(answered))] : [];
    pipeline([answer, ...guards, response.writeHead(answer.statusCode ?? 502, answered)], () => {});
  }

  close(): void {
    for (const agent of this.#agents.values()) agent.destroy();
  }

  /** The operator named a granted URL, so it may be private. The rest of its host gains nothing from that. */
  #policyFor(url: URL, { grant }: Passage): EgressPolicy {
    return grant ? { ...this.#policy, operatorHosts: [targetOf(url).host] } : this.#policy;
  }

  #agentFor(url: URL, passage: Passage): Agent {
    const key = `${url.origin} ${Boolean(passage.grant)}`;
    const known = this.#agents.get(key);
    if (known) return known;
    // Shorter than most servers keep an idle connection, so that one is seldom found closed.
    const agent = new Agent({ keepAlive: true, timeout: 4000 });
    agent.createConnection = (_options: ClientRequestArgs, done?: (error: Error | null, socket: Duplex) => void) => {
      open(this.#policyFor(url, passage), url).then(
        (socket) => done?.(null, socket),
        (error) => done?.(error, undefined as never),
      );
      return undefined;
    };
    this.#agents.set(key, agent);
    return agent;
  }
}

async function open(policy: EgressPolicy, url: URL): Promise<Duplex> {
  const target = targetOf(url);
  const proxy = url.protocol === "https:" ? upstreamProxy("https", target) : undefined;
  const addresses = await checkAddresses(policy, target, proxy !== undefined);
  const socket = await (proxy ? dialThrough(proxy, target) : dial(target, addresses));
  socket.allowHalfOpen = false;
  if (url.protocol === "http:") return socket;
  hostTrust ??= createSecureContext({ ca: hostCertificates() });
  const host = unbracketed(target.host);
  const servername = isIP(host) ? undefined : host;
  return connect({ socket, host, servername, secureContext: hostTrust, rejectUnauthorized: true });
}

function without(headers: IncomingHttpHeaders, patterns: RegExp[]): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !patterns.some((each) => each.test(name))));
}

/** Some registries tell a client its own token. Such an answer is cut off before the token's first byte. */
function withholding({ secret }: Credential, headers: string): Transform {
  const redactor = new Redactor();
  redactor.add(secret);
  const refusal = (): Error => new Error("The registry's answer holds its credential, so it was withheld.");
  if (redactor.finds(headers)) throw refusal();
  const longestForm = encodeURIComponent(secret).length * 2;
  let held = Buffer.alloc(0);
  return new Transform({
    transform(chunk: Buffer, _encoding, done): void {
      const seen = Buffer.concat([held, chunk]);
      if (redactor.finds(seen.toString("latin1"))) return void done(refusal());
      held = seen.subarray(Math.max(0, seen.length - longestForm));
      done(null, seen.subarray(0, seen.length - held.length));
    },
    flush: (done) => done(null, held),
  });
}
