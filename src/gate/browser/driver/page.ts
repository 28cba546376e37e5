import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Stub } from "../../../domain/check.ts";
import type { Chromium } from "./chromium.ts";
import type { Problems } from "./problems.ts";
import { responseOf, stubFor } from "./stubs.ts";
import { watchConsole, watchRequests } from "./watch.ts";

const VIEWPORT = { width: 1280, height: 800, deviceScaleFactor: 1, mobile: false };
const MAX_SCREENSHOT_HEIGHT = 2000;
const MAX_SCREENSHOT_CHARS = 2_000_000;
const SCREENSHOT_MS = 10_000;
const POLL_MS = 100;
/** How long a page gets to finish its requests, and then to show its text. One that polls never finishes. */
const PATIENCE_MS = 10_000;

/** What a reader sees, web components and frames included. */
const VISIBLE_TEXT = `(function read(root) {
  const own = root.body ? [root.body] : root.documentElement ? [root.documentElement] : [...root.children];
  const inner = [...root.querySelectorAll("*")].flatMap((each) => each.shadowRoot ?? each.contentDocument ?? []);
  const shown = own.filter((each) => each.checkVisibility?.() ?? true);
  return [...shown.map((each) => each.innerText ?? each.textContent), ...inner.map(read)].join(" ");
})(document)`;

/** A file that is not well-formed XML raises no error: it is drawn in part, or not at all. */
const BROKEN_SVG = `Promise.all([
  ...[...document.querySelectorAll("parsererror div")].map((error) => document.URL + ": " + error.textContent.trim()),
  ...[...document.images]
    .filter((image) => image.complete && /\\.svg($|[?#])|^data:image\\/svg/.test(image.currentSrc))
    .map((image) => image.decode().then(() => [], () => image.currentSrc.slice(0, 200))),
]).then((all) => all.flat())`;

export class Page {
  readonly #chromium: Chromium;
  readonly #session: string;
  readonly #frameId: string;
  readonly #requests: Map<string, string>;
  readonly #crashed: Promise<never>;

  static async open(chromium: Chromium, problems: Problems, stubs: Record<string, Stub>): Promise<Page> {
    const { browserContextId } = await chromium.send<{ browserContextId: string }>("Target.createBrowserContext", {
      proxyServer: process.env.HTTPS_PROXY,
    });
    const { targetId } = await chromium.send<{ targetId: string }>("Target.createTarget", {
      url: "about:blank",
      browserContextId,
    });
    const { sessionId } = await chromium.send<{ sessionId: string }>("Target.attachToTarget", {
      targetId,
      flatten: true,
    });
    watchConsole(chromium, problems);
    const page = new Page(chromium, sessionId, targetId, watchRequests(chromium, problems, stubs));
    const tell = (method: string, params: object, session: string): Promise<unknown> =>
      chromium.send(method, params, session).catch(() => {});
    const listenTo = (session: string): Promise<unknown> =>
      Promise.all([
        ...["Runtime", "Log", "Network"].map((domain) => tell(`${domain}.enable`, {}, session)),
        Object.keys(stubs).length > 0 && tell("Fetch.enable", {}, session),
        // Workers and frames wait until we listen to them too.
        tell("Target.setAutoAttach", { autoAttach: true, waitForDebuggerOnStart: true, flatten: true }, session),
        tell("Runtime.runIfWaitingForDebugger", {}, session),
      ]);
    chromium.on("Target.attachedToTarget", (target) => listenTo(target.sessionId));
    chromium.on("Page.javascriptDialogOpening", (_, session) =>
      tell("Page.handleJavaScriptDialog", { accept: true }, session),
    );
    chromium.on("Fetch.requestPaused", ({ requestId, request }, session) => {
      const stub = stubFor(stubs, request.url);
      try {
        if (stub) return tell("Fetch.fulfillRequest", { requestId, ...responseOf(stub, request) }, session);
      } catch {
        problems.insist(`The stub for ${request.url} cannot read ${stub?.file}.`);
      }
      return tell("Fetch.continueRequest", { requestId }, session);
    });
    await Promise.all([
      listenTo(sessionId),
      page.#send("Page.enable"),
      page.#send("Emulation.setDeviceMetricsOverride", VIEWPORT),
    ]);
    return page;
  }

  private constructor(chromium: Chromium, session: string, frameId: string, requests: Map<string, string>) {
    this.#chromium = chromium;
    this.#session = session;
    this.#frameId = frameId;
    this.#requests = requests;
    this.#crashed = once(chromium, "Inspector.targetCrashed").then(() => {
      throw new Error("The page crashed.");
    });
    this.#crashed.catch(() => {});
  }

  async load(url: string): Promise<void> {
    const loaded = once(this.#chromium, "Page.loadEventFired");
    const { errorText } = await this.#send<{ errorText?: string }>("Page.navigate", { url });
    if (errorText) throw new Error(`The page did not load (${errorText}).`);
    await Promise.race([loaded, this.#crashed]);
    for (const end = Date.now() + PATIENCE_MS; this.#requests.size > 0 && Date.now() < end;) await sleep(POLL_MS);
  }

  /** Looks again while any is missing and `mayWait`. Letter case and spacing do not count, since CSS changes both. */
  async missingText(expected: string[], mayWait: () => boolean): Promise<string[]> {
    const plain = (text: string): string => text.replace(/\s+/g, " ").toLowerCase();
    for (const end = Date.now() + PATIENCE_MS; ; await sleep(POLL_MS)) {
      // It fails while the page goes on to another.
      const shown = plain(
        await this.#evaluate(VISIBLE_TEXT, "").catch(() => Promise.race([this.#crashed, sleep(0, "")])),
      );
      const missing = expected.filter((text) => !shown.includes(plain(text)));
      if (missing.length === 0 || !mayWait() || Date.now() > end) return missing;
    }
  }

  brokenSvg(): Promise<string[]> {
    return this.#evaluate(BROKEN_SVG, []);
  }

  /** Base64, or nothing from a page that has hung. */
  screenshot(): Promise<string | undefined> {
    return Promise.race([this.#capture().catch(() => undefined), sleep(SCREENSHOT_MS, undefined)]);
  }

  async #capture(): Promise<string> {
    const { cssContentSize } = await this.#send<{ cssContentSize: { height: number } }>("Page.getLayoutMetrics");
    const height = Math.min(Math.max(cssContentSize.height, VIEWPORT.height), MAX_SCREENSHOT_HEIGHT);
    const area = { clip: { x: 0, y: 0, width: VIEWPORT.width, height, scale: 1 }, captureBeyondViewport: true };
    const take = async (format: object): Promise<string> =>
      (await this.#send<{ data: string }>("Page.captureScreenshot", { ...area, ...format })).data;
    const png = await take({ format: "png" });
    return png.length <= MAX_SCREENSHOT_CHARS ? png : take({ format: "jpeg", quality: 60 });
  }

  /** From a world of its own, where the page's scripts cannot redefine what `innerText` says. */
  async #evaluate<Value>(expression: string, otherwise: Value): Promise<Value> {
    const world = await this.#send<{ executionContextId: number }>("Page.createIsolatedWorld", {
      frameId: this.#frameId,
      worldName: "reader",
    });
    const params = { expression, awaitPromise: true, contextId: world.executionContextId, returnByValue: true };
    return (await this.#send<{ result: { value?: Value } }>("Runtime.evaluate", params)).result.value ?? otherwise;
  }

  #send<Result>(method: string, params?: object): Promise<Result> {
    return Promise.race([this.#chromium.send<Result>(method, params, this.#session), this.#crashed]);
  }
}
