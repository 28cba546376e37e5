import { createReadStream } from "node:fs";
import { createServer } from "node:http";
import { pipeline } from "node:stream";
import { close, listen } from "../test/support/servers.ts";

/** Serves tarballs at `/<hex>.tgz`, which is all that `npm ci` asks of a registry when the lockfile has their URLs. */
export async function startRegistry(fileOf) {
  const server = createServer(({ url }, response) => {
    const hex = /^\/([\da-f]+)\.tgz$/.exec(url)?.[1];
    if (hex) pipeline(createReadStream(fileOf(hex)), response, () => {});
    else response.writeHead(404).end();
  });
  return { url: await listen(server), stop: () => close(server) };
}
