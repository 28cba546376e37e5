import { createServer } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { sendRequest } from "../../src/runtime/providers/http.ts";
import { close, listen } from "../support/servers.ts";

afterEach(() => vi.unstubAllEnvs());

async function start(server) {
  onTestFinished(() => close(server));
  return listen(server);
}

/** Answers with the client's port, which tells one connection from another. */
const startProvider = () => start(createServer((request, response) => response.end(`${request.socket.remotePort}`)));
const get = async (url) => text(await sendRequest(url, {}));

test("one connection serves one request after another", async () => {
  const url = await startProvider();
  expect(await get(url)).toBe(await get(url));
});

test("the host's proxy carries requests, except to loopback", async () => {
  const url = await startProvider();
  const asked = [];
  let tunnel;
  const proxy = createServer().on("connect", (request, socket) => {
    asked.push(request.url);
    tunnel = socket;
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(new URL(url).port, "127.0.0.1")).pipe(socket);
  });
  const proxyUrl = await start(proxy);
  onTestFinished(() => tunnel?.destroy());
  for (const name of ["http_proxy", "HTTP_PROXY"]) vi.stubEnv(name, proxyUrl);
  for (const name of ["no_proxy", "NO_PROXY"]) vi.stubEnv(name, "");
  const direct = await get(url);
  const proxied = await get("http://model.invalid/v1");
  expect([await get("http://model.invalid/v1"), await get(url)]).toEqual([proxied, direct]);
  expect(asked).toEqual(["model.invalid:80"]);
});
