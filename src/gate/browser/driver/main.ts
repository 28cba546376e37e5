// Runs inside the sandbox, on the guest's Node: opens one page, and prints what was wrong with it.
import { setTimeout as sleep } from "node:timers/promises";
import type { BrowserSettings } from "../../../domain/check.ts";
import type { Outcome } from "../browser-check.ts";
import { trustSandboxAuthorities } from "./certificates.ts";
import { Chromium, findChromium } from "./chromium.ts";
import { Page } from "./page.ts";
import { Problems } from "./problems.ts";
import { Site } from "./site.ts";

export type Visit = BrowserSettings & { timeoutMs: number };

const DEFAULT_WAIT_SECONDS = 2;
const NO_BROWSER =
  "chromium: command not found. Install your system's chromium package, in the sandbox's image or, for bubblewrap, on the host.";

async function main(visit: Visit): Promise<Outcome> {
  const program = findChromium();
  if (!program) return { problems: [NO_BROWSER], hasBrowser: false, timedOut: false };
  const problems = new Problems(visit.ignore ?? []);
  const chromium = new Chromium(program);
  const site = new Site(visit);
  let page: Page | undefined;
  let stage = "for the server to answer";

  async function look(): Promise<void> {
    const url = await site.open();
    stage = "for the page to load";
    await trustSandboxAuthorities(chromium, problems);
    page = await Page.open(chromium, problems, visit.stubs ?? {});
    await page.load(url);
    stage = "for the page to respond";
    await page.missingText(visit.expectText ?? [], () => problems.isEmpty);
    await sleep((visit.waitSeconds ?? DEFAULT_WAIT_SECONDS) * 1000);
    for (const svg of await page.brokenSvg()) problems.add(`Malformed SVG: ${svg}`);
    for (const text of await page.missingText(visit.expectText ?? [], () => false)) {
      problems.insist(`Missing text: ${JSON.stringify(text)}`);
    }
  }

  const ending = Promise.race([look().then(() => false), chromium.failure, sleep(visit.timeoutMs, true)]);
  const timedOut = await ending.catch((error: Error) => problems.insist(error.message) ?? false);
  if (timedOut) problems.insist(`The check ran out of time while it waited ${stage}.${site.lastWords}`);
  // Before the screenshot, whose resizing is no part of the visit.
  const found = problems.list.map((problem) => site.withoutOrigin(problem));
  const screenshot = await page?.screenshot();
  await Promise.all([site.close(), chromium.close()]);
  return { problems: found, hasBrowser: true, timedOut, screenshot };
}

process.env.NODE_OPTIONS = process.env.PULLWRIGHT_NODE_OPTIONS;
delete process.env.PULLWRIGHT_NODE_OPTIONS;
void main(JSON.parse((globalThis as unknown as { VISIT: string }).VISIT)).then((outcome) =>
  process.stdout.write(JSON.stringify(outcome), () => process.exit(0)),
);
