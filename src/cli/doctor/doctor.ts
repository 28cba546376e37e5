import { messageOf } from "../../domain/errors.ts";
import { modelNamesOf } from "../../domain/provider.ts";
import { oneLine, plural, printable } from "../../domain/text.ts";
import { Forges } from "../../forge/forges.ts";
import { resolveEndpoint } from "../../runtime/providers/endpoint.ts";
import { operatorSkills } from "../../runtime/skills.ts";
import { EXIT } from "../exit.ts";
import { absoluteRepo } from "../job-request.ts";
import type { JsonOption } from "../options.ts";
import { columns, paint, print } from "../output/print.ts";
import { loadConfig, redactorFor } from "../service/load-config.ts";
import { honourProxy } from "../service/start.ts";
import { type Finding, ok, problem } from "./finding.ts";
import { examineForge, examineRepo } from "./forge.ts";
import { examineDatabase, examineQueue, examineSandbox, examineServer } from "./machinery.ts";
import { examineModel } from "./model.ts";
import { type Setting, settingsInForce } from "./origins.ts";

const TIMEOUT_MS = 20 * 60_000;

type Examination = [area: string, examine: () => Promise<string | Finding[]>];

/** Every examination runs, whatever the others find. Exits 1 if any finds a problem. */
export async function doctor(
  repo: string | undefined,
  options: JsonOption & { model?: string; storage?: boolean },
): Promise<void> {
  const { env } = process;
  const config = await loadConfig();
  const redactor = redactorFor(config);
  const forges = new Forges(config.forges, env, redactor);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  await honourProxy();

  const examinations: Examination[] = options.storage
    ? [
        ["database", () => examineDatabase(env.DATABASE_URL)],
        ["queue", () => examineQueue(env.REDIS_URL)],
      ]
    : [["storage", examineServer]];
  examinations.push(["sandbox", () => examineSandbox(config, signal)]);
  if (config.skills.length > 0)
    examinations.push(["skills", async () => `${plural((await operatorSkills(config.skills)).length, "skill")}.`]);
  for (const [name, entry] of Object.entries(config.forges))
    examinations.push([name, () => examineForge(name, entry, forges)]);
  if (repo) examinations.push([repo, () => examineRepo(absoluteRepo(repo, "."), config, forges, signal)]);
  for (const name of modelNamesOf(options.model ?? config.defaults.model ?? config.model))
    examinations.push([name ?? "model", async () => examineModel(resolveEndpoint(name, config, env), signal)]);

  const findings: Finding[] = [];
  for (const [area, examine] of examinations) {
    process.stderr.write(`Checking ${printable(area)}\n`);
    const found = await examine().catch((error) => [problem(area, messageOf(error))]);
    findings.push(...(typeof found === "string" ? [ok(area, found)] : found));
  }
  const report = redactor.value({ settings: await settingsInForce(config, env), findings });
  print(options, report, (stream) => format(report.settings, report.findings, stream));
  process.exitCode = findings.some(({ status }) => status === "problem") ? EXIT.failed : EXIT.ok;
}

function format(settings: Setting[], findings: Finding[], stream: NodeJS.WriteStream): string {
  const rows = columns(settings.map(({ key, value, origin }) => [key, oneLine(JSON.stringify(value), 50), origin]));
  const results = findings.map(({ area, status, text, lines }) => {
    const mark = status === "ok" ? paint(stream, "green", "✓") : paint(stream, "red", "✗");
    return `${mark} ${printable(`${area}: ${text}${lines ? `\n\n${lines}` : ""}`)}`;
  });
  return ["In force", ...rows.map((row) => `  ${printable(row.join("  "))}`), "", ...results].join("\n");
}
