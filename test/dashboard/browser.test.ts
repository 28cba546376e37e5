import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { OperatorClient } from "../../src/client/client.ts";
import { makeRepo, startApp } from "../support/app.ts";
import { launchBrowser, seriousViolations, signedIn } from "../support/browser.ts";
import { TOKEN } from "../support/deployment.ts";
import { BUGGY, branchesOf, FIX, initRepo } from "../support/repos.ts";
import { scratchFolder, sql } from "../support/scratch.ts";
import { bash, say } from "../support/scripted-model.ts";
import { startNginx } from "./nginx.ts";

const hostile = (field) => `<img src=x onerror=alert(1)><b id=owned>${field}`;

let app, browser, nginx, page, faults, visit;
const see = (text, on = page) => on.getByText(text).filter({ visible: true }).first().waitFor();
const press = (name) => page.getByRole("button", { name, exact: true }).click();

beforeAll(async () => {
  [app, browser] = await Promise.all([
    startApp({ storage: "postgres", config: { publicUrl: "http://pullwright.test/kept" } }),
    launchBrowser(),
  ]);
  nginx = await startNginx(`
    location /tools/stripped/ { proxy_pass ${app.url}/; }
    location /kept/ { proxy_pass ${app.url}; proxy_set_header Host $http_host; }`);
  ({ page, faults, visit } = await signedIn(browser, app.url, TOKEN));
});
afterAll(() => Promise.all([browser.close(), nginx.stop(), app.stop()]));

test("sign-in refuses a wrong token, keeps the right one from scripts, and ends at sign-out", async () => {
  await see("Nothing ran in this span");
  expect(await page.evaluate("document.cookie + JSON.stringify([localStorage, sessionStorage])")).toBe("[{},{}]");
  await press("Sign out");
  await page.getByLabel("Token").fill("wrong");
  await press("Sign in");
  await see("This token is not valid");
  expect(await seriousViolations(page)).toEqual([]);
  await page.getByLabel("Token").fill(TOKEN);
  await press("Sign in");
  await see("Nothing ran in this span");
});

test("a job from the form is watched live, held, and approved", async () => {
  let release;
  const second = new Promise((resolve) => {
    release = () => resolve(bash(FIX));
  });
  const { model } = app.model.script([
    bash("printf '\\033[01;31m\\033[Kscar''let\\033[0m'"),
    second,
    say("All is well."),
  ]);
  const repo = makeRepo();
  await page.getByRole("link", { name: "New job" }).click();
  for (const [name, value] of Object.entries({ Repository: repo, Task: "Mend the sum", Model: model }))
    await page.getByLabel(name, { exact: true }).fill(value);
  await page.getByLabel("Wait for approval").check();
  await press("Submit job");
  await page.locator(".ansi-red", { hasText: "scarlet" }).waitFor();
  expect(await page.locator(".verdict strong").textContent()).toBe("Running");
  release();
  await press("Approve");
  expect(branchesOf(repo)).toEqual(["main"]);
  await press("Approve and publish");
  await page.locator(".verdict", { hasText: "Branch pushed" }).waitFor();
  expect(branchesOf(repo)).toHaveLength(2);
  await page.getByRole("searchbox").fill("scarl");
  await page.locator(".terminal .ansi-red mark", { hasText: "scarl" }).waitFor();
  await page.getByRole("link", { name: "Receipt" }).click();
  await see("Approved by admin");
  expect(await page.locator(".diff-code-insert").textContent()).toBe("echo $(($1 + $2))");
  expect(faults).toEqual([]);
});

test("a job is forked with an instruction, and the fork is rejected and retried", async () => {
  const { id, requests } = await app.run([bash(FIX), say("Fixed.")], { approval: "always" });
  await visit(`/jobs/${id}`);
  await page.getByRole("heading", { name: "Fix the sum." }).waitFor();
  await press("Fork");
  await page.getByLabel("Instruction").fill("Think again.");
  await press("Start the fork");
  await page.waitForURL(/trajectory/);
  for (const name of ["Reject", "Reject change"]) await press(name);
  await page.locator(".verdict", { hasText: "Rejected" }).waitFor();
  for (const name of ["Retry", "Retry job"]) await press(name);
  await page.locator(".verdict", { hasText: "Awaiting approval" }).waitFor();
  expect(JSON.stringify(requests.at(-1).messages)).toContain("Think again.");
  expect(page.url()).not.toContain(id);
});

test("a failure that the base has too is waived from the page, and a change of many files is searched", async () => {
  const { id } = await app.run([bash("for n in $(seq 60); do echo $n >file$n.txt; done"), say("Added.")], {
    gate: { repairRounds: 0, reruns: 0 },
  });
  await visit(`/jobs/${id}`);
  await see("Show 10 more, of 60");
  await page.getByLabel("Find a file").fill("FILE9");
  await expect.poll(() => page.locator(".fold > summary > code").allTextContents()).toEqual(["file9.txt"]);
  await press("Retry");
  await page.getByLabel("Allow the failures that the base has too").check();
  await page.keyboard.press("Control+Enter");
  await page.getByText("Allowed", { exact: true }).waitFor();
  expect((await app.settled(id)).gate.allowed).toMatchObject([{ kind: "preexisting_failure" }]);
});

test("hostile text stays text on every page, and axe finds nothing serious in either theme", async () => {
  const repo = `${scratchFolder()}/${hostile("repo")}`;
  initRepo(repo, BUGGY);
  const steps = [
    bash(`echo '${hostile("content")}' | tee '${hostile("file")}.html'`, {
      reasoning: hostile("reasoning"),
      text: hostile("text"),
    }),
    { calls: [{ name: hostile("tool"), input: hostile("arguments") }] },
    say(hostile("claim")),
  ];
  const fields = {
    repo,
    task: hostile("task"),
    test: `echo '${hostile("check")}'; false`,
    gate: { repairRounds: 0, reruns: 0 },
  };
  const { id } = await app.run(steps, { ...fields, branch: "<b>branch" });
  await app.client.json("PUT", "/v1/automations/nightly", {
    body: { repos: [repo], task: hostile("automation"), steps: [{ run: "true" }] },
  });
  await new OperatorClient(app.client).createToken({ name: "reader", role: "read", repos: [`/${hostile("pattern")}`] });
  await app.client.decide(hostile("target"), "cancel").catch(() => {});

  const pages = {
    "/": ["task", "repo"],
    "/jobs": ["task", "repo"],
    [`/jobs/${id}`]: ["task", "repo", "claim", "check", "file", "content"],
    [`/jobs/${id}/trajectory?q=owned&kind=model`]: ["reasoning", "text", "claim"],
    [`/jobs/${id}/trajectory?kind=tool`]: ["tool", "arguments", "content"],
    "/search?q=reasoning": ["reasoning"],
    "/automations": ["repo"],
    "/automations/nightly": ["automation", "repo"],
    "/settings/tokens": ["pattern"],
    "/settings/audit": ["target"],
  };
  const plain = {
    "/jobs/new": "Base branch",
    "/deliveries": "No deliveries",
    "/settings": "Resolves",
    "/reference": "/v1/jobs",
    "/jobs/absent": "See all jobs",
  };
  for (const [path, texts] of Object.entries({ ...pages, ...plain })) {
    await visit(path);
    for (const text of Array.isArray(texts) ? texts.map(hostile) : [texts]) await see(text);
    expect(await page.locator("#owned, img[src=x], main b").count(), path).toBe(0);
    expect.soft(await seriousViolations(page), path).toEqual([]);
    if (path !== "/" && path !== `/jobs/${id}`) continue;
    await page.emulateMedia({ colorScheme: "dark" });
    expect.soft(await seriousViolations(page), `${path}, dark`).toEqual([]);
    await page.emulateMedia({ colorScheme: "light" });
  }
  expect(faults).toEqual([]);
});

test("an automation is made, paused and edited, and filters live in the URL", async () => {
  await visit("/automations");
  await press("New automation");
  const values = {
    Name: "weekly",
    Repositories: makeRepo(),
    Task: "Tidy up.",
    "Schedule (cron)": "0 3 29 2 *",
    "More fields": "steps: [{ run: 'true' }]",
  };
  for (const [name, value] of Object.entries(values)) await page.getByLabel(name, { exact: true }).fill(value);
  await press("Save");
  await page.locator(".page-head").getByRole("button", { name: "Pause" }).click();
  await see("Paused by");
  await press("Edit");
  await page.getByLabel("Task", { exact: true }).fill("Tidy more.");
  await press("Save");
  await page.locator(".prose", { hasText: "Tidy more." }).waitFor();
  expect(await app.client.json("GET", "/v1/automations/weekly")).toMatchObject({
    pausedBy: "admin",
    definition: { steps: [{ run: "true" }], on: { schedule: { cron: "0 3 29 2 *" } } },
  });

  await visit("/automations?q=WEEK");
  await expect.poll(() => page.locator("a[data-row]").allTextContents()).toEqual(["weekly"]);

  await visit("/jobs?status=succeeded");
  await see("Mend the sum");
  await page.keyboard.press("/");
  await page.keyboard.type("wombat");
  await see("No job matches");
  expect(new URL(page.url()).search).toBe("?status=succeeded&q=wombat");
});

test("a log of 10,000 events keeps few in the page, and can be linked to, searched and downloaded", async () => {
  const { id } = await app.run([say("Nothing.")], { repo: `${scratchFolder()}/absent` });
  await sql(
    app.env.DATABASE_URL,
    `WITH job AS (UPDATE pullwright.jobs SET last_seq = 10000 WHERE id = $1)
     INSERT INTO pullwright.events SELECT id, seq, 'job.note', 1, now(), json_build_object('text', 'note' || seq || 'x')
     FROM pullwright.jobs, generate_series(last_seq + 1, 10000) seq WHERE id = $1`,
    [id],
  );
  await visit(`/jobs/${id}`);
  await see("note10000x");
  await visit(`/jobs/${id}/trajectory?event=9000`);
  await page.locator(".linked", { hasText: "note9000x" }).waitFor();
  await see("10,000 events");
  expect(await page.locator(".event").count()).toBeLessThan(80);
  await page.getByRole("searchbox").fill("note777x");
  await page.getByText("1 event", { exact: true }).waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), press("JSONL")]);
  expect(
    readFileSync(await download.path(), "utf8")
      .trimEnd()
      .split("\n"),
  ).toHaveLength(10_000);
});

test.each([
  ["takes the prefix off and rewrites Host", "/tools/stripped"],
  ["keeps the prefix and Host", "/kept"],
])("behind an nginx that %s, a deep link signs in, streams and acts", async (_how, prefix) => {
  const { id } = await app.submit([bash("echo under''way"), new Promise(() => {})]);
  const proxied = await signedIn(browser, nginx.url + prefix, TOKEN, `/jobs/${id}/trajectory`);
  await see("underway", proxied.page);
  for (const name of ["Cancel", "Cancel job"]) await proxied.page.getByRole("button", { name, exact: true }).click();
  await see("Cancelled by admin", proxied.page);
  await proxied.page.getByRole("link", { name: "Overview" }).click();
  await see("Merge rate", proxied.page);
  expect(await proxied.page.context().cookies()).toMatchObject([{ path: `${prefix}/v1`, httpOnly: true }]);
  expect(proxied.faults).toEqual([]);
  await proxied.page.close();
});
