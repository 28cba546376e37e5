import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import type { Socket } from "node:net";
import { connect } from "node:tls";
import type { Chromium } from "./chromium.ts";
import type { Problems } from "./problems.ts";

const LOOPBACK = /^(.*\.)?localhost$|^127\.[\d.]+$|^::1$/;

/** Chromium takes authorities only from a database that we cannot write. So a server that it doubts is tried with ours. */
export async function trustSandboxAuthorities(chromium: Chromium, problems: Problems): Promise<void> {
  const objections = new Map<string, Promise<string | undefined>>();
  chromium.on("Security.certificateError", async ({ eventId, requestURL }) => {
    const url = new URL(requestURL);
    if (!objections.has(url.host))
      objections.set(
        url.host,
        shakeHands(url).catch((error) => String(error.message)),
      );
    const objection = await objections.get(url.host);
    if (objection)
      problems.add(`Failed request: ${requestURL.slice(0, 300)} (its certificate is refused: ${objection})`);
    const action = objection ? "cancel" : "continue";
    await chromium.send("Security.handleCertificateError", { eventId, action }).catch(() => {});
  });
  await chromium.send("Security.enable");
  await chromium.send("Security.setOverrideCertificateErrors", { override: true });
}

async function shakeHands(url: URL): Promise<undefined> {
  const [host, port] = [url.hostname.replace(/[[\]]/g, ""), Number(url.port) || 443];
  const socket = LOOPBACK.test(host) ? undefined : await tunnelTo(`${url.hostname}:${port}`);
  const servername = /^[\d.]+$|:/.test(host) ? undefined : host;
  const secure = connect({
    host,
    port,
    socket,
    servername,
    rejectUnauthorized: true,
    ca: readFileSync(process.env.SSL_CERT_FILE ?? ""),
  });
  await once(secure, "secureConnect").finally(() => secure.destroy());
}

async function tunnelTo(address: string): Promise<Socket> {
  const asking = request(process.env.HTTPS_PROXY ?? "", { method: "CONNECT", path: address });
  const [, socket] = await once(asking.end(), "connect");
  return socket;
}
