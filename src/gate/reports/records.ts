import { z } from "zod";
import { TestResult } from "../../domain/check.ts";
import { inRepository, MAX_TESTS, type Report } from "./report.ts";

const optional = z.string().nullish();

/** One line of what a probe writes about one process of a runner. */
const Line = z.union([
  z.object({
    name: z.string(),
    file: optional,
    scope: optional,
    status: TestResult.shape.status,
    suite: z.boolean().optional(),
  }),
  z.object({ begin: z.string(), file: optional }),
  z.object({ problem: z.string() }),
  z.object({ cutShortIn: z.string() }),
  // `unused`: the process ran no suite after all, as when it only started another.
  z.object({ end: z.literal(true), unused: z.boolean().optional() }),
]);
export type Line = z.infer<typeof Line>;

export function parseRecords(text: string): Report {
  const report: Report = { tests: [], problems: [] };
  let file: string | null | undefined;
  let hasEnded = false;
  const cutShort = (place?: string | null): void => {
    const where = place ? ` in ${inRepository(place)}` : "";
    report.problems.push(`${report.runner ?? "A test runner"} began${where} and never reached the end of its tests.`);
    report.endedEarly = true;
  };
  for (const [json] of text.matchAll(/[^\n]+/g)) {
    const line = parseLine(json);
    // A probe begins once, as its first word, and says nothing after the end.
    if (!line || hasEnded || "begin" in line === (report.runner !== undefined)) {
      report.problems.push(`The results of ${report.runner ?? "a test runner"} are damaged.`);
      return report;
    }
    if ("begin" in line) {
      report.runner = line.begin || "unknown";
      file = line.file;
    } else if ("problem" in line) report.problems.push(line.problem);
    else if ("cutShortIn" in line) cutShort(line.cutShortIn);
    else if ("end" in line) {
      if (line.unused && report.tests.length === 0) return { tests: [], problems: report.problems };
      hasEnded = true;
    } else report.tests.push({ ...line, file: line.file ?? undefined, scope: line.scope ?? undefined });
    if (report.tests.length + report.problems.length > MAX_TESTS) return report;
  }
  if (!hasEnded) cutShort(file);
  return report;
}

function parseLine(json: string): Line | undefined {
  try {
    return Line.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}
