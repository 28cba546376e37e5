import ipaddr from "ipaddr.js";

/** Hosts are `name`, `*.domain` or either with `:port`. */
export interface EgressPolicy {
  anyPublicHost: boolean;
  hosts: readonly string[];
  /** Those of `hosts` that may be private addresses, because the operator named them. */
  operatorHosts: readonly string[];
}

export interface Target {
  /** As a URL has it: lower case, and an IPv6 address in brackets. */
  host: string;
  port: number;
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
    names.some((name) => (pattern.startsWith("*.") ? name.endsWith(pattern.slice(1)) : name === pattern)),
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
