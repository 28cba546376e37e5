import { readFileSync } from "node:fs";
import type { Stub } from "../../../domain/check.ts";
import { mediaTypeOfPath } from "./media-types.ts";

export interface Request {
  url: string;
  method: string;
  headers: Record<string, string | undefined>;
}

/** The first stub whose pattern fits. `*` stands for anything, and a pattern with no `?` fits any query. */
export function stubFor(stubs: Record<string, Stub>, address: string): Stub | undefined {
  const { origin, pathname, search } = new URL(address);
  return Object.entries(stubs).find(([pattern]) => {
    const subject = `${pattern.startsWith("/") ? "" : origin}${pathname}${pattern.includes("?") ? search : ""}`;
    const parts = pattern.split("*").map(RegExp.escape);
    return new RegExp(`^${parts.join(".*")}/?$`).test(subject);
  })?.[1];
}

/** The parameters of Fetch.fulfillRequest. A stub stands for a service that lets this page read it. */
export function responseOf({ status = 200, body = "", json, file, contentType }: Stub, request: Request): object {
  const { url, method, headers } = request;
  const content = file ? readFileSync(file) : Buffer.from(json === undefined ? body : JSON.stringify(json));
  const path = json === undefined ? (file ?? new URL(url).pathname) : "stub.json";
  const responseHeaders = Object.entries({
    "content-type": contentType ?? mediaTypeOfPath(path),
    "access-control-allow-origin": headers.Origin ?? "*",
    "access-control-allow-credentials": "true",
    "access-control-allow-methods": headers["Access-Control-Request-Method"] ?? method,
    "access-control-allow-headers": headers["Access-Control-Request-Headers"] ?? "*",
  }).map(([name, value]) => ({ name, value }));
  return { responseCode: method === "OPTIONS" ? 204 : status, responseHeaders, body: content.toString("base64") };
}
