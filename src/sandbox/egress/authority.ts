import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import * as x509 from "@peculiar/x509";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 24 * 3600_000;
const MAX_HOSTS = 1000;

/** Lets the proxy read a sandbox's HTTPS. Only sandboxes trust it, and its key never leaves this process's memory. */
export interface Authority {
  pem: string;
  contextFor(host: string): Promise<SecureContext>;
}

export async function createAuthority(): Promise<Authority> {
  const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
    webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const [keys, hostKeys] = await Promise.all([newKeys(), newKeys()]);
  // An engine in a virtual machine can have a clock that is well behind.
  const common = {
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - 7 * DAY_MS),
    notAfter: new Date(Date.now() + 3650 * DAY_MS),
  };
  // Python's strict checking wants the key usages and identifiers.
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    ...{ ...common, keys, name: "CN=Pullwright sandbox proxy" },
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  const key = KeyObject.from(hostKeys.privateKey).export({ type: "pkcs8", format: "pem" });

  async function issue(host: string): Promise<SecureContext> {
    const certificate = await x509.X509CertificateGenerator.create({
      ...{ ...common, subject: "O=Pullwright", issuer: root.subject },
      ...{ publicKey: hostKeys.publicKey, signingKey: keys.privateKey },
      extensions: [
        new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? "ip" : "dns", value: host }]),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        await x509.AuthorityKeyIdentifierExtension.create(keys.publicKey),
      ],
    });
    return createSecureContext({ key, cert: certificate.toString("pem") });
  }

  const contexts = new Map<string, Promise<SecureContext>>();
  return {
    pem: `${root.toString("pem")}\n`,
    contextFor(host) {
      if (contexts.size > MAX_HOSTS) contexts.clear();
      return contexts.getOrInsertComputed(host, () => issue(host));
    },
  };
}
