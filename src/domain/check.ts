import { z } from "zod";
import { Command, Name, RelativePath, text } from "./fields.ts";
import type { Image } from "./image.ts";
import { strict } from "./parse.ts";
import { MB } from "./size-limits.ts";

export const Minutes = z.number().positive().max(1440);

export const COMMAND_TIMEOUT_MINUTES = 30;

const COMMON = {
  name: Name,
  timeoutMinutes: Minutes.optional(),
  hidden: z.boolean().optional().describe("The agent never sees its command, files or output"),
};

const CommandCheck = strict({
  ...COMMON,
  run: Command,
  report: text(1000)
    .optional()
    .describe('A file, folder or glob at which the command writes JUnit XML or TAP, or "stdout" if it prints one'),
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

const Stub = strict({
  status: z.int().min(200).max(599).optional(),
  contentType: text(200)
    .regex(/^[ -~]+$/, "must be a media type")
    .optional(),
  body: z.string().max(MB).optional(),
  json: z.unknown().optional(),
  file: RelativePath.optional(),
}).refine(
  ({ body, json, file }) => [body, json, file].filter((each) => each !== undefined).length <= 1,
  "takes only one of body, json and file",
);
export type Stub = z.infer<typeof Stub>;

const BrowserSettings = strict({
  page: text(2000)
    .refine(
      (page) =>
        /^https?:\/\//.test(page) ? URL.canParse(page) : !page.includes(":") && RelativePath.safeParse(page).success,
      "must be a file in the repository, such as index.html, or a URL, such as http://localhost:3000/",
    )
    .describe("A file in the repository, or the URL of a server"),
  start: Command.optional().describe("Starts the server, or builds the file"),
  expectText: z.array(text(1000)).max(100).optional().describe("Each must be visible on the page"),
  waitSeconds: z.number().min(0).max(120).optional().describe("How long to watch the loaded page; 2 by default"),
  stubs: z
    .record(text(2000).regex(/^(https?:\/\/|[/*])/, "must be a URL or a path from /, with * for any text"), Stub)
    .optional()
    .describe("Answers for the page's requests"),
  ignore: z.array(text(1000)).max(100).optional().describe("Errors that hold one of these texts do not count"),
});
export type BrowserSettings = z.infer<typeof BrowserSettings>;

const BrowserCheck = strict({ ...COMMON, browser: BrowserSettings });
export type BrowserCheck = z.infer<typeof BrowserCheck>;

const PluginCheck = strict({ ...COMMON, plugin: Name, with: z.record(z.string(), z.unknown()).optional() });
export type PluginCheck = z.infer<typeof PluginCheck>;

export const Check = z.union([CommandCheck, BrowserCheck, PluginCheck]);
export type Check = z.infer<typeof Check>;

/** What a check does, in one line for people and models. */
export function commandOf(check: Check): string {
  if ("run" in check) return check.run;
  if ("plugin" in check) return `the check ${check.plugin} of a plugin`;
  const { page, start } = check.browser;
  return `open ${page} in a browser${start ? `, after: ${start}` : ""}`;
}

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

export interface Screenshot extends Image {
  /** The SHA-256 of its bytes. */
  id: string;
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
  /** Only of a run that was made to go on past its failing steps. */
  steps?: { failed: FailedStep[]; reachedEnd: boolean };
}

/** The rest of a run that has no more to show than its `CheckResult`. */
export const NO_DETAIL: Omit<CheckRun, keyof CheckResult> = {
  tests: null,
  runners: [],
  reportProblems: [],
  endedEarly: false,
  screenshots: [],
};

/** One program of a check's command or scripts. */
export interface FailedStep {
  command: string;
  exitCode: number;
  output: string;
  /** It is npm, make or the like, and no step inside it could be told to be the cause. */
  runsTasks: boolean;
  hasFailedTests: boolean;
}
