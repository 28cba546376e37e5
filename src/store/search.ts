import type { JobEvent } from "../domain/events.ts";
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
    const isGrowing = isActive(job.status);
    const log = isGrowing ? [] : await wordsOfLog(db, job);
    await db.query(
      `WITH done AS (DELETE FROM pullwright.word_backlog WHERE id = ANY($5::bigint[])),
       grown AS (DELETE FROM pullwright.growing_words WHERE position = $1 AND NOT $6)
       INSERT INTO pullwright.job_words AS known VALUES ($1, $2, array_to_tsvector($3), array_to_tsvector($4))
       ON CONFLICT (position) DO UPDATE SET seq = $2, task = excluded.task, log = excluded.log WHERE known.seq <= $2`,
      [job.position, job.lastSeq, inBlock(job, wordsOf(about.join(" "))), inBlock(job, log), job.entries, isGrowing],
    );
  }
  return rows.length > 0;
}

type Logged = Pick<Job, "id" | "position" | "lastSeq">;

/** Reads on in the logs of unfinished jobs that have `minEvents` or more unread. No worker waits for this. */
export async function indexGrowingLogs(db: Queryable, minEvents: number): Promise<void> {
  const { rows } = await db.query<Logged & { seq: number }>(
    `SELECT id, position, last_seq AS "lastSeq", coalesce(seq, 0) AS seq
     FROM pullwright.jobs LEFT JOIN pullwright.growing_words USING (position)
     WHERE status IN ('queued', 'running') AND last_seq > 0 AND last_seq - coalesce(seq, 0) >= $1`,
    [minEvents],
  );
  for (const job of rows) {
    await db.query(
      `INSERT INTO pullwright.growing_words AS known
       SELECT position, $2, array_to_tsvector($3) FROM pullwright.jobs WHERE position = $1 AND status IN ('queued', 'running')
       ON CONFLICT (position) DO UPDATE SET seq = greatest(known.seq, $2), log = CASE
         WHEN octet_length(known.log::text || excluded.log::text) > ${MAX_WORD_BYTES} THEN known.log
         ELSE known.log || excluded.log END`,
      [job.position, job.lastSeq, inBlock(job, await wordsOfLog(db, job, job.seq))],
    );
  }
}

async function wordsOfLog(db: Queryable, { id }: Logged, afterSeq = 0): Promise<string[]> {
  const words = new Set<string>();
  for (let seq = afterSeq; ;) {
    const events = await listEvents(db, id, seq, EVENTS_AT_ONCE);
    for (const word of wordsOf(events.map(textOfEvent).join("\n"))) words.add(word);
    if (events.length < EVENTS_AT_ONCE) return [...words];
    seq = events.at(-1)?.seq ?? seq;
  }
}

function inBlock({ position }: Logged, words: string[]): string[] {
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
  // Only the last may be unfinished: the index can skip through a common word's jobs, but not through a prefix's.
  const terms = wordsOf(search).map(
    (word, index, { length }) => `'#_${word}'${index === length - 1 && word.length > 1 ? ":*" : ""}`,
  );
  return terms.join(" & ") || "'#'";
}

/** For each job the event that matches best, of the first few that hold the longest word. */
export async function findExcerpts(db: Queryable, jobIds: string[], search: string): Promise<SearchHit["event"][]> {
  const words = wordsOf(search).sort((a, b) => b.length - a.length);
  const { rows } = await db.query<JobEvent & { jobId: string }>(
    `SELECT id AS "jobId", found.* FROM unnest($1::text[]) AS id, LATERAL (
       SELECT seq, type, data FROM pullwright.events
       WHERE job_id = id AND type <> 'conversation.started' AND strpos(lower(data::text), $2) > 0 ORDER BY seq LIMIT 8
     ) AS found`,
    [jobIds, words[0] ?? ""],
  );
  return jobIds.map((id) =>
    excerptOf(
      rows.filter(({ jobId }) => jobId === id),
      words,
    ),
  );
}

function excerptOf(events: JobEvent[], words: string[]): SearchHit["event"] {
  const [best] = events
    .map((event) => ({ event, text: textOfEvent(event) }))
    .map((each) => ({ ...each, found: words.filter((word) => each.text.toLowerCase().includes(word)) }))
    .sort((a, b) => b.found.length - a.found.length);
  if (!best?.found[0]) return null;
  const at = best.text.toLowerCase().indexOf(best.found[0]);
  const lead = Math.max(0, at - 50);
  const start = lead === 0 ? 0 : lead + 1 + best.text.slice(lead, at).search(/\s/);
  const excerpt = `${start > 0 ? "…" : ""}${oneLine(storable(best.text.slice(start, start + 400)), 200)}`;
  return { seq: best.event.seq, type: best.event.type, excerpt };
}
