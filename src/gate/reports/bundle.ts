import { parseRecords } from "./records.ts";
import { inRepository, merge, type Report, type Results, unread } from "./report.ts";
import { parseTap } from "./tap.ts";

const MAX_REPORT_FILES = 50_000;

/** The report files of one run, as they left the sandbox. */
export interface Bundle {
  /** For each file a NUL, its path, a NUL and its content. */
  bytes: Uint8Array;
  /** Where the probes wrote. */
  folder: string;
  /** The check's own `report`. */
  report?: string;
}

export async function parseBundle({ bytes, folder, report }: Bundle): Promise<Results> {
  const parts = new TextDecoder().decode(bytes).split("\0", 2 * MAX_REPORT_FILES + 2);
  if (parts.length > 2 * MAX_REPORT_FILES + 1) return unread(`are more than ${MAX_REPORT_FILES} files`);
  if (report && parts.length === 1)
    return merge([{ tests: [], problems: [`The check wrote no report at ${report}.`] }]);
  const reports: Report[] = [];
  for (let at = 1; at < parts.length; at += 2) {
    const [path = "", text = ""] = parts.slice(at, at + 2);
    if (path.startsWith(`${folder}/records/`)) reports.push(parseRecords(text));
    else {
      const read = await parseReport(text, path.startsWith(folder) ? "The output" : inRepository(path));
      reports.push(report ? read : { ...read, runner: path.includes("-reports/") ? "maven" : "gradle" });
    }
  }
  return merge(reports);
}

/** JUnit XML or TAP, told apart by content. */
async function parseReport(text: string, source: string): Promise<Report> {
  // A byte order mark counts as white space here.
  const content = text.trimStart();
  if (content.startsWith("<")) return (await import("./junit.ts")).parseJunit(content, source);
  return parseTap(text.replace(/^\uFEFF/, ""), source);
}
