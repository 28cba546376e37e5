import type { Stub } from "../../../domain/check.ts";
import type { Chromium } from "./chromium.ts";
import type { Problems } from "./problems.ts";
import { stubFor } from "./stubs.ts";

interface Value {
  value?: unknown;
  description?: string;
}

/** Chromium reports malformed SVG and refused content here, and not through the page's `console`. */
export function watchConsole(chromium: Chromium, problems: Problems): void {
  chromium.on("Log.entryAdded", ({ entry: { level, source, text, url, lineNumber, networkRequestId } }) => {
    // A failed request is reported once, by `watchRequests`. A WebSocket has no id here.
    if (level !== "error" || (source === "network" && networkRequestId)) return;
    problems.add(`Console error: ${text}${place(url, lineNumber)}`);
  });
  chromium.on("Runtime.consoleAPICalled", ({ type, args, stackTrace }) => {
    if (type !== "error" && type !== "assert") return;
    const { url, lineNumber } = stackTrace?.callFrames[0] ?? {};
    problems.add(`Console error: ${args.map(textOf).join(" ")}${place(url, lineNumber)}`);
  });
  chromium.on("Runtime.exceptionThrown", ({ exceptionDetails: { exception, text, url, lineNumber } }) =>
    problems.add(`Uncaught exception: ${exception ? textOf(exception) : text}${place(url, lineNumber)}`),
  );
}

/** Gives the requests that are under way, by id. */
export function watchRequests(
  chromium: Chromium,
  problems: Problems,
  stubs: Record<string, Stub>,
): Map<string, string> {
  const open = new Map<string, string>();
  const report = (url: string | undefined, why: string): void => {
    // Chromium asks for the icon unbidden.
    if (url && !url.endsWith("/favicon.ico")) problems.add(`Failed request: ${url.slice(0, 300)} (${why})`);
  };
  chromium.on("Network.requestWillBeSent", ({ requestId, request }) => open.set(requestId, request.url));
  chromium.on("Network.responseReceived", ({ requestId, type, response: { url, status } }) => {
    if (status >= 400 && stubFor(stubs, url)?.status !== status) report(url, `${status}${hint(url)}`);
    if (status >= 400 || type === "EventSource") open.delete(requestId);
  });
  chromium.on("Network.loadingFinished", ({ requestId }) => open.delete(requestId));
  chromium.on("Network.loadingFailed", ({ requestId, errorText, canceled, blockedReason }) => {
    const url = open.get(requestId);
    if (url && !canceled) report(url, `${errorText || blockedReason}${hint(url)}`);
    open.delete(requestId);
  });
  return open;
}

function hint(url: string): string {
  const isOutside = /^https?:\/\/(?!(localhost|127\.0\.0\.1|\[::1\])[:/])/.test(url);
  return isOutside ? "; an outside address needs a stub, or its host in sandbox.allowHosts" : "";
}

function textOf({ value, description }: Value): string {
  return (description ?? String(value)).split("\n").slice(0, 3).join("\n");
}

function place(url: string | undefined, lineNumber: number | undefined): string {
  return url ? ` (${url.slice(0, 200)}${lineNumber === undefined ? "" : `:${lineNumber + 1}`})` : "";
}
