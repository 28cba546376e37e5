import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Receipt } from "../../client/client.ts";
import { type GateResult, isFailing, type JudgedCheck, type TestClass, testsSummary } from "../../domain/gate.ts";
import { client, PREFIX } from "../api.ts";
import { count, counted, duration, isActive, label } from "../format.ts";
import { Card, Problem } from "../ui/page.tsx";
import { Badge, StatusIcon, type Tone } from "../ui/status.tsx";
import { Terminal } from "../ui/terminal.tsx";

const VERDICTS = { green: ["good", "Passed"], flagged: ["warn", "Flagged"], red: ["bad", "Failed"] } as const;
const CLASSES: Record<TestClass, Tone> = {
  ...({ newly_failing: "bad", preexisting_failure: "bad", vanished: "warn", newly_skipped: "warn" } as const),
  ...({ flaky: "warn", fixed: "good", added: "busy", unchanged: "plain" } as const),
};
const TESTS_AT_ONCE = 200;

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
  const [failed, fixed] = [sum((tests) => tests.failed), sum((tests) => tests.classes.fixed)];
  const line = (isGood: boolean, text: string, otherwise: Receipt["status"] = "failed"): ReactNode => (
    <li className="with-icon">
      <StatusIcon status={isGood ? "succeeded" : otherwise} /> {text}
    </li>
  );
  return (
    <Card title="We measured" aside={<Badge tone={VERDICTS[gate.verdict][0]}>{VERDICTS[gate.verdict][1]}</Badge>}>
      <ul className="measures">
        {checks.length > 0
          ? line(passed === checks.length, `Checks passed in a fresh sandbox: ${passed} of ${checks.length}`)
          : line(false, "There are no checks", "skipped")}
        {checks.some(({ tests }) => tests) &&
          line(
            failed === 0,
            `${counted(
              sum((tests) => tests.passed),
              "test",
            )} passed, ${count(failed)} failed${fixed ? `, ${count(fixed)} fixed` : ""}`,
          )}
        {baseTests &&
          line(baseTests.passed, `The base's own tests ${baseTests.passed ? "pass" : "fail"} on the new code`)}
        {proof &&
          line(
            proof.failWithoutChange > 0,
            `Added tests that fail without the change: ${proof.failWithoutChange} of ${proof.added}`,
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

export function Checks({ id, gate }: { id: string; gate: GateResult }): ReactNode {
  return (
    <Card title="Checks" aside="Compared with the base">
      {gate.checks.map((check) => (
        <Check key={`${gate.commit} ${check.name}`} id={id} commit={gate.commit} check={check} />
      ))}
    </Card>
  );
}

function Check({ id, commit, check }: { id: string; commit: string; check: JudgedCheck }): ReactNode {
  const [limit, setLimit] = useState(0);
  const all = useQuery({ queryKey: ["tests", id, commit], queryFn: () => client.tests(id), enabled: limit > 0 });
  const whole = limit > 0 ? all.data?.find((each) => each.check === check.name)?.tests : undefined;
  const tests = whole?.slice(0, limit) ?? check.tests?.notable ?? [];
  const total = Object.values(check.tests?.classes ?? {}).reduce((sum, each) => sum + each, 0);
  return (
    <details className="fold" open={!check.passed || tests.length > 0 || Boolean(check.screenshotIds?.length)}>
      <summary>
        <StatusIcon status={check.passed ? "succeeded" : "failed"} />
        <span className="strong">{check.name}</span>
        {check.hidden && <Badge>Hidden</Badge>}
        <span className="muted grow clip">{check.timedOut ? "timed out" : testsSummary(check)}</span>
        {check.passedOnBase !== null && (
          <span className="muted wide">{check.passedOnBase ? "Passed" : "Failed"} on the base</span>
        )}
        <span className="figure">{duration(check.ms)}</span>
      </summary>
      <div className="stack inset">
        {tests.length > 0 && (
          <ul className="tests">
            {tests.map((test) => (
              <li key={test.id}>
                <Badge tone={CLASSES[test.class]}>{label(test.class)}</Badge>
                <span className="grow">{test.name}</span>
                <span className="muted wide">{test.file}</span>
                <span className="muted">{test.status}</span>
              </li>
            ))}
          </ul>
        )}
        <Problem error={all.error} />
        {check.screenshotIds?.map((shot) => (
          <a key={shot} href={`${PREFIX}/v1/jobs/${id}/screenshots/${shot}`} target="_blank" rel="noreferrer">
            <img
              className="shot"
              src={`${PREFIX}/v1/jobs/${id}/screenshots/${shot}`}
              alt={`The page as the check ${check.name} saw it`}
              loading="lazy"
            />
          </a>
        ))}
        <div className="check-foot">
          <details open={!check.passed && tests.length === 0}>
            <summary>
              Output of <code>{check.command}</code>
            </summary>
            <Terminal text={check.output} />
          </details>
          {tests.length < total && (
            <button type="button" className="link" onClick={() => setLimit(limit + TESTS_AT_ONCE)}>
              {limit > 0 ? "Show more" : `Show all ${counted(total, "test")}`}
            </button>
          )}
        </div>
      </div>
    </details>
  );
}
