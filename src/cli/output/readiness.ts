import { formatDuration, lastLines, oneLine, printable } from "../../domain/text.ts";
import { describeToolchains } from "../../domain/toolchain.ts";
import type { Readiness } from "../../worker/readiness.ts";
import { columns, paint } from "./print.ts";

const OUTPUT_LINES = 20;

export function formatReadiness(items: Readiness[], stream: NodeJS.WriteStream): string {
  const [header = [], ...rows] = columns([
    ["REPO", "RESULT", "PASSED", "TIME", "TOOLCHAINS", "CHECKS"],
    ...items.map(({ repo, ready, stage, checks, toolchains, ms }) => [
      repo,
      ready ? "ready" : `${stage} failed`,
      String(checks.reduce((sum, { testsPassed }) => sum + (testsPassed ?? 0), 0) || "-"),
      formatDuration(ms),
      describeToolchains(toolchains.filter(({ version }) => version)) || "-",
      oneLine(checks.map(({ command }) => command).join(", "), 60) || "-",
    ]),
  ]);
  const table = rows.map(([repo, result = "", ...rest], index) =>
    [repo, paint(stream, items[index]?.ready ? "green" : "red", result), ...rest].join("  "),
  );
  const unapplied = items.flatMap(({ repo, toolchains }) => {
    const pins = toolchains.filter(({ version }) => !version);
    return pins.length > 0 ? `${repo}: ${oneLine(describeToolchains(pins), 400)}` : [];
  });
  const unready = items.filter(({ ready }) => !ready);
  const problems = unready.map(({ repo, cause, fix, output }) => {
    const tail = items.length === 1 && output ? [paint(stream, "dim", printable(lastLines(output, OUTPUT_LINES)))] : [];
    return ["", ...tail, `${repo}: ${oneLine(cause ?? "", 800)}`, ...(fix ? [`  fix: ${printable(fix)}`] : [])].join(
      "\n",
    );
  });
  const advice = unready.some(({ fix }) => fix)
    ? " A fix goes under the repository's name in the config's \"repos\"."
    : "";
  const total = `\n${items.length - unready.length} of ${items.length} ready.${advice}`;
  return [paint(stream, "dim", header.join("  ")), ...table, ...unapplied, ...problems, total].join("\n");
}
