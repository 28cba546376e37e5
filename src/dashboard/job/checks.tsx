import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { type ClassedTest, type GateResult, type JudgedCheck, TestClass, testsSummary } from "../../domain/gate.ts";
import { client, PREFIX } from "../api.ts";
import { counted, duration, label } from "../format.ts";
import { SearchBox } from "../ui/filters.tsx";
import { Card, Few, Loaded } from "../ui/page.tsx";
import { Badge, StatusIcon, type Tone } from "../ui/status.tsx";
import { Terminal } from "../ui/terminal.tsx";

const CLASSES: Record<TestClass, Tone> = {
  ...({ newly_failing: "bad", preexisting_failure: "bad", vanished: "warn", newly_skipped: "warn" } as const),
  ...({ flaky: "warn", fixed: "good", added: "busy", unchanged: "plain" } as const),
};
const rankOf = (test: ClassedTest): number => TestClass.options.indexOf(test.class);
const TESTS_AT_ONCE = 50;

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
  const [isWhole, setWhole] = useState(false);
  const notable = check.tests?.notable ?? [];
  const total = Object.values(check.tests?.classes ?? {}).reduce((sum, each) => sum + each, 0);
  const shots = check.screenshotIds?.map((shot) => `${PREFIX}/v1/jobs/${id}/screenshots/${shot}`) ?? [];
  return (
    <details className="fold" open={!check.passed || notable.length + shots.length > 0}>
      <summary>
        <StatusIcon status={check.passed ? "succeeded" : "failed"} />
        <span className="strong nowrap">{check.name}</span>
        {check.hidden && <Badge>Hidden</Badge>}
        <span className="muted grow clip">{check.timedOut ? "timed out" : testsSummary(check)}</span>
        {check.passedOnBase !== null && (
          <span className="figure wide">{check.passedOnBase ? "Passed" : "Failed"} on the base ·</span>
        )}
        <span className="figure">{duration(check.ms)}</span>
      </summary>
      <div className="stack inset">
        {isWhole ? (
          <AllTests id={id} commit={commit} check={check.name} />
        ) : (
          notable.length > 0 && <Tests tests={notable} />
        )}
        {shots.map((url) => (
          <Screenshot key={url} url={url} check={check.name} />
        ))}
        <div className="check-foot">
          <details open={!check.passed && notable.length === 0}>
            <summary>
              Output of <code>{check.command}</code>
            </summary>
            <Terminal text={check.output} />
          </details>
          {notable.length < total && (
            <button type="button" className="link" onClick={() => setWhole(!isWhole)}>
              {isWhole ? "Show fewer" : `Show all ${counted(total, "test")}`}
            </button>
          )}
        </div>
      </div>
    </details>
  );
}

function Screenshot({ url, check }: { url: string; check: string }): ReactNode {
  const [isGone, setGone] = useState(false);
  if (isGone) return <p className="muted">The screenshot could not be loaded. It is kept only as long as the log.</p>;
  return (
    <a href={url} target="_blank" rel="noreferrer">
      <img className="shot" src={url} alt={`The page as the check ${check} saw it`} onError={() => setGone(true)} />
    </a>
  );
}

function AllTests({ id, commit, check }: { id: string; commit: string; check: string }): ReactNode {
  const [search, setSearch] = useState("");
  const query = useQuery({ queryKey: ["tests", id, commit], queryFn: () => client.tests(id), staleTime: Infinity });
  const matches = ({ name, file }: ClassedTest): boolean =>
    `${file} ${name}`.toLowerCase().includes(search.toLowerCase());
  return (
    <Loaded query={query}>
      {(checks) => {
        const tests = checks.find((each) => each.check === check)?.tests ?? [];
        return (
          <>
            {tests.length > TESTS_AT_ONCE && (
              <div>
                <SearchBox name="Find a test" value={search} onChange={setSearch} />
              </div>
            )}
            <Few key={search} items={tests.filter(matches).sort((a, b) => rankOf(a) - rankOf(b))} step={TESTS_AT_ONCE}>
              {(few) => <Tests tests={few} />}
            </Few>
          </>
        );
      }}
    </Loaded>
  );
}

function Tests({ tests }: { tests: ClassedTest[] }): ReactNode {
  return (
    <ul className="tests">
      {tests.map((test) => (
        <li key={test.id}>
          <Badge tone={CLASSES[test.class]}>{label(test.class)}</Badge>
          <span className="grow">{test.name}</span>
          <span className="figure wide">{[test.file, test.status].filter(Boolean).join(" · ")}</span>
        </li>
      ))}
    </ul>
  );
}
