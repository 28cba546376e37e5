// Reads from a large history, which is made of copies of one real job.
import pg from "pg";
import { BLOCK_SIZE } from "../../dist/store/search.js";
import { inTurn, percentile } from "../programs.mjs";
import { FIX } from "../samples.mjs";
import { figure } from "../table.mjs";

const JOBS = 1_000_000;
const EVENTS_EACH = 10;
const REQUESTS = 100;

/** Over 500 repositories and 90 days. One job in ten failed, and one in 10,000 has a given rare word. */
async function multiply(db, id) {
  await db.query(
    `INSERT INTO pullwright.jobs
       (id, request_hash, request, repo_key, trigger, status, outcome, reason, progress, last_seq, created_at, finished_at)
     SELECT 'j' || lpad(n::text, 11, '0'), request_hash, request, repo_key || n % 500, trigger,
       CASE WHEN n % 10 = 0 THEN 'failed' ELSE status END, CASE WHEN n % 10 = 0 THEN 'gate_failed' ELSE outcome END,
       reason, progress, ${EVENTS_EACH}, moment, moment
     FROM pullwright.jobs, generate_series(1, ${JOBS}) n,
       LATERAL (SELECT now() - interval '90 days' * (1 - n / ${JOBS}.0) AS moment) ended
     WHERE id = $1 ORDER BY n`,
    [id],
  );
  await db.query(
    `INSERT INTO pullwright.events
     SELECT copy.id, event.seq, event.type, event.version, copy.created_at, event.data
     FROM pullwright.jobs copy, (
       SELECT row_number() OVER (ORDER BY seq) AS seq, type, version, data FROM pullwright.events
       WHERE job_id = $1 AND type ~ '^(job.(started|planned|finished)|model.(prompt|reply)|tool|agent|change|sandbox)'
       ORDER BY events.seq LIMIT ${EVENTS_EACH}
     ) event WHERE copy.id <> $1`,
    [id],
  );
  const words = `(SELECT array_to_tsvector(array_agg(position / ${BLOCK_SIZE} || '_' || word))
    FROM unnest(string_to_array('fix the sum so that tests pass bash sed rare' || position % 10000 || 'x', ' ')) word)`;
  await db.query(`TRUNCATE pullwright.word_backlog, pullwright.job_words;
    INSERT INTO pullwright.job_words SELECT position, last_seq, ${words}, ${words} FROM pullwright.jobs`);
}

const PATHS = {
  list: (n) => `/v1/jobs${n % 2 ? "?status=failed" : ""}`,
  receipt: (n) => `/v1/jobs/j${String(1 + ((n * 7919) % JOBS)).padStart(11, "0")}`,
  overview: (n) => `/v1/overview?days=${[1, 7, 30, 90][n % 4]}`,
  search: (n) => `/v1/search?q=${["sum", `rare${n}x`, "absent"][n % 3]}`,
};

export const rows = {
  async history(lab) {
    const storage = await lab.storage();
    const server = await lab.start("serve", storage);
    const { receipt } = await lab.runJob(server, await lab.smallRepo(), [FIX]).finally(() => server.stop());
    const db = new pg.Client(storage.DATABASE_URL);
    await db.connect();
    const { client } = await lab.start("api", storage);
    try {
      await multiply(db, receipt.id);
      // Folds the new jobs into the sums, as the scheduler would have done along the way.
      await client.json("GET", "/v1/overview");
      await db.query("VACUUM ANALYZE");
    } finally {
      await db.end();
    }
    if ((await client.json("GET", "/v1/search?q=rare7x")).items.length === 0) throw new Error("A search found nothing");

    const figures = [];
    for (const [name, pathOf] of Object.entries(PATHS)) {
      const times = await inTurn(REQUESTS, async (n) => {
        const started = performance.now();
        await client.json("GET", pathOf(n));
        return performance.now() - started;
      });
      figures.push({ name, ms: percentile(times, 0.95) });
    }
    return {
      ours: figures.map(({ name, ms }) => `${name} ${figure(ms, "ms")}`).join("; "),
      isMet: figures.every(({ ms }) => ms < 100),
    };
  },
};
