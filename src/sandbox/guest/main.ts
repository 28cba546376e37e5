// The one program of ours that runs inside a sandbox. It holds no secret and decides nothing.
import { once } from "node:events";
import { performServerHandshake, type ServerHttp2Stream } from "node:http2";
import { createServer, Socket } from "node:net";
import { PassThrough, pipeline } from "node:stream";
import { duplexOf, PROXY_PORT, readUntil, SESSION_OPTIONS, SESSION_WINDOW_BYTES } from "./protocol.ts";
import { run } from "./run.ts";

const accepts: ServerHttp2Stream[] = [];
const connections: Socket[] = [];

/** The guest cannot open a stream, so each proxy connection takes one that the host left open for it. */
function pairTunnels(): void {
  while (accepts.length > 0 && connections.length > 0) {
    const stream = accepts.shift() as ServerHttp2Stream;
    const connection = connections.shift() as Socket;
    stream.respond({ ":status": 200, port: connection.localPort });
    pipeline(connection, stream, connection, () => {});
  }
}

async function listen(port: number): Promise<void> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (connection) => {
    connections.push(connection.on("error", () => {}));
    pairTunnels();
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
}

async function main(marker: string): Promise<void> {
  // Out of reach of `pkill node`.
  process.title = "pw-guest";
  const input = new Socket({ fd: 0, writable: false });
  const output = new Socket({ fd: 1, readable: false });
  // The worker has gone. A clean exit ends the whole sandbox.
  input.once("end", () => process.exit(0));

  await listen(PROXY_PORT);

  // Whatever came before the marker was meant for an earlier guest.
  await readUntil(input, marker, marker.length);
  output.write(marker);
  // Node stops reading a session while it writes, so two busy ends would wait for each other. This end always reads.
  const readable = input.pipe(new PassThrough({ highWaterMark: 2 ** 30 }));
  const session = performServerHandshake(duplexOf(readable, output), SESSION_OPTIONS);
  session.setLocalWindowSize(SESSION_WINDOW_BYTES);
  // Death by a signal gets a new guest and a new session.
  session.on("error", () => process.kill(process.pid, "SIGKILL"));
  session.on("stream", (stream, headers) => {
    stream.on("error", () => {});
    if (headers[":path"] === "/run") return void run(stream).catch((error) => stream.destroy(error));
    if (headers[":path"] === "/listen")
      return void listen(Number(headers.port)).catch((error) => stream.destroy(error));
    accepts.push(stream);
    pairTunnels();
  });
}

void main(process.argv[2] as string);
