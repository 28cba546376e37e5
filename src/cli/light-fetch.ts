import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { arrayBuffer, json } from "node:stream/consumers";
import type { Fetch } from "../client/client.ts";

/** All that the client needs of `fetch`, which takes longer to load than most commands take to run. */
export const lightFetch: Fetch = async (url, { body, ...options }) => {
  // An import of these modules would load `fetch` after all.
  const { request } = process.getBuiltinModule(url.startsWith("https:") ? "node:https" : "node:http") as Http;
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    request(url, options, resolve).on("error", reject).end(body),
  );
  const status = response.statusCode as number;
  // Nobody reads this one, and until then its connection would keep the process alive.
  if (status === 204) response.resume();
  return {
    status,
    ok: status < 300,
    json: () => json(response),
    arrayBuffer: () => arrayBuffer(response),
    get body() {
      return Readable.toWeb(response) as ReadableStream;
    },
  };
};

type Http = typeof import("node:http");
