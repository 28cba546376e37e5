import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { rootCertificates } from "node:tls";
import type { Authority } from "./authority.ts";
import { type EgressPolicy, inspectsAny } from "./policy.ts";

const HOST_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g;

let certificates: string | undefined;
let authority: Promise<Authority> | undefined;

/** Every authority that the host trusts. Only certificates are taken, since such files can hold keys as well. */
export function hostCertificates(): string {
  if (certificates) return certificates;
  const files = [process.env.NODE_EXTRA_CA_CERTS, process.env.SSL_CERT_FILE, ...HOST_BUNDLES];
  const texts = files.map((file) => (file && existsSync(file) ? readFileSync(file, "utf8") : ""));
  const found = [...rootCertificates, ...texts].join("").match(CERTIFICATE);
  certificates = `${[...new Map(found?.map((pem) => [pem.replace(/\s/g, ""), pem])).values()].join("\n")}\n`;
  return certificates;
}

/** Made on first use, so that a job which downloads nothing does not pay for it. */
export function proxyAuthority(): Promise<Authority> {
  authority ??= import("./authority.ts").then(({ createAuthority }) => createAuthority());
  return authority;
}

export interface Trust {
  pem: string;
  /** The same, as Java reads it. */
  keyStore: Buffer;
  /** Whether it holds more than the public authorities. Telling Node so slows its every start. */
  isSpecial: boolean;
}

/** The authorities that a sandbox can meet: ours where the proxy ends TLS, and the host's where it only tunnels. */
export async function trustFor(policy: EgressPolicy): Promise<Trust> {
  const inspects = inspectsAny(policy) || Boolean(policy.mayPool);
  const tunnels = policy.anyPublicHost || policy.hosts.length > 0 || !inspects;
  const pem = (inspects ? (await proxyAuthority()).pem : "") + (tunnels ? hostCertificates() : "");
  return { pem, keyStore: keyStoreOf(pem), isSpecial: inspects || Boolean(process.env.NODE_EXTRA_CA_CERTS) };
}

/** A JKS file of trusted certificates. `keytool` would take a start of Java for each. */
function keyStoreOf(pem: string): Buffer {
  const integer = (value: number, bytes: number): Buffer =>
    Buffer.from(value.toString(16).padStart(bytes * 2, "0"), "hex");
  const sized = (content: Buffer, bytes: number): Buffer[] => [integer(content.length, bytes), content];
  const entries = [...pem.matchAll(CERTIFICATE)].map(([, base64 = ""], index) => [
    ...[integer(2, 4), ...sized(Buffer.from(`ca${index}`), 2), integer(0, 8)],
    ...[...sized(Buffer.from("X.509"), 2), ...sized(Buffer.from(base64, "base64"), 4)],
  ]);
  const body = Buffer.concat([integer(0xfeedfeed, 4), integer(2, 4), integer(entries.length, 4), ...entries.flat()]);
  // The format's checksum: its customary password, its fixed phrase, then the content.
  const checksum = createHash("sha1").update(Buffer.from("changeit", "utf16le").swap16()).update("Mighty Aphrodite");
  return Buffer.concat([body, checksum.update(body).digest()]);
}
