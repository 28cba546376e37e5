import type { ReactNode } from "react";
import type { Receipt } from "../../client/client.ts";
import { type GateResult, isFailing, type JudgedCheck } from "../../domain/gate.ts";
import { count, counted, isActive, label, VERDICTS } from "../format.ts";
import { Card } from "../ui/page.tsx";
import { Badge, StatusIcon } from "../ui/status.tsx";

export function Measured({ job }: { job: Receipt }): ReactNode {
  const { gate } = job;
  if (!gate) {
    return (
      <Card title="We measured">
        <p className="prose muted">
          {isActive(job) ? "The gate has not run yet." : "The gate gave no verdict, so nothing is proved."}
        </p>
      </Card>
    );
  }
  const { checks, baseTests, proof, findings } = gate;
  const passed = checks.filter((check) => check.passed).length;
  const sum = (read: (tests: NonNullable<JudgedCheck["tests"]>) => number | undefined): number =>
    checks.reduce((total, { tests }) => total + ((tests && read(tests)) ?? 0), 0);
  const failed = sum((tests) => tests.failed);
  const counts = { failed, skipped: sum((tests) => tests.skipped), fixed: sum((tests) => tests.classes.fixed) };
  const tests = [
    `${counted(
      sum((tests) => tests.passed),
      "test",
    )} passed`,
    ...Object.entries(counts).flatMap(([word, total]) => (total > 0 ? `${count(total)} ${word}` : [])),
  ];
  const line = (isGood: boolean, text: string, otherwise: Receipt["status"] = "failed"): ReactNode => (
    <li className="with-icon">
      <StatusIcon status={isGood ? "succeeded" : otherwise} /> {text}
    </li>
  );
  return (
    <Card title="We measured" aside={<Badge tone={VERDICTS[gate.verdict][0]}>{VERDICTS[gate.verdict][1]}</Badge>}>
      <ul className="measures">
        {checks.length > 0
          ? line(passed === checks.length, `${passed} of ${counted(checks.length, "check")} passed in a fresh sandbox`)
          : line(false, "There are no checks", "skipped")}
        {checks.some((check) => check.tests) && line(failed === 0, tests.join(", "))}
        {baseTests &&
          line(baseTests.passed, `The base's own tests ${baseTests.passed ? "pass" : "fail"} on the new code`)}
        {proof &&
          line(
            proof.failWithoutChange > 0,
            `${proof.failWithoutChange} of ${counted(proof.added, "new test")} failed without the change`,
            "skipped",
          )}
        {line(
          findings.length === 0,
          findings.length > 0 ? counted(findings.length, "finding") : "No findings",
          gate.verdict === "red" ? "failed" : "awaiting_approval",
        )}
      </ul>
    </Card>
  );
}

export function Findings({ gate: { findings, allowed } }: { gate: GateResult }): ReactNode {
  if (findings.length + allowed.length === 0) return null;
  return (
    <Card title="Findings">
      {[...findings, ...allowed].map((finding) => (
        <p key={`${finding.kind} ${finding.check} ${finding.message}`} className="line">
          {allowed.includes(finding) ? (
            <Badge>Allowed</Badge>
          ) : (
            <Badge tone={isFailing(finding) ? "bad" : "warn"}>{label(finding.kind)}</Badge>
          )}
          <span>{finding.message}</span>
        </p>
      ))}
    </Card>
  );
}
