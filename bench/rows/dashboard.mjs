// The dashboard in Chromium on large jobs, which are a small real job with its log, tests or patch multiplied.
// The memory is the page's heap.
import pg from "pg";
import { saveTestResults } from "../../src/store/gate.ts";
import { getJob } from "../../src/store/jobs.ts";
import { launchBrowser, signedIn } from "../../test/support/browser.ts";
import { msOf } from "../gauges.mjs";
import { atBothSizes } from "../growth.mjs";
import { TOKEN } from "../lab.mjs";
import { FIX } from "../samples.mjs";

const FULL = { events: 10_000, tests: 20_000, files: 5000, automations: 5000 };
const FRAMES = 60;
const COMMAND = "seq -f 'Line %g of a command, with nothing wrong' 40";

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const exact = (count) => count.toLocaleString("en");

function addedFile(n) {
  const lines = times(20, (line) => `+export const value${line} = compute(${n}, "${line}");\n`).join("");
  return `diff --git a/f${n}.js b/f${n}.js\nnew file mode 100644\n--- /dev/null\n+++ b/f${n}.js\n@@ -0,0 +1,20 @@\n${lines}`;
}

async function enlarge(db, id, { events, tests, files }) {
  const job = await getJob(db, id);
  const { commit, checks } = job.progress.gate;
  const results = times(tests, (n) => ({
    id: `t${n}`,
    name: `handles case ${n}`,
    status: "passed",
    class: "unchanged",
  }));
  checks[0].tests = { passed: tests, failed: 0, skipped: 0, classes: { unchanged: tests }, notable: [] };
  await saveTestResults(db, job, commit, [{ check: checks[0].name, tests: results }]);
  await db.query("UPDATE pullwright.commits SET patch = $2 WHERE job_id = $1", [
    id,
    Buffer.from(times(files, addedFile).join("")),
  ]);
  await db.query(
    `WITH job AS (UPDATE pullwright.jobs SET last_seq = $3, progress = $4 WHERE id = $1),
     step AS (
       SELECT row_number() OVER (ORDER BY seq) - 1 AS turn, type, version, time, data FROM pullwright.events
       WHERE job_id = $1 AND type IN ('model.reply', 'tool.call', 'tool.result') ORDER BY seq LIMIT 3
     )
     INSERT INTO pullwright.events SELECT $1, seq, type, version, time, data
     FROM generate_series($2::int + 1, $3) seq JOIN step ON turn = (seq - $2 - 1) % 3`,
    [id, job.lastSeq, events, job.progress],
  );
}

async function measure(lab, browser, share) {
  const size = Object.fromEntries(Object.entries(FULL).map(([name, count]) => [name, count * share]));
  const [repo, storage] = [await lab.smallRepo(), await lab.storage()];
  const scheduled = (n) => [
    `deps-${n}`,
    { repos: [repo], task: "Update.", on: { schedule: { cron: `${n % 60} 3 29 2 *` } } },
  ];
  const server = await lab.start("serve", storage, {
    config: { automations: Object.fromEntries(times(size.automations, scheduled)) },
  });
  const { id } = (await lab.runJob(server, repo, [COMMAND, FIX])).receipt;
  const db = new pg.Client(storage.DATABASE_URL);
  await db.connect();
  await enlarge(db, id, size).finally(() => db.end());

  const { page, visit, faults } = await signedIn(browser, server.url, TOKEN, "/jobs");
  const see = (text) => page.getByText(text).first().waitFor();
  const figures = { ms: {}, mb: 0 };
  const time = async (name, act, text, parts = 1) => {
    figures.ms[name] = (await msOf(() => act().then(() => text && see(text)))) / parts;
    figures.mb = Math.max(figures.mb, (await page.evaluate("performance.memory.usedJSHeapSize")) / 1e6);
  };
  const scroll = `(async () => { for (let n = 0; n < ${FRAMES}; n++) await new Promise(requestAnimationFrame, scrollBy(0, 100)); })()`;
  await time("trajectory", () => visit(`/jobs/${id}/trajectory`), `${exact(size.events)} events`);
  await time("a frame of scrolling", () => page.evaluate(scroll), undefined, FRAMES);
  await time("search in it", () => page.getByRole("searchbox").fill("absent"), "No event matches");
  await time("automations", () => visit("/automations"), "deps-0");
  await time("receipt with patch", () => visit(`/jobs/${id}`), `more, of ${exact(size.files)}`);
  await page.locator(".fold > summary").first().click();
  await time("all tests", () => page.getByText(`Show all ${exact(size.tests)} tests`).click(), "handles case 0");
  await Promise.all([page.close(), server.stop()]);
  if (faults.length > 0) throw new Error(faults.join("; "));
  return figures;
}

export const rows = {
  async dashboard(lab) {
    const browser = await launchBrowser("--enable-precise-memory-info");
    lab.own({ stop: () => browser.close() });
    return atBothSizes(1, (share) => measure(lab, browser, share));
  },
};
