import type { CheckRun } from "../domain/check.ts";
import type { RefusedHost } from "../domain/sandbox.ts";
import type { Services } from "../domain/service.ts";
import { lastLines, oneLine, plural } from "../domain/text.ts";
import { PROXY_PORT } from "../sandbox/guest/protocol.ts";
import { complaintIn, remedyFor } from "../workspace/setup.ts";

const NAMED_TESTS = 3;

interface Diagnosis {
  cause: string;
  /** A line of configuration. */
  fix: string;
}

const DATABASES = [
  { name: "postgres", image: "postgres:17", port: 5432, more: ", env: { POSTGRES_HOST_AUTH_METHOD: trust }" },
  { name: "redis", image: "redis:8", port: 6379, more: "" },
  { name: "mysql", image: "mysql:8", port: 3306, more: ", env: { MYSQL_ALLOW_EMPTY_PASSWORD: yes }" },
  { name: "mongo", image: "mongo:8", port: 27_017, more: "" },
];

/** What is wrong with a check on the base, if anything, and the line that would most likely mend it. */
export function diagnose(
  run: Pick<CheckRun, "name" | "command" | "passed" | "timedOut" | "output" | "tests">,
  refused: RefusedHost[],
  services: Services = {},
): Diagnosis | undefined {
  const { output, tests } = run;
  const what = `The check "${run.name}" (${oneLine(run.command, 60)})`;
  const other = "test: <a command that passes on the base>";
  // A command that selects by the base commit rightly finds nothing to test on it.
  const isIdle = tests?.length === 0 && !run.command.includes("PULLWRIGHT_BASE_COMMIT");
  const failed = tests?.filter(({ status }) => status === "failed") ?? [];
  // As in the gate, a failed test counts even if the command swallows its exit code.
  if (run.passed && failed.length === 0) return isIdle ? { cause: `${what} ran no test.`, fix: other } : undefined;
  if (run.timedOut) {
    const last = oneLine(lastLines(output, 1), 120);
    const cause = `${what} timed out, ${last ? `after printing: ${last}` : "with no output"}.`;
    return { cause, fix: "gate: { timeoutMinutes: <more> }" };
  }
  const missing = DATABASES.filter(({ port }) => !Object.values(services).some((service) => service.port === port));
  const database = missing.find(({ port }) => /refused|connect/i.test(output) && output.match(`\\b${port}\\b`));
  if (database) {
    const { name, image, port, more } = database;
    const fix = `services: { ${name}: { image: "${image}", port: ${port}${more} } }`;
    return { cause: `${what} finds nothing on port ${port}.`, fix };
  }
  const names = failed.slice(0, NAMED_TESTS).map(({ id }) => oneLine(id, 80));
  const detail =
    failed.length > 0
      ? `${failed.length} of ${plural(tests?.length ?? 0, "test")}, such as ${names.join("; ")}`
      : complaintIn(output);
  if (failed.length > 0 && output.includes(`127.0.0.1:${PROXY_PORT}`)) {
    const command = JSON.stringify(`unset {HTTP,HTTPS,NO}_PROXY {http,https,no}_proxy; ${run.command}`);
    return { cause: `${what} fails on the base, and sees the sandbox's proxy: ${detail}.`, fix: `test: ${command}` };
  }
  const [host] = refused;
  const cause = `${what} fails on the base: ${detail}.${host ? ` It was refused ${host.host}.` : ""}`;
  const canCompare = failed.length > 0 && tests?.some(({ status }) => status === "passed");
  return {
    cause,
    fix: remedyFor(output) ?? host?.fix ?? (canCompare ? "gate: { allowPreexistingFailures: true }" : other),
  };
}
