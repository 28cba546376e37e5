import { parseJunit } from "./junit.ts";
import type { Report } from "./report.ts";
import { parseTap } from "./tap.ts";

/** JUnit XML or TAP, told apart by content. */
export function parseReport(text: string, source: string): Report {
  // A byte order mark counts as white space here.
  const content = text.trimStart();
  return content.startsWith("<") ? parseJunit(content, source) : parseTap(text.replace(/^\uFEFF/, ""), source);
}
