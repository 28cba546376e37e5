import { once } from "node:events";
import { createReadStream, statSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { dirname, join, normalize } from "node:path";
import { unescape as decode } from "node:querystring";
import { setTimeout as sleep } from "node:timers/promises";
import type { BrowserSettings } from "../../../domain/check.ts";
import { mediaTypeOfPath } from "./media-types.ts";
import { ProcessGroup } from "./process-group.ts";

const POLL_MS = 100;

/** Where the page comes from: the project's own server, or its files over HTTP, since `file:` forbids modules. */
export class Site {
  readonly #settings: BrowserSettings;
  #server?: ProcessGroup;
  #ownOrigin?: string;

  constructor(settings: BrowserSettings) {
    this.#settings = settings;
  }

  get lastWords(): string {
    return this.#server?.output ? ` The command's last output:\n${this.#server.output}` : "";
  }

  /** Gives the page's URL, once something answers there. */
  async open(): Promise<string> {
    const { page, start } = this.#settings;
    this.#server = start ? new ProcessGroup("bash", ["--norc", "-c", start], ["ignore", "pipe", "pipe"]) : undefined;
    // Exit code 0 is no failure: the command may have built the page, or left a server in the background.
    const succeeded = this.#server?.exited.then(async (ending) => {
      await sleep(POLL_MS);
      if (ending !== 0) throw new Error(`The start command ended with ${ending}.${this.lastWords}`);
    });
    succeeded?.catch(() => {});
    if (!/^https?:/.test(page)) {
      await succeeded;
      return this.#serveFiles(page);
    }
    while (succeeded && !(await answers(page)))
      await Promise.race([sleep(POLL_MS), succeeded.then(() => sleep(POLL_MS))]);
    return page;
  }

  /** Our port differs in every run, and says nothing. */
  withoutOrigin(text: string): string {
    return this.#ownOrigin ? text.replaceAll(`${this.#ownOrigin}/`, "") : text;
  }

  async close(): Promise<void> {
    await this.#server?.kill();
  }

  async #serveFiles(page: string): Promise<string> {
    const path = page.replace(/[?#].*/s, "");
    const own = fileAt(path);
    if (!own) throw new Error(`There is no page at ${path}.`);
    // A built page names its assets from its own folder, as /assets/app.js.
    const roots = [".", dirname(own)];
    const server = createServer((request, response) => {
      const wanted = normalize(`/${decode(request.url?.replace(/\?.*/s, "") ?? "")}`);
      const file = roots.map((root) => fileAt(join(root, wanted))).find(Boolean);
      if (!file) return void response.writeHead(404).end();
      response.writeHead(200, { "content-type": mediaTypeOfPath(file) });
      createReadStream(file)
        .on("error", () => response.destroy())
        .pipe(response);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.#ownOrigin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return `${this.#ownOrigin}/${own.split("/").map(encodeURIComponent).join("/")}${page.slice(path.length)}`;
  }
}

function fileAt(path: string): string | undefined {
  return [normalize(path), join(path, "index.html")].find((candidate) => {
    try {
      return statSync(candidate).isFile();
    } catch {
      return false;
    }
  });
}

function answers(page: string): Promise<boolean> {
  const { hostname, port, protocol } = new URL(page);
  return new Promise((resolve) => {
    const socket = connect({
      host: hostname.replace(/[[\]]/g, ""),
      port: Number(port) || (protocol === "https:" ? 443 : 80),
    });
    socket.once("error", () => resolve(false)).once("connect", () => resolve(Boolean(socket.destroy())));
  });
}
