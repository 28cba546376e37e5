import { once } from "node:events";
import { createServer } from "node:http";
import { InputError, messageOf } from "../../domain/errors.ts";
import type { JobQueue } from "../../queue/queue.ts";
import { readiness } from "../../queue/readiness.ts";

/** `/healthz` and `/readyz` for a process that has no API. */
export async function serveProbe(
  queue: JobQueue,
  address: { host?: string; port: number },
  closers: AsyncDisposableStack,
): Promise<void> {
  const server = createServer(({ url }, response) => {
    const answer = (status: number, body: object): void =>
      void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (url === "/healthz") return answer(200, { status: "ok" });
    if (url !== "/readyz") return answer(404, { detail: "Only /healthz and /readyz are served here." });
    readiness(queue).then(
      (ready) => answer(200, ready),
      (error) => answer(503, { detail: messageOf(error) }),
    );
  });
  await once(server.listen(address), "listening").catch((cause) => {
    throw new InputError(`Could not listen: ${messageOf(cause)}. Choose another --host or --port.`, { cause });
  });
  closers.defer(() => server.close().closeAllConnections());
}
