import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { z } from "zod";
import { type BrowserCheck, type CheckRun, commandOf, NO_DETAIL, type Screenshot } from "../../domain/check.ts";
import { imageOf, MAX_IMAGE_BYTES } from "../../domain/image.ts";
import { packageFile } from "../../domain/package-files.ts";
import { clipMiddle, printable, storable } from "../../domain/text.ts";
import { GUEST_NODE } from "../../sandbox/layout.ts";
import { CommandError, type Sandbox } from "../../sandbox/sandbox.ts";
import type { Visit } from "./driver/main.ts";

const DRIVER = packageFile("dist/browser.cjs");
const DEFAULT_TIMEOUT_MINUTES = 3;
/** For the driver to take its screenshot and end what it started, once its own time is up. */
const GRACE_MS = 20_000;
const MAX_OUTPUT_CHARS = 8000;
const NOT_FOUND = 127;

const Outcome = z.object({
  problems: z.array(z.string()),
  hasBrowser: z.boolean(),
  timedOut: z.boolean(),
  screenshot: z.string().optional(),
});
export type Outcome = z.infer<typeof Outcome>;

/** Opens the page in the sandbox's Chromium. The driver runs beside the project's code, so its answer is parsed. */
export async function runBrowserCheck(sandbox: Sandbox, check: BrowserCheck): Promise<CheckRun> {
  const started = performance.now();
  const timeoutMs = (check.timeoutMinutes ?? DEFAULT_TIMEOUT_MINUTES) * 60_000;
  const { problems, hasBrowser, timedOut, screenshot } = await drive(sandbox, { ...check.browser, timeoutMs });
  const passed = problems.length === 0;
  const output = passed ? `${check.browser.page} loaded with no errors.` : problems.join("\n");
  const screenshots = screenshotsOf(screenshot);
  return {
    ...{ name: check.name, command: commandOf(check), evidence: "browser", passed, timedOut },
    exitCode: hasBrowser ? Number(!passed) : NOT_FOUND,
    ms: Math.round(performance.now() - started),
    output: `${clipMiddle(storable(printable(output)), MAX_OUTPUT_CHARS)}\n`,
    ...NO_DETAIL,
    screenshots,
    screenshotIds: screenshots.map(({ id }) => id),
  };
}

async function drive(sandbox: Sandbox, visit: Visit): Promise<Outcome> {
  const input = `globalThis.VISIT = ${JSON.stringify(JSON.stringify(visit))};\n${await readFile(DRIVER, "utf8")}`;
  const options = { input, cwd: sandbox.cwd, timeoutMs: visit.timeoutMs + GRACE_MS, maxBytes: 2 * MAX_IMAGE_BYTES };
  try {
    const answer = await sandbox.capture(
      `PULLWRIGHT_NODE_OPTIONS=$NODE_OPTIONS NODE_OPTIONS= exec ${GUEST_NODE} -`,
      options,
    );
    return Outcome.parse(JSON.parse(String(answer)));
  } catch (error) {
    if (![CommandError, SyntaxError, z.ZodError].some((kind) => error instanceof kind)) throw error;
    const why = error instanceof CommandError ? error.message : "its answer cannot be read";
    return { problems: [`The browser check broke off: ${why}.`], hasBrowser: true, timedOut: false };
  }
}

function screenshotsOf(base64 = ""): Screenshot[] {
  const bytes = Buffer.from(base64, "base64");
  const image = imageOf(bytes);
  return image ? [{ id: createHash("sha256").update(bytes).digest("hex"), ...image }] : [];
}
