import { oneLine, shellQuote, storable } from "../../domain/text.ts";
import type { ToolContext } from "./tool.ts";

/** The line that `Sandbox.exec` puts between the two ends of a long output. */
const GAP = /\n\[(\d+) bytes left out; search the whole output in (\/tmp\/output\/[\da-f]+)\]\n/;
/** Past this the ends are only a sample, and a smaller one tells as much. Each later step pays for it again. */
const HUGE_BYTES = 40_000;
const SAMPLE = { headChars: 1000, tailChars: 3000 };
const FAILURES_CHARS = 2500;
const LINE_CHARS = 200;
const LINES_AFTER = 8;
const SEARCH_TIMEOUT_MS = 10_000;

/** How test runners and compilers announce a failure, for `grep -E`. */
const FAILURE = [
  "^\\s*(not ok\\b|✖|✗|×|✕|●|E {3}|[0-9]+\\) )",
  "\\b(FAIL|FAILED|FAILURE|ERROR|FATAL|Traceback|panicked)\\b",
  "(Error|Exception|\\berror|\\bfatal|\\bpanic)(\\[\\w+\\]| \\[\\w+\\]| TS[0-9]+)?:",
].join("|");
/** A passing test may have "Error:" in its name. */
const PASSING = /^\s*(ok\b|✔|✓|√|PASS\b|# Subtest:|--- PASS|=== RUN)|\bPASSED\b|\.\.\. ok$/;

/** Adds to a clipped output the failures from its middle, which would otherwise cost the model a step to look up. */
export async function withFailures(output: string, { sandbox, signal }: ToolContext): Promise<string> {
  const gap = GAP.exec(output);
  if (!gap) return output;
  const [marker, omitted, path] = gap;
  const ends = [output.slice(0, gap.index), output.slice(gap.index + marker.length)] as const;
  const isHuge = Number(omitted) > HUGE_BYTES;
  const head = isHuge ? storable(ends[0].slice(0, SAMPLE.headChars)) : ends[0];
  const tail = isHuge ? storable(ends[1].slice(-SAMPLE.tailChars)) : ends[1];
  const leftOut = Number(omitted) + Buffer.byteLength(ends.join("")) - Buffer.byteLength(head + tail);

  const search = `LC_ALL=C grep -anE -A${LINES_AFTER} ${shellQuote(FAILURE)} ${path} | cut -b-1000 | head -c 2000000`;
  const found = await sandbox.capture(search, { signal, timeoutMs: SEARCH_TIMEOUT_MS }).catch(() => "");
  const failures = failuresIn(String(found), `${head}\n${tail}`);
  const excerpt = failures && `[Failures in that part, by line number:]\n${failures}\n[The output's end:]\n`;
  return `${head}\n[${leftOut} bytes left out; search the whole output in ${path}]\n${excerpt}${tail}`;
}

/** `found` is grep's numbered listing. Of failures that differ only in their numbers, the first stands for all. */
function failuresIn(found: string, shown: string): string {
  const seen = new Set<string>();
  let kept = "";
  let keepUntil = 0;
  for (const [, number, mark, text = ""] of found.matchAll(/^(\d+)([:-])(.*)$/gm)) {
    const kind = text.replace(/\d+/g, "");
    if (PASSING.test(text)) keepUntil = 0;
    else if (mark === ":" && !seen.has(kind) && !shown.includes(text)) {
      seen.add(kind);
      keepUntil = Number(number) + LINES_AFTER;
    }
    if (Number(number) > keepUntil || !text.trim()) continue;
    const line = `${number}: ${oneLine(text, LINE_CHARS)}\n`;
    if (kept.length + line.length > FAILURES_CHARS) return `${kept}…`;
    kept += line;
  }
  return kept.trimEnd();
}
