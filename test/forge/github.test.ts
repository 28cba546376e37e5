import { readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { ForgeConfig } from "../../src/domain/forge.ts";
import { Redactor } from "../../src/domain/redactor.ts";
import { GitHub } from "../../src/forge/github.ts";
import { launchBrowser } from "../support/browser.ts";
import { spawnCli } from "../support/cli.ts";
import { GITHUB_TOKEN, startGitHub } from "../support/github.ts";
import { openDescription } from "../support/github-description.ts";
import { recordedWebhooks } from "../support/github-webhooks.ts";
import { commit } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";
import { close, listen } from "../support/servers.ts";
import { forgeContract } from "./contract.ts";
import { liveTheStory } from "./story.ts";

const APP = { id: 1, privateKeyEnv: "FORGE_SECRET" };
const repo = "acme/contract";
let world;
/** The authorization headers that reached another host. */
const leaked = [];
const otherHost = createServer((request, response) => {
  leaked.push(request.headers.authorization);
  response.end(world.logOf(request.url.slice(1)));
});
const asApp = (key = world.privateKey) =>
  new GitHub(ForgeConfig.parse({ url: world.url, app: APP }), key, new Redactor());
const asUser = () => new GitHub(ForgeConfig.parse({ url: world.url }), GITHUB_TOKEN, new Redactor());

beforeAll(async () => {
  world = await startGitHub(scratchFolder(), { isChecked: true });
  world.logsUrl = await listen(otherHost);
});
afterEach(() => {
  world.faults.length = 0;
  expect(world.violations.splice(0)).toEqual([]);
});
afterAll(() => Promise.all([world.stop(), close(otherHost)]));

forgeContract(() => ({ world, forge: asApp(), login: "pullwright[bot]" }));

test("as an App, takes a labelled issue through review to a recorded merge", () =>
  liveTheStory(world, { app: APP }, world.privateKey));

test("the description catches a wrong path, parameter, request and answer", () => {
  const problems = [];
  const check = (method, path, body, answered) =>
    openDescription().check({ method, body, url: new URL(`${world.url}/api/v3/repos/a/b${path}`) }, answered, problems);
  check("GET", "/merge-requests", undefined, [200, []]);
  check("GET", "/pulls?state=merged", undefined, [200, []]);
  check("POST", "/pulls", { head: "a", base: "b", description: "c" }, [201, {}]);
  check("GET", "/pulls/1", undefined, [200, { number: "1" }]);
  expect(problems).toEqual(
    [/no such operation/, /allowed values/, /no field "description"/, /number must be integer/].map((each) =>
      expect.stringMatching(each),
    ),
  );
});

test("with a token, lists all pages of its repositories but for archived ones", async () => {
  world.repos.push("acme/old-archived");
  expect(await asUser().listRepositories()).toEqual(world.repos.slice(0, -1));
  expect(await asUser().ownLogin()).toBe("robot");
});

test("an App's token is for one repository, is used again, and is replaced once it is refused", async () => {
  const forge = asApp();
  const minted = () => [...world.tokens].filter(([token]) => token !== GITHUB_TOKEN);
  const revoke = () => minted().map(([token]) => world.tokens.delete(token));
  revoke();
  await forge.branchHead(repo, "main");
  await forge.branchHead(repo, "main");
  expect(minted().map(([, repos]) => repos)).toEqual([["contract"]]);
  revoke();
  expect(await forge.branchHead(repo, "main")).toBe(world.head(repo, "main"));
  await expect(forge.branchHead("acme/elsewhere", "main")).rejects.toThrow("not installed on acme/elsewhere");
});

test.each([
  ["a secondary limit", [403, { message: "You have exceeded a secondary rate limit" }, { "retry-after": "120" }], 120],
  ["a limit with no time", [429, { message: "Too many requests" }], 60],
  ["the primary limit", [403, {}, { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "99999999999" }], 3660],
])("after %s it says how long to wait, and asks nothing until then", async (_name, refusal, seconds) => {
  const forge = asUser();
  world.faults.push(() => refusal);
  await expect(forge.branchHead(repo, "main")).rejects.toMatchObject({
    isTransient: true,
    retryAfterMs: seconds * 1000,
  });
  const asked = world.requests.length;
  await expect(forge.getIssue(repo, 1)).rejects.toMatchObject({ isTransient: true });
  expect(world.requests).toHaveLength(asked);
});

test("a plain refusal is not tried again", async () => {
  world.faults.push(() => [403, { message: "Resource not accessible by integration" }]);
  await expect(asUser().getIssue(repo, 1)).rejects.toMatchObject({
    isTransient: false,
    message: "GitHub answered 403: Resource not accessible by integration",
  });
});

test("its credential follows neither a redirect nor a page link to another host", async () => {
  await world.finishRun(repo, { branch: "main", log: "It broke" });
  expect(await asUser().failedLogs(repo, [...world.runs.keys()][0])).toEqual([{ name: "test", text: "It broke" }]);
  world.faults.push(() => [200, [], { link: `<${world.logsUrl}/page2>; rel="next"` }]);
  await expect(asUser().listRepositories()).rejects.toThrow("where its credential is not sent");
  expect(leaked).toEqual([undefined]);
});

test("an expired log is told from an outage", async () => {
  await world.finishRun(repo, { branch: "main", log: "It broke" });
  world.faults.push((request) => request.endsWith("/logs") && [410, { message: "Gone" }]);
  await expect(asUser().failedLogs(repo, [...world.runs.keys()][0])).rejects.toMatchObject({
    status: 410,
    isTransient: false,
  });
});

test("opens an ordinary pull request where the plan has no drafts, and hides no other refusal", async () => {
  const work = world.addRepo("acme/draftless", { "a.txt": "" });
  commit(work, { "b.txt": "" });
  await world.push("acme/draftless", work, "change");
  world.lacksDrafts = true;
  const open = (branch) =>
    asUser().openPullRequest("acme/draftless", { base: "main", branch, title: "Add b", body: "", isDraft: true });
  await expect(open("absent")).rejects.toThrow("head is invalid");
  expect(await open("change")).toMatchObject({ state: "open", title: "Add b" });
  expect(world.pullsOf("acme/draftless")).toMatchObject([{ draft: false }]);
});

test("the guided set-up leads a browser through GitHub, and ends with a key that works", async () => {
  let manifest;
  const html = (response, body) => response.writeHead(200, { "content-type": "text/html" }).end(body);
  world.pages["POST /organizations/acme/settings/apps/new"] = async (request, response, { search }) => {
    manifest = JSON.parse(new URLSearchParams(await text(request)).get("manifest"));
    html(response, `<a href="${manifest.redirect_url}${search}&code=good-code">Create GitHub App</a>`);
  };
  world.pages["GET /apps/pullwright/installations/new"] = (_request, response) => html(response, "<h1>Install</h1>");

  const [home, name] = [scratchFolder(), `Bjørn's "<bot>" & co`];
  const args = ["--org", "acme", "--name", name, "--github-url", world.url, "--public-url", "https://bot.example"];
  const { child, output, done } = spawnCli({ PULLWRIGHT_HOME: home, PULLWRIGHT_CONFIG: "" }, ["github-app", ...args]);
  const browser = await launchBrowser();
  onTestFinished(() => browser.close().finally(() => child.kill()));
  await expect.poll(() => output.stdout).toContain("?state=");
  const link = new URL(/http:\S+/.exec(output.stdout)[0]);
  const page = await browser.newPage();
  await page.goto(link.href);
  await page.getByRole("button", { name: "Go on to GitHub" }).click();
  await page.getByRole("link").waitFor();
  const hook_attributes = { url: "https://bot.example/v1/webhooks/github" };
  expect(manifest).toMatchObject({ name, public: false, hook_attributes });
  expect(openDescription().permissions).toEqual(expect.arrayContaining(Object.keys(manifest.default_permissions)));
  expect(recordedWebhooks().map(({ name }) => name)).toEqual(expect.arrayContaining(manifest.default_events));

  const back = async (query) => (await fetch(`${manifest.redirect_url}${query}`)).status;
  expect([await back("?state=wrong&code=good-code"), await back(`${link.search}&code=stale`)]).toEqual([404, 502]);
  await page.getByRole("link").click();
  await page.getByRole("heading", { name: "Install" }).waitFor();
  const { code, stdout } = await done;
  const file = join(home, "github-app-1.env");
  const key = /^GITHUB_APP_KEY=(\S+)$/m.exec(readFileSync(file, "utf8"))[1];
  expect([code, statSync(file).mode & 0o777, stdout.includes(key)]).toEqual([0, 0o600, false]);
  expect(stdout).toContain("privateKeyEnv: GITHUB_APP_KEY");
  expect(await asApp(key).ownLogin()).toBe("pullwright[bot]");
});
