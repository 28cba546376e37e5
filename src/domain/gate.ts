import { z } from "zod";
import { TokenUsage } from "./agent.ts";
import { Base } from "./change.ts";
import { Check, CheckResult, Minutes, TestResult } from "./check.ts";
import { text } from "./fields.ts";
import { strict } from "./parse.ts";
import { ModelName } from "./provider.ts";
import { plural } from "./text.ts";

export type { Check, CheckResult };

export const GateSettings = strict({
  checks: z.array(Check).max(50),
  repairRounds: z.int().min(0).max(10),
  timeoutMinutes: Minutes.optional().describe("For each command that sets none of its own"),
  reruns: z.int().min(0).max(5).describe("How often a failed check runs again, to tell flaky tests from broken ones"),
  allowTestChanges: z.boolean().describe("Changed, removed and skipped tests need no approval"),
  allowPreexistingFailures: z.boolean().describe("What already fails on the base may go on failing"),
  protectedPaths: z.array(text(1000)).max(200).describe("Globs that need approval, beside the built-in ones"),
  maxFiles: z.int().positive(),
  maxLines: z.int().positive().describe("Added and removed, without lockfiles and lines that only moved"),
  review: strict({
    model: ModelName,
    instructions: text(20_000).optional(),
    timeoutMinutes: Minutes.optional().describe("For the whole review, retries included; 10 by default"),
  })
    .optional()
    .describe("A second model reads the diff. It can hold a job, and never pass one"),
});
export type GateSettings = z.infer<typeof GateSettings>;

export const GATE_DEFAULTS: GateSettings = {
  checks: [],
  repairRounds: 2,
  reruns: 2,
  allowTestChanges: false,
  allowPreexistingFailures: false,
  protectedPaths: [],
  maxFiles: 100,
  maxLines: 2000,
};

/** What a repository may say of its own gate. */
export const RepoGateSettings = GateSettings.partial()
  .refine(({ checks = [] }) => !checks.some(isHidden), {
    path: ["checks"],
    error: "the agent can read the repository, so put hidden checks in the job or the operator's config",
  })
  .refine(({ review }) => !review, {
    path: ["review"],
    error: "a repository cannot choose a model; put it in the job or the operator's config",
  });

export function isHidden(check: Check): boolean {
  return "hidden" in check && check.hidden === true;
}

export function isHiddenIn(checks: Check[], { name }: { name: string }): boolean {
  return checks.some((check) => check.name === name && isHidden(check));
}

const FAILING_KINDS = [
  "check_failed",
  "tests_failed",
  "preexisting_failure",
  "no_tests",
  "ended_early",
  "credential",
  "conflict_markers",
] as const;

const HOLDING_KINDS = [
  "base_tests_fail",
  "tests_vanished",
  "tests_skipped",
  "tests_weakened",
  "tests_rewritten",
  "harness_weakened",
  "flaky",
  "unreadable_report",
  "incomplete_run",
  "suspicious_code",
  "protected_path",
  "oversized",
  "review",
  "unreviewed",
  "unverified",
] as const;

export const Finding = z.object({
  kind: z.enum([...FAILING_KINDS, ...HOLDING_KINDS]),
  message: z.string(),
  check: z.string().optional(),
});
export type Finding = z.infer<typeof Finding>;

/** Whether it makes the verdict red. Any other finding waits for a person. */
export function isFailing({ kind }: Finding): boolean {
  return FAILING_KINDS.some((each) => each === kind);
}

export const TestClass = z.enum([
  "newly_failing",
  "preexisting_failure",
  "vanished",
  "newly_skipped",
  "flaky",
  "fixed",
  "added",
  "unchanged",
]);
export type TestClass = z.infer<typeof TestClass>;

export const ClassedTest = TestResult.extend({
  status: TestResult.shape.status.nullable().describe("null if it vanished"),
  class: TestClass,
  failsWithoutChange: z.boolean().optional().describe("Of an added test, when it was run against the base's code"),
});
export type ClassedTest = z.infer<typeof ClassedTest>;

export const TestSummary = z.object({
  passed: z.int(),
  failed: z.int(),
  skipped: z.int(),
  classes: z.partialRecord(TestClass, z.int()),
  notable: z.array(ClassedTest).describe("The first few that are not unchanged. All are at /v1/jobs/{id}/tests"),
  digest: z.string().describe("SHA-256 of the sorted lines `<status> <id>`"),
});
export type TestSummary = z.infer<typeof TestSummary>;

export const JudgedCheck = CheckResult.extend({
  hidden: z.boolean(),
  passedOnBase: z.boolean().nullable(),
  runs: z.int(),
  flaky: z.boolean(),
  runners: z.array(z.string()),
  tests: TestSummary.nullable().describe("null where only an exit code could be had"),
});
export type JudgedCheck = z.infer<typeof JudgedCheck>;

export const Verdict = z.enum(["green", "flagged", "red"]);
export type Verdict = z.infer<typeof Verdict>;

/** What the worker measured. Nothing in it comes from the agent. */
export const GateResult = z.object({
  verdict: Verdict,
  passed: z.boolean().describe("There are checks, and the verdict is not red"),
  base: z.string(),
  commit: z.string(),
  tree: z.string(),
  imageId: z.string(),
  checks: z.array(JudgedCheck),
  findings: z.array(Finding),
  allowed: z.array(Finding).describe("Those that allowTestChanges or allowPreexistingFailures let through"),
  baseTests: z
    .object({ tree: z.string(), passed: z.boolean() })
    .nullable()
    .describe("The run of the new code under the base's tests and harness, if the change touches those"),
  proof: z
    .object({ added: z.int(), failWithoutChange: z.int() })
    .nullable()
    .describe("The added tests, run against the base's code"),
});
export type GateResult = z.infer<typeof GateResult>;

export const CheckTests = z.object({ check: z.string(), tests: z.array(ClassedTest) });
export type CheckTests = z.infer<typeof CheckTests>;

export const Verification = z.object({
  of: z.string().describe("The job whose gate was run again"),
  holds: z.boolean(),
  was: Verdict,
  now: Verdict,
  differences: z.array(z.string()),
});
export type Verification = z.infer<typeof Verification>;

export const GATE_EVENTS = {
  /** The job fields that bear on the verdict, with every layer of configuration applied. */
  "gate.configured": z.object({ fields: z.record(z.string(), z.unknown()) }),
  "gate.baseline": z.object({ commit: z.string(), cached: z.boolean(), checks: z.array(CheckResult) }),
  "gate.reviewed": z.object({
    tree: z.string(),
    model: z.string(),
    prompt: z.string(),
    text: z.string(),
    usage: TokenUsage,
    costUsd: z.number().nullable(),
  }),
  "gate.finished": GateResult,
  "gate.repair": z.object({ round: z.int() }),
  /** The findings go to the agent, which happens once in a job. */
  "gate.questioned": z.object({ tree: z.string() }),
  /** The base has moved into conflict with the change, and the job goes on from the new one. */
  "gate.rebased": z.object({ base: Base, conflicts: z.array(z.string()) }),
  /** The first event of a job that only runs another's gate again. */
  "gate.verifying": z.object({ of: z.string(), base: Base, recorded: GateResult }),
  "gate.verified": Verification,
};

export function verdictOf(findings: Finding[]): Verdict {
  if (findings.some(isFailing)) return "red";
  return findings.length > 0 ? "flagged" : "green";
}

export function withFindings(gate: GateResult, more: Finding[]): GateResult {
  const findings = [...gate.findings, ...more];
  const verdict = verdictOf(findings);
  return { ...gate, findings, verdict, passed: gate.passed && verdict !== "red" };
}

/** Such as "41 passed, 1 failed (2 fixed, 1 pre-existing failure)". */
export function testsSummary({ evidence, flaky, tests }: JudgedCheck): string {
  if (!tests) return `${evidence === "browser" ? "opened in a browser" : "exit code only"}${flaky ? ", flaky" : ""}`;
  const counted = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .flatMap(([name, count]) => (count > 0 ? `${count} ${name.replace("_", " ").replace("pree", "pre-e")}` : []))
      .join(", ");
  const { passed, failed, skipped, classes } = tests;
  const changes = counted({ ...classes, unchanged: 0 });
  return `${counted({ passed, failed, skipped }) || "no test ran"}${changes && ` (${changes})`}`;
}

/** One line for a commit status, which a forge cuts at 140 characters. */
export function gateSummary({ checks, findings, allowed }: GateResult): string {
  if (checks.length === 0) return "Unverified: the job has no checks";
  const tests = checks.reduce((sum, check) => sum + (check.tests?.passed ?? 0), 0);
  return [
    `${checks.filter((check) => check.passed).length} of ${plural(checks.length, "check")} passed`,
    tests > 0 && `${plural(tests, "test")} passed`,
    findings.length > 0 && plural(findings.length, "finding"),
    allowed.length > 0 && `${plural(allowed.length, "finding")} allowed`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** What the runs on other trees have shown, in sentences. */
export function proofSummary({ baseTests, proof }: GateResult): string[] {
  return [
    baseTests &&
      `The new code ${baseTests.passed ? "also passes" : "does not pass"} under the base's own tests and harness.`,
    proof &&
      `Of ${plural(proof.added, "added test")}, ${proof.failWithoutChange} fail${proof.failWithoutChange === 1 ? "s" : ""} without the change.`,
  ].flatMap((sentence) => sentence ?? []);
}
