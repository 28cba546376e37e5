import { isActive } from "../domain/outcome.ts";
import type { SearchHit } from "../domain/reports.ts";
import { oneLine, storable } from "../domain/text.ts";
import { textOfEvent, wordsOf } from "../domain/words.ts";
import type { Queryable } from "./database.ts";
import { listEvents } from "./events.ts";
import { JOB_COLUMNS, type Job } from "./jobs.ts";

/**
 * Words are indexed with the number of their job's block in front. An inverted index cannot give the newest matches
 * first, so a search asks one block after another and stops at a full page, however common the word is.
 */
export const BLOCK_SIZE = 4096;

/** A tsvector holds at most 1 MB. */
const MAX_WORD_BYTES = 900_000;
const EVENTS_AT_ONCE = 500;

/** Indexes the newest jobs of the backlog, and gives whether there may be more. A log is read once its job rests. */
export async function indexJobs(db: Queryable, limit: number): Promise<boolean> {
  const { rows } = await db.query<Job & { entries: string[] }>(
    `SELECT ${JOB_COLUMNS}, entries FROM (
       SELECT job_id, array_agg(id::text) AS entries
       FROM (SELECT * FROM pullwright.word_backlog ORDER BY id DESC LIMIT $1) AS newest GROUP BY job_id
     ) AS due JOIN pullwright.jobs ON id = job_id`,
    [limit],
  );
  for (const job of rows) {
    const { request, progress, trigger, reason, id, key } = job;
    const about = [id, key, request.repo, trigger.automation, progress.change?.branch, reason, request.task];
    const log = isActive(job.status) ? [] : await wordsOfLog(db, id);
    await db.query(
      `WITH done AS (DELETE FROM pullwright.word_backlog WHERE id = ANY($5::bigint[]))
       INSERT INTO pullwright.job_words AS known VALUES ($1, $2, array_to_tsvector($3), array_to_tsvector($4))
       ON CONFLICT (position) DO UPDATE SET seq = $2, task = excluded.task, log = excluded.log WHERE known.seq <= $2`,
      [job.position, job.lastSeq, inBlock(job, wordsOf(about.join(" "))), inBlock(job, log), job.entries],
    );
  }
  return rows.length > 0;
}

async function wordsOfLog(db: Queryable, jobId: string): Promise<string[]> {
  const words = new Set<string>();
  for (let seq = 0; ; ) {
    const events = await listEvents(db, jobId, seq, EVENTS_AT_ONCE);
    for (const word of wordsOf(events.map(textOfEvent).join("\n"))) words.add(word);
    if (events.length < EVENTS_AT_ONCE) return [...words];
    seq = events.at(-1)?.seq ?? seq;
  }
}

function inBlock({ position }: Job, words: string[]): string[] {
  const block = Math.floor(Number(position) / BLOCK_SIZE);
  let bytes = 0;
  return words
    .map((word) => `${block}_${word}`)
    .filter((word) => {
      bytes += Buffer.byteLength(word) + 4;
      return bytes <= MAX_WORD_BYTES;
    });
}

/** A tsquery with `#` where the block's number goes. Words hold only letters and digits, so they need no escaping. */
export function queryTemplate(search: string): string {
  // A single letter starts too many words.
  const terms = wordsOf(search).map((word) => `'#_${word}'${word.length > 1 ? ":*" : ""}`);
  return terms.join(" & ") || "'#'";
}

/** The event of a job that matches best, of the first few that hold the longest word. */
export async function findExcerpt(db: Queryable, jobId: string, search: string): Promise<SearchHit["event"]> {
  const words = wordsOf(search).sort((a, b) => b.length - a.length);
  const { rows } = await db.query<Parameters<typeof textOfEvent>[0]>(
    `SELECT seq, type, data FROM pullwright.events
     WHERE job_id = $1 AND type <> 'conversation.started' AND strpos(lower(data::text), $2) > 0 ORDER BY seq LIMIT 8`,
    [jobId, words[0] ?? ""],
  );
  const [best] = rows
    .map((event) => ({ event, text: textOfEvent(event) }))
    .map((each) => ({ ...each, found: words.filter((word) => each.text.toLowerCase().includes(word)) }))
    .sort((a, b) => b.found.length - a.found.length);
  if (!best?.found[0]) return null;
  const start = Math.max(0, best.text.toLowerCase().indexOf(best.found[0]) - 60);
  const excerpt = `${start > 0 ? "…" : ""}${oneLine(storable(best.text.slice(start, start + 400)), 200)}`;
  return { seq: best.event.seq, type: best.event.type, excerpt };
}
