import { afterAll, beforeAll, expect, test } from "vitest";
import { csvLine } from "../../src/api/csv.ts";
import { Client, OperatorClient } from "../../src/client/client.ts";
import { ForgesClient } from "../../src/client/forges.ts";
import { startApp } from "../support/app.ts";
import { TOKEN } from "../support/deployment.ts";
import { FIX } from "../support/repos.ts";
import { sql } from "../support/scratch.ts";
import { bash, say } from "../support/scripted-model.ts";

const ROLES = ["read", "submit", "approve", "admin"];
/** Written apart from the server's own table, so that loosening a route takes two edits. The rest are an admin's. */
const NEEDS = {
  read: /^GET \/(metrics|v1\/(session|overview|repos|search|jobs|automations|schedule-preview|budget|deliveries|pull-requests))|^DELETE \/v1\/session|\/mcp$/,
  submit: /^POST \/v1\/(jobs(\/\{id\}\/(cancel|retry|fork|verify|replay))?|automations\/\{name\}\/(run|retry))$/,
  approve: /^POST \/v1\/(jobs\/\{id\}\/(approve|reject)|automations\/\{name\}\/(pause|resume|approve))$/,
};
const PUBLIC = /^GET \/(healthz|readyz)$|^POST \/v1\/(session$|webhooks\/|hooks\/)/;
/** These answer any repository's token, and must then tell nothing of another. */
const NARROWED =
  /\/mcp$|\/v1\/(session|overview|repos|search|jobs\.csv|schedule-preview)$|^GET \/v1\/(jobs|automations)$/;
const JOB = { repo: "acme/api", task: "Mend the zebra.", steps: [{ run: "true" }], dryRun: true };

let app, admin, job;
const tokens = {};

const send = (token, method, path, body = undefined, headers = {}) =>
  fetch(`${app.url}${path}`, {
    method,
    body: JSON.stringify(body),
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }), ...headers },
  });
const signIn = (token, headers = {}) =>
  send(null, "POST", "/v1/session", { token }, { "x-pullwright-client": "1", ...headers });
const as = (name) => new Client({ url: app.url, token: tokens[name] });

beforeAll(async () => {
  const forges = { forge: { url: "http://127.0.0.1:1", tokenEnv: "FORGE_TOKEN" } };
  const automations = { zebra: { repos: ["acme/api"], task: "Mend the zebra.", steps: JOB.steps } };
  const config = {
    forges,
    automations,
    repos: { "acme/held": { test: "make" } },
    server: { trustedProxies: ["127.0.0.1"] },
  };
  app = await startApp({ storage: "postgres", config, env: { FORGE_TOKEN: "forge-token-0123456789" } });
  admin = new OperatorClient(app.client);
  for (const role of ROLES) tokens[role] = (await admin.createToken({ name: `${role}-all`, role })).token;
  tokens.other = (await admin.createToken({ name: "other", role: "admin", repos: ["other/*"] })).token;
  tokens.acme = (await admin.createToken({ name: "acme", role: "read", repos: ["acme/*"] })).token;
  // No forge answers there, so it soon fails.
  job = await app.settled((await app.client.submit(JOB)).id);
});
afterAll(() => app.stop());

test("every route in the OpenAPI document refuses no token, a weak role and another repository's token", async () => {
  const { paths } = await (await fetch(`${app.url}/openapi.json`)).json();
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => [method.toUpperCase(), path, operation]),
  );
  expect(routes.length).toBeGreaterThan(40);
  const bodies = {
    "POST /v1/jobs": JOB,
    "POST /v1/tokens": { name: "new", role: "admin" },
    "PUT /v1/automations/{name}": { repos: ["acme/api"], task: "Anything." },
    "POST /v1/jobs/{id}/fork": { at: 1 },
  };
  for (const [method, template, operation] of routes) {
    const route = `${method} ${template}`;
    expect.soft(operation.security?.length === 0, route).toBe(PUBLIC.test(route));
    if (PUBLIC.test(route)) continue;
    const query = { "/v1/search": "?q=failed", "/v1/schedule-preview": "?every=1h" }[template] ?? "";
    const path =
      template
        .replace("{id}", job.id)
        .replace("{name}", "zebra")
        .replace(/\{\w+\}/, "a".repeat(64)) + query;
    const ask = (token) => send(token, method, path, bodies[route]);
    const role = ROLES.find((each) => NEEDS[each]?.test(route)) ?? "admin";
    expect.soft(operation["x-role"], route).toBe(role);
    for (const token of [null, "pw_wrong"]) expect.soft((await ask(token)).status, route).toBe(401);
    for (const weak of ROLES.slice(0, ROLES.indexOf(role)))
      expect.soft((await ask(tokens[weak])).status, `${route} as ${weak}`).toBe(403);
    const answer = await ask(tokens.other);
    if (NARROWED.test(route)) expect.soft(await answer.text(), route).not.toMatch(/acme|zebra/);
    else expect.soft(answer.status, `${route} for another repository`).toBe(403);
  }
});

test("a token sees the repositories that it reaches", async () => {
  const reports = new OperatorClient(as("acme"));
  expect((await as("acme").jobs({ q: "zeb" })).items).toMatchObject([{ id: job.id }]);
  expect((await reports.search({ q: "failed" })).items).toMatchObject([{ job: { id: job.id } }]);
  expect((await reports.overview()).failed).toMatchObject({ count: 1, items: [{ id: job.id }] });
  expect((await reports.repos()).items).toEqual(["acme/api"]);
  expect((await as("acme").json("GET", "/v1/automations")).items).toMatchObject([{ name: "zebra" }]);
  expect((await new OperatorClient(as("other")).overview()).total.failed).toBe(0);
});

test.each([
  [{ repo: "/srv/code" }, "admin"],
  [{ repo: "file:///srv/code" }, "admin"],
  [{ repo: "http://127.0.0.1:2/acme/api.git" }, "admin"],
  [{ sandbox: { allowHosts: ["example.test"] } }, "admin"],
  [{ sandbox: { image: "example.test/image" } }, "admin"],
  [{ agent: { preset: "own" } }, "admin"],
  [{ pullRequest: { labels: ["automerge"] } }, "approve"],
  [{ approval: "when-flagged" }, "approve"],
  [{ gate: { allowTestChanges: true } }, "approve"],
  [{ repo: "acme/held", test: "true" }, "approve"],
])("%j needs the role %s, in a new job and in a retry", async ({ repo, ...fields }, role) => {
  const refusal = { status: 403, message: expect.stringContaining(`needs the role ${role}`) };
  await expect(as("submit").submit({ ...JOB, repo: repo ?? JOB.repo, ...fields })).rejects.toMatchObject(refusal);
  if (!repo) await expect(as("submit").retry(job.id, fields)).rejects.toMatchObject(refusal);
});

test("a submitter may set ordinary fields, but not take a trigger's key or redirect an admin's job", async () => {
  const { trigger } = await as("submit").submit({ ...JOB, test: "make", approval: "always" });
  expect(trigger.by).toBe("submit-all");
  await expect(as("submit").submit(JOB, "schedule:zebra:any")).rejects.toMatchObject({ status: 403 });
  const { id } = await app.client.submit({ ...JOB, sandbox: { allowHosts: ["example.test"] } });
  await expect(as("submit").retry(id, { steps: [{ run: "id" }] })).rejects.toThrow("sandbox.allowHosts");
});

test("a session is an HttpOnly cookie that no other site can use, and it ends with its token", async () => {
  const { token } = await admin.createToken({ name: "visitor", role: "approve" });
  const header = (await signIn(token)).headers.get("set-cookie");
  expect(header).toMatch(/HttpOnly; SameSite=Strict/);
  expect(header).not.toContain(token);
  const cookie = header.split(";")[0];
  const approve = async (headers) =>
    (await send(null, "POST", `/v1/jobs/${job.id}/approve`, {}, { cookie, ...headers })).status;
  expect(await approve({})).toBe(403);
  expect(await approve({ "x-pullwright-client": "1", "sec-fetch-site": "same-site" })).toBe(403);
  expect(await approve({ "x-pullwright-client": "1" })).toBe(409);
  await admin.revokeToken("visitor");
  expect(await approve({ "x-pullwright-client": "1" })).toBe(401);

  const record = (await admin.audit({ limit: 4 })).items.reverse();
  expect(record.map(({ actor, action, target, status }) => [actor, action, target, status])).toEqual([
    ["admin", "POST /v1/tokens", "visitor", 201],
    ["visitor", "POST /v1/session", null, 200],
    ["visitor", "POST /v1/jobs/:id/approve", job.id, 409],
    ["admin", "DELETE /v1/tokens/:name", "visitor", 200],
  ]);
});

test("an expired token is refused, and the store holds no secret", async () => {
  const { token } = await admin.createToken({ name: "brief", role: "read", expiresInDays: 1e-12 });
  expect((await send(token, "GET", "/v1/jobs")).status).toBe(401);
  const backup = (await send(TOKEN, "GET", "/v1/backup")).body.pipeThrough(new DecompressionStream("gzip"));
  const stored = await new Response(backup).text();
  expect(stored).toContain("brief");
  for (const secret of [token, TOKEN, ...Object.values(tokens)]) expect(stored).not.toContain(secret);
});

test("failed sign-ins are limited by address", async () => {
  const from = { "x-forwarded-for": "192.0.2.7" };
  const tries = await Promise.all(Array.from({ length: 14 }, () => signIn("wrong", from)));
  expect(tries.filter(({ status }) => status === 401)).toHaveLength(10);
  expect((await signIn(TOKEN, from)).status).toBe(429);
  expect((await signIn(TOKEN, { "x-forwarded-for": "192.0.2.8" })).status).toBe(200);
});

test("settings say whether a credential resolves, and never what it is", async () => {
  await expect.poll(async () => (await admin.settings()).forges[0].credentials[0].resolves).toBe(true);
  const settings = await admin.settings();
  expect(settings.providers.find(({ name }) => name === "openai").credentials).toMatchObject([{ resolves: false }]);
  expect(JSON.stringify(settings)).not.toContain("0123456789");
});

test("sums, metrics and search follow a job through a retry", async () => {
  const { id } = await app.run([bash("printf '\\033[31m\\033[Kquok''ka\\033[0m Ünïcode 日本語'"), say("Done.")], {
    gate: { repairRounds: 0 },
  });
  for (const q of ["quokka", "QUOKKA ünï", "本語"])
    expect((await admin.search({ q })).items, q).toMatchObject([{ job: { id }, event: { seq: expect.any(Number) } }]);
  expect((await admin.search({ q: "quokka wombat ' & !" })).items).toEqual([]);
  await app.client.retry(id, { model: app.model.script([bash(FIX), say("Fixed.")]).model, gate: { repairRounds: 1 } });
  expect((await app.settled(id)).outcome).toBe("branch_pushed");

  await expect.poll(async () => (await admin.overview()).running.count).toBe(0);
  const failed = (await app.client.jobs({ status: "failed" })).items.length;
  expect((await admin.overview({ days: 1 })).total).toMatchObject({ succeeded: 1, failed, unpriced: 1 });
  const metrics = await (await send(tokens.read, "GET", "/metrics")).text();
  expect(metrics).toContain('pullwright_job_endings_total{status="failed",outcome="gate_failed"} 1\n');
  expect(metrics).toContain('pullwright_job_endings_total{status="succeeded",outcome="branch_pushed"} 1\n');
  expect(metrics).toContain("pullwright_workers 1\n");
});

test("a running job is found by what it has logged so far, and still once it has ended", async () => {
  let release;
  const later = new Promise((resolve) => {
    release = () => resolve(bash("echo num''bat"));
  });
  const { id, requests } = await app.submit([bash("echo bil''by"), later, new Promise(() => {})]);
  const found = async (q, client = admin) => (await client.search({ q })).items.map(({ job }) => [job.id, job.status]);
  await app.reached(id, "tool.result");
  expect([await found("bilby"), await found("numbat")]).toEqual([[[id, "running"]], []]);
  release();
  await expect.poll(() => requests.length).toBe(3);
  await expect.poll(() => found("bilby numb")).toEqual([[id, "running"]]);
  expect(await found("bilby", new OperatorClient(as("other")))).toEqual([]);
  await app.client.decide(id, "cancel");
  await app.settled(id);
  expect(await found("numbat bilby")).toEqual([[id, "cancelled"]]);
});

test("merge figures are the same on the overview and by repository or automation, and follow a merge", async () => {
  const progress = (state) => ({ timings: {}, usage: { costUsd: 3 }, pullRequest: { state } });
  const run = (text, ...values) => sql(app.env.DATABASE_URL, text, values);
  for (const [id, state, automation, days] of [
    ["m1", "open", "tidy", 0],
    ["m2", "closed", "tidy", 0],
    ["m3", "merged", undefined, 0],
    ["m4", "merged", "tidy", 40],
  ]) {
    await run(
      `INSERT INTO pullwright.jobs (id, request_hash, request, repo_key, trigger, progress, status, outcome, finished_at)
       VALUES ($1, '', '{}', 'http://127.0.0.1:1/merging/api', $2, $3, 'succeeded', 'pr_opened', now() - make_interval(days => $4))`,
      ...[id, { automation }, progress(state), days],
    );
  }
  await run("UPDATE pullwright.jobs SET progress = $1 WHERE id = 'm1'", progress("merged"));
  const { token } = await admin.createToken({ name: "merging", role: "read", repos: ["merging/*"] });
  const stats = (filter) => new ForgesClient(app.client).mergeStats(filter);
  const month = { open: 0, merged: 2, closed: 1, mergeRate: 2 / 3, costUsd: 9, costPerMergedUsd: 4.5 };
  expect(await stats({ repo: "merging/api", days: 30 })).toEqual(month);
  for (const days of [1, 7, 30]) {
    const { pullRequests } = await new OperatorClient(new Client({ url: app.url, token })).overview({
      days,
      utcOffsetHours: 2,
    });
    expect(pullRequests).toEqual(month);
  }
  expect(await stats({ automation: "tidy" })).toEqual(month);
  expect(await stats({ automation: "tidy", repo: "merging/api", days: 30 })).toMatchObject({ merged: 1, costUsd: 6 });
});

test("a spreadsheet takes no cell for a formula", async () => {
  expect(csvLine({ ...job, task: '=SUM(1)";@A1\n -2', reason: "+1" })).toContain(`,"'+1","'=SUM(1)"";'@A1\n' -2"\r\n`);
  const rows = (await (await send(tokens.acme, "GET", "/v1/jobs.csv?status=failed")).text()).split("\r\n");
  expect(rows[0]).toMatch(/^id,createdAt/);
  expect(rows.at(-2)).toContain(job.id);
});

test("search pages through many blocks of the index, newest first, with or without a filter", async () => {
  await sql(
    app.env.DATABASE_URL,
    `INSERT INTO pullwright.jobs (id, position, request_hash, request, repo_key, trigger, progress, status, outcome)
     OVERRIDING SYSTEM VALUE
     SELECT 'many' || n, 100 * n, '', json_build_object('repo', 'acme/api', 'task', 'Feed the llama'), repo_key, trigger,
       progress, CASE WHEN n % 30 = 0 THEN 'cancelled' ELSE status END, CASE WHEN n % 30 = 0 THEN 'cancelled' ELSE outcome END
     FROM pullwright.jobs, generate_series(1, 90) n WHERE id = $1`,
    [job.id],
  );
  const find = async (filter) => {
    const ids = [];
    for (let cursor; cursor !== null;) {
      const page = await app.client.jobs({ q: "llama", limit: 25, cursor, ...filter });
      ids.push(...page.items.map(({ id }) => id));
      cursor = page.nextCursor;
    }
    return ids;
  };
  await expect.poll(find, { interval: 300 }).toEqual(Array.from({ length: 90 }, (_, index) => `many${90 - index}`));
  expect(await find({ status: "cancelled", repo: "acme/api" })).toEqual(["many90", "many60", "many30"]);
});

test("a stream ends when its token is revoked", async () => {
  const { token } = await admin.createToken({ name: "watcher", role: "read" });
  const { id } = await app.submit([new Promise(() => {})]);
  const stream = await send(token, "GET", `/v1/jobs/${id}/events`, undefined, { accept: "text/event-stream" });
  await admin.revokeToken("watcher");
  await expect(stream.text()).rejects.toThrow("terminated");
  await app.client.decide(id, "cancel");
});
