import type { IncomingHttpHeaders } from "node:http";
import ipaddr from "ipaddr.js";

/** Hosts are `name`, `*.domain` or either with `:port`. */
export interface EgressPolicy {
  anyPublicHost: boolean;
  /** Open for anything. */
  hosts: readonly string[];
  /** Open for downloads only. A host that serves packages also takes uploads, under anybody's token. */
  downloads?: readonly string[];
  grants?: readonly Grant[];
  /** The proxy may be told to `poolConnections`, so the sandbox must trust it. */
  mayPool?: boolean;
  /** Those of `hosts` that may be private addresses, because the operator named them. */
  operatorHosts: readonly string[];
}

/** Downloads that the operator has allowed, at a private address too, and the credential that goes with them. */
export interface Grant {
  origin: string;
  /** Asked only about URLs of its origin. */
  covers(url: URL): boolean;
  credential(url: URL): Promise<Credential | undefined>;
}

export interface Credential {
  header: string;
  value: string;
  secret: string;
}

export interface Request {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
}

/** How a request may pass. */
export interface Passage {
  /** Its host is open for anything. */
  isOpen: boolean;
  grant?: Grant;
}

export interface Target {
  /** As a URL has it: lower case, and an IPv6 address in brackets. */
  host: string;
  port: number;
}

export function targetOf(url: URL): Target {
  return { host: url.hostname.replace(/\.$/, ""), port: Number(url.port || (url.protocol === "https:" ? 443 : 80)) };
}

/** Whether the proxy must read the requests to a target, rather than tunnel or refuse them all. */
export function isInspected(policy: EgressPolicy, target: Target): boolean {
  return hasGrant(policy, target) || (!allowsName(policy, target) && isListed(policy.downloads ?? [], target));
}

/** Whether any target is inspected, so that the sandbox must trust the proxy's authority. */
export function inspectsAny({ anyPublicHost, downloads = [], grants = [] }: EgressPolicy): boolean {
  return grants.length > 0 || (downloads.length > 0 && !anyPublicHost);
}

export function passageFor(policy: EgressPolicy, request: Request): Passage | "closed" | "upload" {
  const { url } = request;
  const target = targetOf(url);
  const isNamed = isListed(policy.hosts, target);
  if (!isInspected(policy, target)) return allowsName(policy, target) ? { isOpen: true } : "closed";
  if (!isDownload(request)) return isNamed ? { isOpen: true } : "upload";
  const grant = policy.grants?.find(
    (each) => each.origin === url.origin && !CLIMBS.test(url.pathname) && each.covers(url),
  );
  if (grant) return { isOpen: false, grant };
  return allowsName(policy, target) || isListed(policy.downloads ?? [], target) ? { isOpen: isNamed } : "closed";
}

/** Spellings of ".." that a URL keeps and a server may still follow, out of what a grant covers. */
const CLIMBS = /(\/|%2f|%5c)(\.|%2e){2}|%25(2e|2f|5c)/i;
const NPM_AUDIT = /\/-\/npm\/v1\/security\/(advisories\/bulk|audits(\/quick)?)$/;

function isDownload({ method, url, headers }: Request): boolean {
  if (method === "GET" || method === "HEAD") {
    const hasBody = Number(headers["content-length"] ?? 0) > 0 || headers["transfer-encoding"] !== undefined;
    return !hasBody && url.searchParams.get("service") !== "git-receive-pack" && !url.searchParams.has("_method");
  }
  if (method !== "POST" || url.search || CLIMBS.test(url.pathname)) return false;
  return url.pathname.endsWith("/git-upload-pack")
    ? headers["content-type"] === "application/x-git-upload-pack-request"
    : NPM_AUDIT.test(url.pathname) && Boolean(headers["content-type"]?.startsWith("application/json"));
}

function grantedTargets({ grants = [] }: EgressPolicy): Target[] {
  return grants.map(({ origin }) => targetOf(new URL(origin)));
}

function hasGrant(policy: EgressPolicy, { host, port }: Target): boolean {
  return grantedTargets(policy).some((each) => each.host === host && each.port === port);
}

/** One for each port. */
export function loopbackTargets(policy: EgressPolicy): Target[] {
  const targets = grantedTargets(policy).filter(({ host }) => host === "localhost" || host === "127.0.0.1");
  return [...new Map(targets.map((target) => [target.port, target])).values()];
}

export function allowsName(policy: EgressPolicy, target: Target): boolean {
  return policy.anyPublicHost || isListed(policy.hosts, target);
}

export function allowsAddress(policy: EgressPolicy, target: Target, address: string): boolean {
  return isPublicAddress(address) || isListed(policy.operatorHosts, target);
}

function isListed(patterns: readonly string[], { host, port }: Target): boolean {
  const names = [host, `${host}:${port}`];
  return patterns.some((pattern) =>
    names.some((name) => (pattern.startsWith("*") ? name.endsWith(pattern.slice(1)) : name === pattern)),
  );
}

// Ranges that are set aside but lead nowhere inside a network. DNS filters and VPNs map public hosts into them.
const STAND_IN_RANGES = ["192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "198.18.0.0/15"].map(ipaddr.parseCIDR);

export function isPublicAddress(text: string): boolean {
  const address = ipaddr.process(text);
  if (address instanceof ipaddr.IPv4) {
    return address.range() === "unicast" || STAND_IN_RANGES.some((range) => address.match(range));
  }
  // NAT64 carries an IPv4 address in its last four bytes.
  if (address.range() === "rfc6052") return isPublicAddress(address.toByteArray().slice(12).join("."));
  return address.range() === "unicast" && address.match(ipaddr.parseCIDR("2000::/3"));
}
