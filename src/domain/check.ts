import { z } from "zod";
import { Command, Name, RelativePath, text } from "./fields.ts";
import { strict } from "./parse.ts";
import { MB } from "./size-limits.ts";

const CommandCheck = strict({
  name: Name,
  run: Command,
  report: text(1000)
    .optional()
    .describe('A path or glob at which the command writes JUnit XML or TAP, or "stdout" if it prints one'),
  timeoutMinutes: z.number().positive().max(1440).optional(),
  hidden: z.boolean().optional().describe("The agent never sees its command, files or output"),
  files: z
    .record(
      RelativePath.refine((path) => path !== ".", "must name a file"),
      z
        .string()
        .max(MB)
        .refine((content) => !content.includes("\0"), "holds a NUL; only text files can be placed"),
    )
    .optional()
    .describe("Path to content. They are in place only while the check runs"),
});
export type CommandCheck = z.infer<typeof CommandCheck>;

export const Check = CommandCheck;
export type Check = z.infer<typeof Check>;

export const CheckResult = z.object({
  name: z.string(),
  command: z.string(),
  passed: z.boolean(),
  exitCode: z.int().nullable(),
  timedOut: z.boolean(),
  ms: z.number(),
  output: z.string(),
  evidence: z.enum(["tests", "exit-code", "browser"]).describe("What could be had: per-test results, or less"),
  screenshotIds: z.array(z.string()).optional().describe("Each is at /v1/jobs/{id}/screenshots/{screenshot}"),
});
export type CheckResult = z.infer<typeof CheckResult>;

export const TestResult = z.object({
  /** Unique in its check, and the same in every run. */
  id: z.string(),
  /** With its suites and without its file, so that a moved test can be recognised. */
  name: z.string(),
  /** From the repository's root. */
  file: z.string().optional(),
  status: z.enum(["passed", "failed", "skipped"]),
  /** It stands for a file, package, suite or hook that failed or was skipped as a whole. A fix makes it vanish. */
  suite: z.literal(true).optional(),
});
export type TestResult = z.infer<typeof TestResult>;

/** The name of a result that stands for a file or package: one that did not load, or a script with no named tests. */
export const WHOLE_FILE = "(whole file)";

export interface Screenshot {
  /** The SHA-256 of its bytes. */
  id: string;
  mediaType: "image/png";
  /** Base64. */
  data: string;
}

/** All that one run of a check gave. `passed` is the command's own word: the gate weighs it against the rest. */
export interface CheckRun extends CheckResult {
  /** Null where only an exit code could be had; empty where a runner ran no test. */
  tests: TestResult[] | null;
  runners: string[];
  /** Why `tests` may not be the whole truth. The same fault gives the same sentence in every run. */
  reportProblems: string[];
  /** A runner began and never reached its end, as when code exits the test process. `reportProblems` says where. */
  endedEarly: boolean;
  screenshots: Screenshot[];
}
